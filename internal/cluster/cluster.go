// Package cluster is an inventory's hosts as they are now, and the way to their API.
package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"installer/internal/bundle"
	"installer/internal/catalog"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/remote"
)

// Parallel is how many hosts are worked on at once.
const Parallel = 128

// Source is where a cluster's description comes from.
type Source struct {
	Inventory *inventory.Cluster
	// Path is the inventory's file.
	Path string
	// At enriches the inventory again, as if it named another version.
	At func(catalog.Version) (*inventory.Cluster, error)
	// Passing is At for a version that an upgrade only passes through.
	// What that version cannot take is left out, not refused.
	Passing func(catalog.Version) (*inventory.Cluster, error)
	// Bundle, if set, stands in for every mirror, registry and package repository.
	Bundle *bundle.Archive
	// Selected are the nodes that the run is limited to.
	Selected inventory.Selection
	// IgnoreBudgets lets a drain delete the pods that a disruption budget holds.
	IgnoreBudgets bool
	// AllowLoss is the user's consent to the losses that a review lists.
	AllowLoss bool
	// Connect logs in to a node.
	Connect func(context.Context, inventory.Node) (remote.Conn, error)
}

// LocalDir is the folder beside the inventory that holds logs, snapshots and the cache.
const LocalDir = ".installer"

// Only returns the source with fewer nodes, for a command that has no use for the others.
func (s Source) Only(wanted func(inventory.Node) bool) Source {
	narrowed := *s.Inventory
	narrowed.Nodes = slices.DeleteFunc(slices.Clone(narrowed.Nodes), func(n inventory.Node) bool { return !wanted(n) })
	s.Inventory = &narrowed
	return s
}

// LocalPath returns a path in LocalDir.
func (s Source) LocalPath(elements ...string) string {
	return filepath.Join(filepath.Dir(s.Path), LocalDir, filepath.Join(elements...))
}

// Cluster is what procedures work on.
type Cluster struct {
	Source
	// Hosts are the nodes that answered, in the inventory's order.
	Hosts []*host.Host
	// Absent are the others.
	Absent []Absent
	// Fence is the newest copy that any host has.
	Fence host.Fence

	access access
}

// Absent is a node that we could not log in to, or that a run must pass over.
type Absent struct {
	inventory.Node
	Err error
	// Excused says that it is meant to be passed over, which fails no run.
	Excused bool
}

// Open logs in to every node and reads its facts. A host key that is unknown or changed is an error;
// whether any other absence matters is for the procedure to say.
func Open(ctx context.Context, source Source) (*Cluster, error) {
	nodes := source.Inventory.Nodes
	hosts, failures := make([]*host.Host, len(nodes)), make([]error, len(nodes))
	var group errgroup.Group
	group.SetLimit(Parallel)
	for i, node := range nodes {
		group.Go(func() error {
			hosts[i], failures[i] = connect(ctx, source, node)
			return nil
		})
	}
	_ = group.Wait() // failures has them all

	c := &Cluster{Source: source}
	for i, node := range nodes {
		if failures[i] == nil {
			c.Hosts = append(c.Hosts, hosts[i])
		} else {
			c.Absent = append(c.Absent, Absent{Node: node, Err: failures[i]})
		}
	}
	if err := errors.Join(failures...); errors.Is(err, remote.ErrHostKey) || ctx.Err() != nil {
		c.Close()
		return nil, cmp.Or(c.RequireAll(), context.Cause(ctx))
	}
	c.observe()
	return c, nil
}

func connect(ctx context.Context, source Source, node inventory.Node) (*host.Host, error) {
	conn, err := source.Connect(ctx, node)
	if err != nil {
		return nil, err
	}
	h := host.New(node, conn)
	if err := h.Gather(ctx); err != nil {
		_ = conn.Close()
		return nil, err
	}
	h.Settle(source.Inventory)
	return h, nil
}

// Visit logs in to a node that the inventory does not list. It does not become one of Hosts.
func (c *Cluster) Visit(ctx context.Context, node inventory.Node) (*host.Host, error) {
	return connect(ctx, c.Source, node)
}

// Refresh reads every host's facts again, for a procedure that plans anew after it has changed them.
func (c *Cluster) Refresh(ctx context.Context) error {
	if err := Each(ctx, c.Hosts, func(h *host.Host) error { return h.Gather(ctx) }); err != nil {
		return err
	}
	c.observe()
	return nil
}

func (c *Cluster) observe() {
	c.disownExternalEtcd()
	c.markFenced()
	c.access.reset(Members(c.With(inventory.ControlPlane)))
}

