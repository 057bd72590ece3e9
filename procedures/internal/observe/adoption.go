package observe

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"installer/internal/cluster"
	"installer/internal/component/controlplane"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kubeadmconfig"
	"installer/internal/layout"
	"installer/internal/overlay"
	"installer/internal/policy"
	"installer/internal/preflight"
)

// checkAdoption finds what a first apply would change in a manifest without the file's asking: losing
// encryption-provider-config makes a cluster's Secrets unreadable. On our own cluster such a flag is drift.
func (s *Snapshot) checkAdoption(ctx context.Context, report func(host, message, fix string)) error {
	if s.Live.Applied() {
		return nil
	}
	lost, err := cluster.Gather(ctx, s.ControlPlanes(), func(ctx context.Context, h *host.Host) ([]string, error) {
		live, err := controlplane.Live(ctx, h)
		if err != nil {
			return nil, err
		}
		wanted, err := controlplane.Render(ctx, h, s.ManifestSource(h))
		return append(lostFlags(live, wanted), s.undoneEdits(h, live, wanted)...), err
	})
	for _, h := range s.ControlPlanes() {
		if flags := lost[h.Name]; len(flags) > 0 {
			slices.Sort(flags)
			report(h.Name, "apply would undo what only this node's manifests have: "+strings.Join(slices.Compact(flags), ", "),
				"put flags in services.kubeadm_patches for this node, and an image in services.kubeadm or a patch in "+
					layout.Patches)
		}
	}
	return err
}

func lostFlags(live, wanted map[string]controlplane.Manifest) (lost []string) {
	for _, component := range controlplane.Names() {
		kept := wanted[component].Flags()
		for _, name := range live[component].FlagsThatDiffer(wanted[component]) {
			if _, stays := kept[name]; !stays {
				lost = append(lost, fmt.Sprintf("%s --%s", component, name))
			}
		}
	}
	return lost
}

// undoneEdits names the flags and images that were edited by hand on one node, and that the file does not mention.
func (s *Snapshot) undoneEdits(h *host.Host, live, wanted map[string]controlplane.Manifest) (undone []string) {
	plane, config := s.inherited[h.Name], kubeadmconfig.FromInventory(s.Inventory)
	for _, component := range kubeadmconfig.Components() {
		running, usual := live[component.Name], plane.rendered[component.Name]
		if wanted[component.Name].Image() == usual.Image() && !running.KeepsImageOver(usual) {
			undone = append(undone, "the image "+running.Image())
		}
		asked := overlay.Merge(config.Flags(component), nil, kubeadmconfig.NodeFlags(s.Inventory, h.Node, component))
		edited := plane.editedFlags(component.Name)
		for _, name := range running.FlagsThatDiffer(wanted[component.Name]) {
			if asked[name] == nil && slices.Contains(edited, name) {
				undone = append(undone, fmt.Sprintf("%s --%s", component.Name, name))
			}
		}
	}
	return undone
}

// checkPolicyFlags refuses a key that would have no effect, since the cluster has a file of its own for the same thing.
func (s *Snapshot) checkPolicyFlags(report *preflight.Report) {
	check := func(asked bool, key, flag, ours string) {
		theirs := policy.Flag(s.Applied.Document, flag)
		// Another admission file can be replaced. Another encryption file holds the only key to the Secrets.
		stays := flag == policy.EncryptionFlag || policy.Flag(s.Config.Document, flag) != ours
		if asked && theirs != "" && theirs != ours && stays {
			report.Problem("", fmt.Sprintf("%s cannot apply: the API server already runs with --%s=%s", key, flag, theirs),
				"remove the key, and keep that file yourself")
		}
	}
	inv := s.Inventory
	check(inv.RBAC.PodSecurity.Enabled(), "rbac.pss", policy.AdmissionFlag, policy.AdmissionPath)
	check(inv.Services.EncryptionAtRest, "services.encryption_at_rest", policy.EncryptionFlag, policy.EncryptionPath)
}

// checkNewBalancers refuses the balancer role for a control plane whose API server holds the port on every address.
func (s *Snapshot) checkNewBalancers(report *preflight.Report) {
	holdsPort := func(l host.Listener) bool {
		return l.Process == controlplane.APIServer && l.Address.Port() == kubeadmconfig.APIPort &&
			l.Address.Addr().IsUnspecified()
	}
	for _, h := range s.ControlPlanes() {
		if h.Is(inventory.Balancer) && slices.ContainsFunc(h.Facts.Listeners, holdsPort) {
			report.Problem(h.Name, "cannot become a balancer while its API server listens on all addresses",
				"first apply a kubeadm_patches.apiServer entry for it with bind-address: "+h.InternalAddress.String())
		}
	}
}
