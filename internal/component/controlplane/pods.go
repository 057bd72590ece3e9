package controlplane

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"time"

	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/kubeadmconfig"
	"installer/internal/layout"
	"installer/internal/resource"
)

// Rollout says how a node's static Pods are replaced.
type Rollout struct {
	Source func(context.Context) (Source, error)
	// Files, if set, returns files that the API server reads as it starts. They change, and come back, with its manifest.
	Files func(context.Context) ([]resource.File, error)
	// Guard surrounds the restarts. It is told which components restart.
	Guard func(components []string) resource.Guard
	// Prepare, if set, runs before the first restart.
	Prepare func(context.Context) error
	// Verify, if set, is what a restarted API server must still be able to do, if it could before.
	Verify func(context.Context) error
	// Leads waits for a leader of each of these components. It is needed with Verify, and called only if that passed.
	Leads func(ctx context.Context, components []string) error
	// ProvenAfter is how long a restarted scheduler or controller-manager must stay healthy.
	ProvenAfter time.Duration
	// Admit, if set, may refuse the change, or name the data that it loses.
	Admit   func(ctx context.Context, live, wanted map[string]Manifest) (losses []string, err error)
	Timeout time.Duration
	// Kubelet, if set, changes in the same restart, which then takes all the components.
	Kubelet *KubeletChange
}

type pods struct {
	Rollout
	host     *host.Host
	previous *resource.Previous
	wanted   map[string]Manifest
	// wanted holds while the source and the host are as they were when it was rendered.
	source     Source
	generation int
	patches    engine.Action
	files      *resource.Files
}

// Pods keeps a member's static Pods as kubeadm would write them.
// If the new ones do not become healthy, the old ones come back.
func Pods(h *host.Host, rollout Rollout) engine.Action {
	return &pods{Rollout: rollout, host: h, previous: Previous(h)}
}

// Previous holds a node's old manifests while a change to them is unfinished.
func Previous(h *host.Host) *resource.Previous { return resource.NewPrevious(h, "control-plane") }

// PatchFiles keeps a node's patches where kubeadm will look for them.
func PatchFiles(h *host.Host, patches []kubeadmconfig.Patch) *resource.Files {
	return resource.NewFiles(h, "patches", patchFiles(patches)...)
}

func patchFiles(patches []kubeadmconfig.Patch) (files []resource.File) {
	for _, patch := range patches {
		files = append(files, resource.File{Path: layout.Patches + "/" + patch.Name, Content: patch.Content, Mode: 0o600})
	}
	return files
}

// learn finds what is wanted. Only the rendering, which is slow, is ever reused: the files depend on other hosts.
func (p *pods) learn(ctx context.Context) error {
	source, err := p.Source(ctx)
	if err != nil {
		return err
	}
	var files []resource.File
	if p.Files != nil {
		if files, err = p.Files(ctx); err != nil {
			return err
		}
	}
	p.files = resource.NewFiles(p.host, "", files...)
	if !source.KeepPatches {
		p.patches = engine.Sequence{
			resource.NewFiles(p.host, "", patchFiles(source.Found)...), PatchFiles(p.host, source.Patches),
		}
	}
	generation := p.host.Generation()
	if p.wanted == nil || generation != p.generation || !reflect.DeepEqual(source, p.source) {
		p.source, p.generation = source, generation
		p.wanted, err = Render(ctx, p.host, source)
	}
	return err
}

func (p *pods) Check(ctx context.Context) ([]engine.Change, error) {
	if err := p.learn(ctx); err != nil {
		return nil, err
	}
	changes, err := p.files.Check(ctx)
	if err != nil {
		return nil, err
	}
	for i := range changes {
		changes[i].Restarts = []string{APIServer}
	}
	live, err := Live(ctx, p.host)
	if err != nil {
		return nil, err
	}
	p.wanted[Etcd] = p.wanted[Etcd].notOlderThan(live[Etcd])
	manifests := differences(live, p.wanted)
	if len(manifests) > 0 && p.Admit != nil {
		if manifests[0].Losses, err = p.Admit(ctx, live, p.wanted); err != nil {
			return nil, err
		}
	}
	changes = append(changes, manifests...)
	pending, err := p.previous.Pending(ctx)
	if pending {
		changes = append(changes, engine.Change{
			Kind: "control plane", Name: p.host.Name, Summary: "finish an interrupted change", Restarts: Names(),
		})
	}
	if err != nil || p.patches == nil {
		return changes, err
	}
	patches, err := p.patches.Check(ctx)
	return append(changes, patches...), err
}

func differences(live, wanted map[string]Manifest) []engine.Change {
	var changes []engine.Change
	for _, component := range Names() {
		if live[component].Means(wanted[component]) {
			continue
		}
		before, after := live[component].comparable(), wanted[component].comparable()
		change := engine.Change{
			Kind: "manifest", Name: manifestPath(component), Before: before, After: after, Restarts: []string{component},
		}
		if component == Etcd {
			change.Restarts = append(change.Restarts, APIServer) // stopping it is what sends its clients to another node
		}
		changes = append(changes, change)
	}
	return changes
}

func (p *pods) Apply(ctx context.Context, changes []engine.Change) error {
	defer func() { p.generation = p.host.Generation() }() // nothing that we change here enters the rendering
	restarts := map[string]bool{}
	var files []engine.Change
	for _, change := range changes {
		if change.Kind == "file" && len(change.Restarts) > 0 {
			files = append(files, change)
		}
		for _, component := range change.Restarts {
			restarts[component] = true
		}
	}
	if components := slices.Sorted(maps.Keys(restarts)); len(components) > 0 {
		err := p.Guard(components)(ctx, func(ctx context.Context) error { return p.replace(ctx, components, files) })
		if err != nil {
			return err
		}
	}
	if p.patches == nil {
		return nil
	}
	return engine.Converge(ctx, p.patches) // last, so that a patch that was rolled back never waits for the next upgrade
}

func (p *pods) replace(ctx context.Context, components []string, files []engine.Change) error {
	var paths []string
	for _, file := range files {
		paths = append(paths, file.Name)
	}
	for _, component := range components {
		paths = append(paths, manifestPath(component))
	}
	verifies := p.Verify != nil && p.Verify(ctx) == nil
	if err := p.previous.Save(ctx, paths...); err != nil {
		return err
	}
	if p.Prepare != nil {
		if err := p.Prepare(ctx); err != nil {
			return err
		}
	}
	if err := p.files.Apply(ctx, files); err != nil {
		return err
	}
	failure := p.Kubelet.restart(ctx, p.host, components, p.wanted, p.Timeout)
	if failure == nil {
		failure = p.prove(ctx, components, verifies)
	}
	if failure == nil && verifies && slices.Contains(components, APIServer) {
		failure = engine.Await(ctx, "the API server to do its job", 30*time.Second, p.Verify)
	}
	if failure == nil {
		return p.previous.Forget(ctx)
	}
	return RevertAfter(ctx, p.host, p.Kubelet, p.Timeout, failure)
}
