// Package plugins installs, compares and removes add-ons: manifests, charts and commands.
package plugins

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"installer/internal/diag"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kube"
	"installer/internal/kube/object"
)

// Cluster is where plugins go.
type Cluster struct {
	API func(context.Context) (*kube.Client, error)
	// Hosts are those that answered.
	Hosts []*host.Host
	Fetch Fetch
}

// Set is an inventory's plugins, and those that a cluster has beyond them.
type Set struct {
	Cluster
	inv     *inventory.Cluster
	plugins []*plugin
	// newCluster says that the cluster did not exist when the procedure began.
	newCluster bool
	// abandoned is a pod network that has left the inventory and carries the cluster's pods.
	abandoned string
	// foreign is a pod network that is not ours.
	foreign string
	// takingOver says that the inventory's pod network already runs, and that someone else has installed it.
	takingOver bool
	// following says that the set has only the plugins that follow an upgrade. The others stay as they are.
	following bool
	// planned holds the version that Following has last given each plugin.
	planned map[string]string
	// routing is that of the Calico that the cluster has, if it has one.
	routing *calicoRouting

	// turn is held while a plugin is checked or changed. They share records and variables, and a plan checks all at once.
	turn    sync.Mutex
	records map[string]*record
	api     *object.Client
	// applied says that a plugin has run, whose controllers may still be changing the cluster.
	applied bool
}

// Step is the action of one plugin.
type Step struct {
	Name    string
	Network bool
	Action  engine.Action
}

// New returns the plugins for a cluster that is yet to be created; Read makes them those of one that exists.
func New(inv *inventory.Cluster, cluster Cluster) *Set {
	s := &Set{Cluster: cluster, inv: inv, newCluster: true, records: map[string]*record{}, planned: map[string]string{}}
	for _, declared := range inv.Plugins.Enabled {
		if declared.Name != routed { // it is on the hosts, not in the cluster
			s.plugins = append(s.plugins, newPlugin(s, declared))
		}
	}
	return s
}

// Read learns what the cluster has recorded of its plugins, and what it keeps where the inventory does not say.
func (s *Set) Read(ctx context.Context) error {
	client, err := s.API(ctx)
	if err != nil {
		return err
	}
	s.newCluster = false
	s.records, err = readRecords(ctx, client)
	for _, p := range s.plugins {
		if read := builtins()[p.Name].read; read != nil && err == nil {
			err = read(ctx, p)
		}
	}
	return err
}

// Following returns the cluster's plugins whose version follows Kubernetes, and is another in the next inventory
// than the last that they were given. Call it for one version after another.
func (s *Set) Following(next *inventory.Cluster) *Set {
	moved := New(next, s.Cluster)
	moved.newCluster, moved.following, moved.records = false, true, s.records
	moved.keepRouting(s.routing)
	moved.plugins = slices.DeleteFunc(moved.plugins, func(p *plugin) bool {
		r := s.records[p.Name]
		if r == nil || next.SetByUser["plugins."+p.Name+".version"] || cmp.Or(s.planned[p.Name], r.Version) == p.Version {
			return true
		}
		s.planned[p.Name] = p.Version
		return false
	})
	return moved
}

// RefuseUnsupported names the steps that we cannot run.
func RefuseUnsupported(inv *inventory.Cluster) error {
	var found []string
	for _, p := range inv.Plugins.Enabled {
		for _, step := range p.Steps {
			if step.Kind == "python" || step.Kind == "ansible" {
				found = append(found, fmt.Sprintf("plugins.%s: %s steps are not supported; "+
					"use a shell, manifest or helm step", p.Name, step.Kind))
			}
		}
	}
	if len(found) > 0 {
		return diag.Refuse("%s", strings.Join(slices.Compact(found), "\n"))
	}
	return nil
}

// Prepare reads, downloads and verifies the sources of every plugin that is new or changed.
func (s *Set) Prepare(ctx context.Context) error {
	var problems []error
	for _, p := range s.plugins {
		inputs, err := p.inputs()
		if err == nil && inputs != p.record().Inputs {
			err = p.load(ctx)
		}
		if err != nil {
			problems = append(problems, fmt.Errorf("plugins.%s: %w", p.Name, err))
		}
	}
	return errors.Join(problems...)
}

// Installs returns the plugins' actions, which must run in this order.
func (s *Set) Installs() []Step {
	var steps []Step
	for _, p := range s.plugins {
		steps = append(steps, Step{p.Name, p.Network, s.action(p.Name, true, p)})
	}
	return steps
}

// Removals returns the actions for plugins that have left the inventory, the last to be installed first.
func (s *Set) Removals() []Step {
	var steps []Step
	for _, name := range s.removed() {
		steps = append(steps, Step{name, s.records[name].Network, s.action(name, false, removal{s, name})})
	}
	return steps
}

func (s *Set) removed() []string {
	names := slices.SortedFunc(maps.Keys(s.records), func(a, b string) int {
		return cmp.Or(cmp.Compare(s.records[b].Priority, s.records[a].Priority), cmp.Compare(b, a))
	})
	return slices.DeleteFunc(names, func(name string) bool {
		return slices.ContainsFunc(s.plugins, func(p *plugin) bool { return p.Name == name })
	})
}

// operation is a plugin's installation or removal.
type operation interface {
	check(context.Context) ([]engine.Change, error)
	apply(context.Context, []engine.Change) error
}

// action runs one operation at a time. A controller may change an object as soon as it is applied, so the check
// after that reads the plugin's record, which is written last.
func (s *Set) action(name string, installs bool, op operation) engine.Action {
	applied := false
	return engine.Funcs{
		OnCheck: func(ctx context.Context) ([]engine.Change, error) {
			s.turn.Lock()
			defer s.turn.Unlock()
			if !applied {
				return op.check(ctx)
			}
			records, err := readRecords(ctx, s.api.Client)
			if r := records[name]; err == nil && (installs != (r != nil) || installs && r.Inputs == "") {
				err = fmt.Errorf("the Secret kube-system/%s does not show the run as finished", recordsName)
			}
			return nil, err
		},
		OnApply: func(ctx context.Context, changes []engine.Change) error {
			s.turn.Lock()
			defer s.turn.Unlock()
			err := s.connect(ctx)
			if err == nil {
				err = op.apply(ctx, changes)
			}
			applied, s.applied = err == nil, true
			return err
		},
	}
}

func (s *Set) connect(ctx context.Context) error {
	client, err := s.API(ctx)
	if err == nil && (s.api == nil || s.api.Client != client) {
		s.api, err = object.NewClient(client)
	}
	return err
}

func (s *Set) fetch(ctx context.Context, artifact Artifact) ([]byte, error) {
	data, err := s.Fetch(ctx, artifact)
	if err == nil {
		err = verify(data, artifact.SHA256)
	}
	if err != nil {
		return nil, fmt.Errorf("downloading %s: %w", artifact, err)
	}
	return data, nil
}

// variables returns what shell steps have saved. Every plugin sees every other's, and its own first.
func (s *Set) variables(own string) map[string]string {
	all := map[string]string{}
	for _, name := range append(slices.Sorted(maps.Keys(s.records)), own) {
		if r := s.records[name]; r != nil {
			maps.Copy(all, r.Variables)
		}
	}
	return all
}

// recorded reports whether any plugin's record passes a test.
func (s *Set) recorded(has func(*record) bool) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(s.records)), has)
}

// listed reports whether any plugin's record has an object.
func (s *Set) listed(o owned) bool {
	return s.recorded(func(r *record) bool { return r.find(o) != nil })
}
