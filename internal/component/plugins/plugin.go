package plugins

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"installer/internal/engine"
	"installer/internal/inventory"
	"installer/internal/kube/object"
)

// revision goes into every plugin's inputs. Raise it when the same inputs lead to other objects.
const revision = 1

// step is one part of a plugin.
type step interface {
	// inputs returns all that decides what the step does. It uses no network, and is the same on every machine.
	inputs(*plugin) (any, error)
	// load fetches and checks what the step needs.
	load(context.Context, *plugin) error
	preview(context.Context, *comparison) error
	apply(context.Context, *run) error
}

type plugin struct {
	inventory.Plugin
	set    *Set
	steps  []step
	loaded bool
	// images holds each image that the steps have named so far, with the name that the cluster pulls it by.
	images map[string]string
	// generated holds the keys that the plugin has made for itself.
	generated map[string]string
	// routing is what Calico is given, and nil for any other plugin.
	routing *calicoRouting
}

func newPlugin(set *Set, declared inventory.Plugin) *plugin {
	p := &plugin{Plugin: declared, set: set, images: map[string]string{}}
	for i, s := range declared.Steps {
		key := fmt.Sprintf("plugins.%s.installation.procedures[%d].%s", p.Name, i, s.Kind)
		switch s.Kind {
		case "builtin":
			if steps := builtins()[p.Name].steps; steps != nil {
				p.steps = append(p.steps, steps(p)...)
			}
		case "manifest":
			p.steps = append(p.steps, &manifestStep{Manifest: s.Manifest})
		case "helm":
			p.steps = append(p.steps, &chartStep{Chart: s.Helm})
		case "template", "config":
			p.steps = append(p.steps, fileStep{s.File, key})
		case "shell":
			p.steps = append(p.steps, shellStep{s.Shell, key})
		case "expect":
			p.steps = append(p.steps, expectStep(s.Expect))
		}
	}
	return p
}

// record returns what the cluster has of the plugin, which is empty for a new one.
func (p *plugin) record() *record {
	if r := p.set.records[p.Name]; r != nil {
		return r
	}
	return &record{Traced: true}
}

func (p *plugin) registry() string {
	if !p.RewriteImages {
		return ""
	}
	return p.Registry
}

// image returns the name that the cluster pulls an image by.
func (p *plugin) image(name string) string {
	local := relocate(name, p.registry())
	// A name that went into a chart's values comes out of the chart again, already moved.
	if !slices.Contains(slices.Collect(maps.Values(p.images)), name) {
		p.images[name] = local
	}
	return local
}

func (p *plugin) relocateImages(objects []object.Object) {
	for _, o := range objects {
		eachContainer(fields(o), func(container fields) {
			if name, _ := container["image"].(string); name != "" {
				container["image"] = p.image(name)
			}
			if p.Version != "" && container["imagePullPolicy"] == "Always" { // a pinned image that a bundle has brought must do
				container["imagePullPolicy"] = "IfNotPresent"
			}
		})
	}
}

func (p *plugin) inputs() (string, error) {
	all := []any{revision, p.registry(), p.Version}
	for _, s := range p.steps {
		inputs, err := s.inputs(p)
		if err != nil {
			return "", err
		}
		all = append(all, inputs)
	}
	return digestOf(all...), nil
}

func (p *plugin) load(ctx context.Context) error {
	if p.loaded {
		return nil
	}
	p.generated = p.record().Generated
	for _, s := range p.steps {
		if err := s.load(ctx, p); err != nil {
			return err
		}
	}
	p.loaded = true
	return nil
}

// check needs no source while the inputs are those of the last run and nobody has touched what that made.
func (p *plugin) check(ctx context.Context) ([]engine.Change, error) {
	if p.set.newCluster {
		return p.checkNewCluster()
	}
	inputs, err := p.inputs()
	if err != nil {
		return nil, err
	}
	c := &comparison{plugin: p, changed: inputs != p.record().Inputs}
	if err := p.set.connect(ctx); err != nil {
		return nil, err
	}
	if !c.changed {
		if intact, err := p.intact(ctx); intact || err != nil {
			return nil, err
		}
	}
	if err := c.compare(ctx); err != nil {
		return nil, err
	}
	return append(c.changes, engine.Change{Op: c.ownOp(), Kind: "record", Name: p.Name, Quiet: true}), nil
}

// checkNewCluster has no cluster to compare objects with, but the commands are known.
func (p *plugin) checkNewCluster() ([]engine.Change, error) {
	c := &comparison{plugin: p}
	c.add(engine.Add, "plugin", p.Name, strings.TrimSpace("install "+p.Version))
	for _, s := range p.steps {
		shell, runs := s.(shellStep)
		if file, isFile := s.(fileStep); isFile {
			shell, runs = file.command(), file.ApplyRequired && !file.throughAPI()
		}
		if !runs {
			continue
		}
		if err := shell.announce(c); err != nil {
			return nil, err
		}
	}
	return c.changes, nil
}

func (p *plugin) intact(ctx context.Context) (bool, error) {
	now, err := p.set.api.Observe(ctx, p.record().Objects)
	same := func(a, b owned) bool { return a.Fields == b.Fields && a.Found == b.Found }
	if err != nil || !slices.EqualFunc(now, p.record().Objects, same) {
		return false, err
	}
	c := &comparison{plugin: p}
	for _, s := range p.steps {
		if file, isFile := s.(fileStep); isFile && file.onHosts() {
			if err := file.preview(ctx, c); err != nil {
				return false, err
			}
		}
	}
	return len(c.changes) == 0, nil
}

func (p *plugin) apply(ctx context.Context, changes []engine.Change) error {
	inputs, err := p.inputs()
	if err != nil {
		return err
	}
	if err := p.load(ctx); err != nil {
		return err
	}
	if err := p.set.trace(ctx); err != nil {
		return err
	}
	r := &run{plugin: p, api: p.set.api, stored: p.record(), changed: inputs != p.record().Inputs}
	cutOff := slices.ContainsFunc(r.stored.Objects, func(o owned) bool { return o.Fields == "" && o.Kind != "Job" })
	if !r.changed && !cutOff && len(engine.Visible(changes)) == 0 { // only who manages which field has changed
		r.made = *r.stored
		return r.finish(ctx)
	}
	return r.all(ctx)
}
