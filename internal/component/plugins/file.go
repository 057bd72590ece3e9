package plugins

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"installer/internal/diag"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/jinja"
	"installer/internal/kube/object"
	"installer/internal/layout"
	"installer/internal/resource"
)

const runtimeVariables = "runtime_vars"

// fileStep is a template or config step. It applies objects through the API, unless it has a command of its own.
type fileStep struct {
	inventory.PluginFile
	// key is the step's place in the inventory.
	key string
}

func (s fileStep) onHosts() bool {
	return !s.throughAPI() || s.Destination != "" || len(s.DestinationGroups)+len(s.DestinationNodes) > 0
}

func (s fileStep) throughAPI() bool { return s.ApplyRequired && s.ApplyCommand == "" }

func (s fileStep) destinations() inventory.Selector {
	if len(s.DestinationGroups)+len(s.DestinationNodes) == 0 {
		return inventory.Selector{Groups: []inventory.Role{inventory.ControlPlane}}
	}
	return inventory.Selector{Groups: s.DestinationGroups, Nodes: s.DestinationNodes}
}

func (s fileStep) command() shellStep {
	where := inventory.Selector{Groups: s.ApplyGroups, Nodes: s.ApplyNodes}
	shell := inventory.Shell{Selector: where, Commands: []string{s.ApplyCommand}, Sudo: s.Sudo, Timeout: s.Timeout}
	return shellStep{shell, s.key}
}

// rendered is a step's files by their place on the hosts, and the objects in them.
type rendered struct {
	files   []localFile
	objects []object.Object
	// early is why a template that reads saved variables fails. Before their step has run, that is no fault.
	early error
}

func (s fileStep) render(p *plugin) (result rendered, err error) {
	files, err := readLocal(s.Source)
	if err != nil {
		return result, err
	}
	if len(files) > 1 && s.Destination != "" {
		return result, diag.Refuse("%s matches %d files, which cannot share one destination", s.Source, len(files))
	}
	for _, file := range files {
		name, content := filepath.Base(file.path), file.content
		var objects []object.Object
		if s.Render {
			name = strings.TrimSuffix(name, ".j2")
			content, err = p.render(content)
		}
		if err == nil && s.throughAPI() {
			objects, err = object.Parse(content)
		}
		if err != nil && s.Render && strings.Contains(string(file.content), runtimeVariables) {
			return rendered{early: fmt.Errorf("%s: %w", file.path, err)}, nil
		} else if err != nil {
			return result, diag.Refuse("%s: %w", file.path, err)
		}
		result.files = append(result.files, localFile{cmp.Or(s.Destination, layout.Kubernetes+"/"+name), content})
		result.objects = append(result.objects, objects...)
	}
	p.relocateImages(result.objects)
	return result, nil
}

func (p *plugin) render(text []byte) ([]byte, error) {
	template, err := jinja.New().Parse(string(text))
	if err != nil {
		return nil, err
	}
	scope := jinja.Scope{runtimeVariables: p.set.variables(p.Name)}
	for name, value := range p.set.inv.Plugins.Scope {
		scope[name] = value
	}
	result, err := template.Render(scope)
	return []byte(result), err
}

func (s fileStep) inputs(p *plugin) (any, error) {
	result, err := s.render(p)
	inputs := []any{s.ApplyRequired}
	for _, file := range result.files {
		inputs = append(inputs, file.path, digest(file.content))
	}
	if s.onHosts() {
		command, _ := s.command().inputs(p)
		inputs = append(inputs, p.picked(s.destinations()), command)
	}
	return inputs, err
}

func (s fileStep) load(_ context.Context, p *plugin) error {
	_, err := s.render(p)
	return err
}

// placements returns each host's action, and adds the files to the records.
func (s fileStep) placements(p *plugin, files []localFile, records ...*record) map[*host.Host]engine.Action {
	actions := map[*host.Host]engine.Action{}
	for _, name := range p.picked(s.destinations()) { // a host that does not answer keeps what it has
		for _, file := range files {
			for i := 0; s.onHosts() && i < len(records) && slices.Contains(p.record().Files, name+":"+file.path); i++ {
				addOnce(&records[i].Files, name+":"+file.path)
			}
		}
	}
	for _, h := range p.set.Hosts {
		if !s.onHosts() || !s.destinations().Picks(h.Node) {
			continue
		}
		var placed []resource.File
		for _, file := range files {
			placed = append(placed, resource.File{
				Path: file.path, Content: string(file.content), Mode: 0o600, Owner: user(h, s.Sudo), Secret: true,
			})
			for _, r := range records {
				addOnce(&r.Files, h.Name+":"+file.path)
			}
		}
		actions[h] = resource.NewFiles(h, "", placed...)
	}
	return actions
}

func (s fileStep) preview(ctx context.Context, c *comparison) error {
	result, err := s.render(c.plugin)
	if err != nil {
		return err
	} else if result.early != nil {
		c.add(c.ownOp(), "template", filepath.Base(s.Source), "apply with the variables that earlier steps save")
		c.unsure = true
		return nil
	}
	before := len(c.changes)
	actions := s.placements(c.plugin, result.files, &c.wanted)
	if c.listing {
		return c.objects(ctx, result.objects, metav1.NamespaceDefault, false)
	}
	for _, h := range slices.DeleteFunc(slices.Clone(c.set.Hosts), func(h *host.Host) bool { return actions[h] == nil }) {
		changes, err := actions[h].Check(ctx)
		if err != nil {
			return fmt.Errorf("%s: %w", h.Name, err)
		}
		for _, change := range changes {
			change.Name = h.Name + ":" + change.Name
			if change.Op != engine.Add {
				change.Op = c.opOn(slices.Contains(c.record().Files, change.Name))
			}
			c.changes = append(c.changes, change)
		}
	}
	if s.ApplyRequired && !s.throughAPI() && (c.changed || len(c.changes) > before) {
		if err := s.command().announce(c); err != nil {
			return err
		}
	}
	return c.objects(ctx, result.objects, metav1.NamespaceDefault, false)
}

func (s fileStep) apply(ctx context.Context, r *run) error {
	result, err := s.render(r.plugin)
	if err = cmp.Or(err, result.early); err != nil {
		return errors.New(err.Error()) // no longer a refusal, since earlier steps have run
	}
	for h := range s.placements(r.plugin, result.files) {
		for _, file := range result.files {
			if err := r.set.keepOriginal(ctx, h, file.path); err != nil {
				return err
			}
		}
	}
	for h, action := range s.placements(r.plugin, result.files, r.stored, &r.made) {
		changes, err := action.Check(ctx)
		if len(changes) > 0 {
			r.changed, r.stored.Inputs = true, "" // so that the command is still pending if this run is killed
			if err = r.save(ctx); err == nil {
				err = action.Apply(ctx, changes)
			}
		}
		if err != nil {
			return fmt.Errorf("%s: %w", h.Name, err)
		}
	}
	if s.ApplyRequired && !s.throughAPI() {
		return s.command().apply(ctx, r)
	}
	return r.objects(ctx, result.objects, metav1.NamespaceDefault)
}
