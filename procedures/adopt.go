package procedures

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"installer/internal/cluster"
	"installer/internal/component/controlplane"
	"installer/internal/component/kubeadm"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kubeadmconfig"
	"installer/internal/policy"
	"installer/internal/preflight"
)

// checkAdoption finds flags that exist only in the manifests of a cluster that we have never applied to. On our own
// cluster such a flag is drift. Here it is how the cluster is run: losing encryption-provider-config makes its Secrets unreadable.
func (p *convergence) checkAdoption(ctx context.Context, report *preflight.Report) error {
	p.checkPolicyFlags(report)
	if p.live.Applied() {
		return nil
	}
	lost, err := cluster.Gather(ctx, p.ControlPlanes(), func(ctx context.Context, h *host.Host) ([]string, error) {
		live, err := controlplane.Live(ctx, h)
		if err != nil {
			return nil, err
		}
		wanted, err := controlplane.Render(ctx, h, p.manifestSource(h))
		return append(lostFlags(live, wanted), replacedFiles(p.Inventory, live[controlplane.APIServer], wanted[controlplane.APIServer])...), err
	})
	for _, h := range p.ControlPlanes() {
		add := report.Problem
		if p.planning() {
			add = report.Warning
		}
		if flags := lost[h.Name]; len(flags) > 0 {
			add(h.Name, "apply would drop what only the manifests have: "+strings.Join(flags, ", "),
				"put these flags and their volumes under services.kubeadm, or take them out of the manifests")
		}
	}
	return err
}

func lostFlags(live, wanted map[string]controlplane.Manifest) []string {
	var lost []string
	for _, component := range controlplane.Names() {
		kept := wanted[component].Flags()
		for _, name := range slices.Sorted(maps.Keys(live[component].Flags())) {
			if _, stays := kept[name]; !stays && name != "initial-cluster-state" {
				lost = append(lost, fmt.Sprintf("%s --%s", component, name))
			} else if before, after := live[component].Values(name), wanted[component].Values(name); stays && len(before) > len(after) {
				for _, value := range slices.DeleteFunc(before, func(value string) bool { return slices.Contains(after, value) }) {
					lost = append(lost, fmt.Sprintf("%s --%s=%s", component, name, value))
				}
			}
		}
	}
	return lost
}

// replacedFiles finds the API server's flags that name a file of the cluster's own, and that a default of ours would point elsewhere.
func replacedFiles(inv *inventory.Cluster, live, wanted controlplane.Manifest) []string {
	var replaced []string
	for _, name := range []string{policy.AuditFlag, policy.AuditLogFlag, policy.AdmissionFlag, policy.EncryptionFlag} {
		before, after := live.Flag(name), wanted.Flag(name)
		if before != "" && after != "" && before != after && !inv.SetByUser["services.kubeadm.apiServer.extraArgs."+name] {
			replaced = append(replaced, fmt.Sprintf("%s --%s=%s", controlplane.APIServer, name, before))
		}
	}
	return replaced
}

// checkPolicyFlags refuses a key that would have no effect, since the cluster has a file of its own for the same thing.
func (p *convergence) checkPolicyFlags(report *preflight.Report) {
	check := func(asked bool, key, flag, ours string) {
		theirs := policy.Flag(p.live.Cluster.Document, flag)
		// Another admission file can be replaced. Another encryption file holds the only key to the Secrets.
		if asked && theirs != "" && theirs != ours && (flag == policy.EncryptionFlag || policy.Flag(p.config.Document, flag) != ours) {
			report.Problem("", fmt.Sprintf("%s cannot apply: the API server already runs with --%s=%s", key, flag, theirs), "remove the key, and keep that file yourself")
		}
	}
	check(p.Inventory.RBAC.PodSecurity.Enabled(), "rbac.pss", policy.AdmissionFlag, policy.AdmissionPath)
	check(p.Inventory.Services.EncryptionAtRest, "services.encryption_at_rest", policy.EncryptionFlag, policy.EncryptionPath)
}

// checkNewBalancers refuses the balancer role for a running control plane, whose API server holds the port on every address.
func (p *convergence) checkNewBalancers(report *preflight.Report) {
	for _, h := range p.ControlPlanes() {
		if h.Is(inventory.Balancer) && slices.ContainsFunc(h.Facts.Listeners, func(l host.Listener) bool {
			return l.Process == controlplane.APIServer && l.Address.Port() == kubeadmconfig.APIPort && l.Address.Addr().IsUnspecified()
		}) {
			report.Problem(h.Name, "cannot become a balancer while its API server listens on all addresses",
				"first apply a kubeadm_patches.apiServer entry for it with bind-address: "+h.InternalAddress.String())
		}
	}
}

func (p *convergence) manifestSource(h *host.Host) controlplane.Source {
	return controlplane.Source{Kubeadm: kubeadm.Program, Config: p.config, Patches: kubeadmconfig.ComponentPatches(p.Inventory, h.Node)}
}

// planning reports whether the graph is for the plan command, which alone has no kubeconfig to write.
func (p *convergence) planning() bool { return p.kubeconfig == "" }
