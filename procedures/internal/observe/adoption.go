package observe

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"installer/internal/cluster"
	"installer/internal/component/controlplane"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kubeadmconfig"
	"installer/internal/policy"
	"installer/internal/preflight"
)

// checkAdoption finds flags that exist only in the manifests of a cluster that we have never applied to.
// On our own cluster such a flag is drift. Here it is how the cluster is run: losing encryption-provider-config
// makes its Secrets unreadable.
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
		replaced := replacedFiles(s.Inventory, live[controlplane.APIServer], wanted[controlplane.APIServer])
		return append(lostFlags(live, wanted), replaced...), err
	})
	for _, h := range s.ControlPlanes() {
		if flags := lost[h.Name]; len(flags) > 0 {
			report(h.Name, "apply would drop what only the manifests have: "+strings.Join(flags, ", "),
				"put these flags and their volumes under services.kubeadm, or take them out of the manifests")
		}
	}
	return err
}

func lostFlags(live, wanted map[string]controlplane.Manifest) (lost []string) {
	for _, component := range controlplane.Names() {
		kept := wanted[component].Flags()
		for _, name := range slices.Sorted(maps.Keys(live[component].Flags())) {
			before, after := live[component].Values(name), wanted[component].Values(name)
			if _, stays := kept[name]; !stays && name != "initial-cluster-state" {
				lost = append(lost, fmt.Sprintf("%s --%s", component, name))
			} else if stays && len(before) > len(after) {
				for _, value := range slices.DeleteFunc(before, func(value string) bool { return slices.Contains(after, value) }) {
					lost = append(lost, fmt.Sprintf("%s --%s=%s", component, name, value))
				}
			}
		}
	}
	return lost
}

// replacedFiles finds the API server's flags that name a file of the cluster's own, and that a default of ours
// would point elsewhere.
func replacedFiles(inv *inventory.Cluster, live, wanted controlplane.Manifest) (replaced []string) {
	for _, name := range []string{policy.AuditFlag, policy.AuditLogFlag, policy.AdmissionFlag, policy.EncryptionFlag} {
		before, after := live.Flag(name), wanted.Flag(name)
		if before != "" && after != "" && before != after && !inv.SetByUser["services.kubeadm.apiServer.extraArgs."+name] {
			replaced = append(replaced, fmt.Sprintf("%s --%s=%s", controlplane.APIServer, name, before))
		}
	}
	return replaced
}

// checkPolicyFlags refuses a key that would have no effect, since the cluster has a file of its own for the same thing.
func (s *Snapshot) checkPolicyFlags(report *preflight.Report) {
	check := func(asked bool, key, flag, ours string) {
		theirs := policy.Flag(s.Live.Cluster.Document, flag)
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
