package procedures

import (
	"context"
	"strings"

	"installer/internal/component/kubeadm"
	"installer/internal/component/userfiles"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kubeadmconfig"
	"installer/internal/overlay"
	"installer/internal/policy"
	"installer/internal/resource"
	"installer/internal/secret"
)

// placeFiles adds the user's own files, which are in place before kubeadm runs or a component restarts,
// and then the post hooks that an interrupted run has left a member owing.
func (p *convergence) placeFiles(h *host.Host, packages *engine.Step) *engine.Step {
	last := packages
	if len(p.Inventory.PathsOf(h.Node)) > 0 {
		last = p.Add("own files", h.Name, p.ownFiles.Place(h), last)
	}
	if len(p.Inventory.Hooks.Post) > 0 && h.Facts.State.Member() {
		last = p.Add("hooks", h.Name, kubeadm.OwedHooks(h, p.Inventory), last)
	}
	return last
}

// removeFiles takes away the files that have left the inventory, once no component that named one can be rolled back.
func (p *convergence) removeFiles(configured *engine.Step) {
	for _, h := range p.Hosts {
		if h.Facts.State.Cluster == "" {
			continue
		}
		remove := userfiles.Remove(h, p.filesInUse(h)...)
		p.Add("former files", h.Name, resource.Later(func(context.Context) (engine.Action, error) {
			return resource.If(!p.held.Load(), remove), nil
		}), configured)
	}
}

// filesInUse are the user's files, the downloads, and all that a control plane is still told to read. Its components would
// run on without such a file until they next start, and it may hold the only key to the Secrets.
func (p *convergence) filesInUse(h *host.Host) []string {
	paths := p.Inventory.PathsOf(h.Node)
	for path, download := range p.Inventory.Services.Thirdparties {
		if download.Picks(h.Node) {
			paths = append(paths, path)
		}
	}
	if !h.Is(inventory.ControlPlane) {
		return paths
	}
	if external := p.Inventory.ExternalEtcd(); external != nil {
		paths = append(paths, external.Paths()...)
	}
	for _, component := range kubeadmconfig.Components() {
		volumes := overlay.Get[[]any](p.config.Document, append(component.Path, "extraVolumes")...)
		for _, flag := range p.config.Flags(component) {
			for _, value := range kubeadmconfig.FlagValues(flag) {
				paths = append(paths, policy.Locate(volumes, value))
			}
		}
	}
	return paths
}

// hookList is the hooks as a preview shows them, with secrets masked.
type hookList []string

func listHooks(inv *inventory.Cluster) (list hookList) {
	redactor := secret.NewRedactor(inv.Secrets...)
	for _, command := range inv.Hooks.Pre {
		list = append(list, "pre_kubeadm: "+redactor.Redact(command))
	}
	for _, command := range inv.Hooks.Post {
		list = append(list, "post_kubeadm: "+redactor.Redact(command))
	}
	return list
}

func (l hookList) String() string {
	var text strings.Builder
	for _, hook := range l {
		text.WriteString("  on each node, " + strings.ReplaceAll(strings.TrimSpace(hook), "\n", "\n      ") + "\n")
	}
	return text.String()
}