// Assuming returns the cluster as it will be once its hosts are in other states. The two share their connections.
func (c *Cluster) Assuming(state func(*host.Host) host.State) *Cluster {
	future := &Cluster{Source: c.Source, Absent: c.Absent}
	for _, now := range c.Hosts {
		h := host.New(now.Node, now.Conn())
		h.Facts, h.Bundle = now.Facts, now.Bundle
		h.Facts.State = state(now)
		h.Settle(c.Inventory)
		future.Hosts = append(future.Hosts, h)
	}
	future.observe()
	return future
}

// Excuse makes a node absent for a reason, whether it answers or not, so that no step touches it or counts on it.
func (c *Cluster) Excuse(name string, reason error) {
	if h := c.Host(name); h != nil {
		c.Exclude(h)
		c.Hosts = Filter(c.Hosts, func(other *host.Host) bool { return other != h })
		c.Absent = append(c.Absent, Absent{Node: h.Node})
	}
	if i := slices.IndexFunc(c.Absent, func(absent Absent) bool { return absent.Name == name }); i >= 0 {
		c.Absent[i].Err, c.Absent[i].Excused = reason, true
	}
}

// Missing returns the absent nodes that the run was meant to work on.
func (c *Cluster) Missing() []Absent {
	return slices.DeleteFunc(slices.Clone(c.Absent), func(a Absent) bool { return a.Excused || !c.Selected.Has(a.Name) })
}

// Chosen returns those of the hosts that the run is limited to.
func (c *Cluster) Chosen(hosts []*host.Host) []*host.Host {
	return Filter(hosts, func(h *host.Host) bool { return c.Selected.Has(h.Name) })
}

// AbsentControlPlanes names those that do not answer.
func (c *Cluster) AbsentControlPlanes() (names []string) {
	for _, absent := range c.Absent {
		if absent.Is(inventory.ControlPlane) {
			names = append(names, absent.Name)
		}
	}
	return names
}

// Close ends every connection.
func (c *Cluster) Close() {
	for _, h := range c.Hosts {
		_ = h.Conn().Close()
	}
}

// RequireAll returns an error that names every absent node.
func (c *Cluster) RequireAll() error {
	var failures []error
	for _, absent := range c.Absent {
		failures = append(failures, &engine.StepError{Name: "connect", Host: absent.Name, Err: absent.Err})
	}
	return errors.Join(failures...)
}

// Host returns the host with a name, or nil if it is absent or unknown.
func (c *Cluster) Host(name string) *host.Host {
	if i := slices.IndexFunc(c.Hosts, func(h *host.Host) bool { return h.Name == name }); i >= 0 {
		return c.Hosts[i]
	}
	return nil
}

// With returns the hosts that have a role.
func (c *Cluster) With(role inventory.Role) []*host.Host {
	return Filter(c.Hosts, func(h *host.Host) bool { return h.Is(role) })
}

// Workers returns the hosts that are workers and not control planes.
func (c *Cluster) Workers() []*host.Host {
	return Filter(c.Hosts, func(h *host.Host) bool { return h.Is(inventory.Worker) && !h.Is(inventory.ControlPlane) })
}

// Nodes returns the hosts that run a kubelet, control planes first.
func (c *Cluster) Nodes() []*host.Host { return append(c.With(inventory.ControlPlane), c.Workers()...) }

// Members returns those of the hosts that had joined a cluster when their facts were read.
func Members(hosts []*host.Host) []*host.Host {
	return Filter(hosts, func(h *host.Host) bool { return h.Facts.State.Member() })
}

// Filter returns the hosts that pass a test.
func Filter(hosts []*host.Host, keep func(*host.Host) bool) []*host.Host {
	return slices.DeleteFunc(slices.Clone(hosts), func(h *host.Host) bool { return !keep(h) })
}

// Names returns the hosts' names.
func Names(hosts []*host.Host) []string {
	names := make([]string, len(hosts))
	for i, h := range hosts {
		names[i] = h.Name
	}
	return names
}

// Each calls do for all the hosts at once, and returns every failure with its host's name.
func Each(ctx context.Context, hosts []*host.Host, do func(*host.Host) error) error {
	failures := make([]error, len(hosts))
	var group errgroup.Group
	group.SetLimit(Parallel)
	for i, h := range hosts {
		group.Go(func() error {
			if err := do(h); err != nil {
				failures[i] = fmt.Errorf("%s: %w", h.Name, err)
			}
			return nil
		})
	}
	_ = group.Wait() // failures has them all
	return errors.Join(append(failures, ctx.Err())...)
}

// Gather is Each for a function with a result, which it returns by host name.
func Gather[T any](
	ctx context.Context, hosts []*host.Host, read func(context.Context, *host.Host) (T, error),
) (map[string]T, error) {
	var mutex sync.Mutex
	results := map[string]T{}
	err := Each(ctx, hosts, func(h *host.Host) error {
		result, err := read(ctx, h)
		if err == nil {
			mutex.Lock()
			defer mutex.Unlock()
			results[h.Name] = result
		}
		return err
	})
	return results, err
}
