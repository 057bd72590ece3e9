package phase

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"installer/internal/cluster"
	"installer/internal/component/certs"
	"installer/internal/component/controlplane"
	"installer/internal/component/kubeadm"
	"installer/internal/component/kubelet"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/kubeadmconfig"
	"installer/internal/layout"
	"installer/internal/pki"
	"installer/internal/resource"
	"installer/internal/rollout"
	"installer/internal/status"
	"installer/procedures/internal/observe"
)

// ReissueKubelets gives a new client certificate to each kubelet that can no longer renew its own.
func ReissueKubelets(g *engine.Graph, seen *observe.Renewal) map[*host.Host]*engine.Step {
	steps := map[*host.Host]*engine.Step{}
	for _, h := range cluster.Members(seen.Nodes()) {
		if !seen.Chosen.IsAll() || !kubeletOverdue(seen.Stored[h.Name]) {
			continue
		}
		due := func(ctx context.Context) (bool, error) {
			stored, err := certs.Read(ctx, h)
			return kubeletOverdue(stored), err
		}
		steps[h] = g.Add("kubelet certificate", h.Name, resource.When(due, kubeletReissue(), func(ctx context.Context) error {
			return reissueKubelet(ctx, h, seen.Turns[0], seen.Config)
		}))
	}
	return steps
}

func kubeletOverdue(stored []certs.Stored) bool {
	client, found := certs.Find(stored, pki.KubeletClient)
	return found && client.Overdue(time.Now())
}

func kubeletReissue() engine.Change {
	return engine.Change{
		Kind: "certificate", Name: pki.KubeletClient, Summary: "issue a new one", Restarts: []string{"kubelet"},
	}
}

func reissueKubelet(ctx context.Context, h, signer *host.Host, config kubeadmconfig.Cluster) error {
	if err := certs.ReissueKubelet(ctx, h, signer, signer.Path(layout.Kubeadm), config); err != nil {
		return err
	}
	return withJournal(ctx, h, kubelet.AwaitServing(ctx, h))
}

// RenewCertificates writes new files on every control plane, and returns the step after which we use them too.
func RenewCertificates(g *engine.Graph, seen *observe.Renewal, kubelets map[*host.Host]*engine.Step) *engine.Step {
	var written []*engine.Step
	for _, h := range renewing(seen) {
		due, summary := seen.Due[h.Name], "renew"
		if !due.IsAll() {
			summary += " " + strings.Join(due, ", ")
		}
		written = append(written, kubelets[h], g.Add("renew", h.Name, &engine.Task{
			Change: engine.Change{Kind: "certificates", Name: layout.Kubernetes, Summary: summary},
			Do:     func(ctx context.Context) error { return renewFiles(ctx, h, seen.Config, due, seen.Stored[h.Name]) },
		}))
	}
	reconnect := engine.Wait("new credentials", func(context.Context) error { seen.Reconnect(); return nil })
	return g.Add("reconnect", "", reconnect, written...).Following(removeStaleRules(g, seen.Cluster))
}

// renewing returns the control planes that have a certificate to renew, in their order.
func renewing(seen *observe.Renewal) []*host.Host {
	return cluster.Filter(seen.Turns, func(h *host.Host) bool { return len(seen.Due[h.Name]) > 0 })
}

// renewFiles notes that a restart is owed, has kubeadm renew what it can, and fails if one of the old ones is left.
func renewFiles(
	ctx context.Context, h *host.Host, config kubeadmconfig.Cluster, due certs.Choice, old []certs.Stored,
) error {
	if err := due.Begin(ctx, h); err != nil {
		return err
	}
	for _, name := range due {
		if err := kubeadm.RenewCertificate(ctx, h, h.Path(layout.Kubeadm), config, name); err != nil {
			return err
		}
	}
	old = slices.DeleteFunc(slices.Clone(old), func(s certs.Stored) bool { return !due.Has(s.Name) })
	after, err := certs.Read(ctx, h)
	if left := notRenewed(old, after); err == nil && len(left) > 0 {
		return fmt.Errorf("kubeadm did not renew %s", strings.Join(left, ", "))
	}
	return err
}

// notRenewed returns the files that kubeadm has passed over, which it does without failing.
func notRenewed(before, after []certs.Stored) (paths []string) {
	for _, old := range before {
		now, _ := certs.Find(after, old.Name)
		if slices.Contains(pki.Renewable(), old.Name) && (now.Certificate == nil || now.Certificate.Equal(old.Certificate)) {
			paths = append(paths, old.Path)
		}
	}
	return paths
}

// LoadCertificates restarts the control planes: in turn, or all together if the API is down.
func LoadCertificates(g *engine.Graph, seen *observe.Renewal, renewed *engine.Step) *engine.Step {
	r := rollout.New(seen.Cluster, nil)
	if seen.Outage {
		r.ControlPlanes = nil
	}
	return g.Barrier("restarted", r.Roll(g, "restart", renewing(seen), func(h *host.Host) engine.Action {
		components := observe.Readers(seen.Due[h.Name])
		if seen.Due[h.Name].IsAll() {
			components = certificateUsers(seen.Config, !seen.Outage && len(seen.AbsentControlPlanes()) > 0)
		}
		return engine.Sequence{
			loadCertificates(seen, r, h, components),
			quietTask("record", resource.NewPrevious(h, certs.Pending).Forget, nil),
			resource.If(slices.Contains(components, controlplane.APIServer), r.InBalancers(h)),
		}
	}, renewed)...)
}

// certificateUsers returns the components that restart for new certificates. A local etcd is left out if it may have
// no member to spare, since it reads its certificates anew for every connection.
func certificateUsers(config kubeadmconfig.Cluster, degraded bool) []string {
	if config.ExternalEtcd() || degraded {
		return controlplane.Names()[1:]
	}
	return controlplane.Names()
}

func loadCertificates(seen *observe.Renewal, r *rollout.Rollout, h *host.Host, components []string) engine.Action {
	due := seen.Due[h.Name]
	served := func(ctx context.Context) error {
		if !slices.ContainsFunc([]string{"apiserver", "etcd-server", "etcd-peer"}, due.Has) {
			return nil
		}
		return awaitServed(ctx, h)
	}
	if len(components) == 0 {
		return engine.Wait("served certificates", served)
	}
	guard := r.OutOfService(h, components)
	if seen.Outage {
		guard = rollout.Unguarded
	}
	restart := func(ctx context.Context) error {
		// A new kubelet has forgotten its back-off, which may be minutes for a component that has been crashing.
		if seen.Outage || controlplane.Healthy(ctx, h) != nil {
			if err := kubelet.Restart(ctx, h); err != nil {
				return err
			}
		}
		return controlplane.Restart(ctx, h, components, kubeadmconfig.HealthTimeout(seen.Inventory))
	}
	return &engine.Task{
		Change: engine.Change{
			Kind: "control plane", Name: h.Name, Summary: "load the new certificates",
			Restarts: components, PausesAPI: seen.Pauses,
		},
		Do:     func(ctx context.Context) error { return guard(ctx, restart) },
		Verify: served,
	}
}

// awaitServed waits until API server and etcd present the certificates that are on disk.
func awaitServed(ctx context.Context, h *host.Host) error {
	if err := controlplane.AwaitServed(ctx, h); err != nil {
		return err
	}
	return engine.Await(ctx, "the new certificates to be served", time.Minute, func(ctx context.Context) error {
		list, err := status.CertificatesOf(ctx, h)
		if i := slices.IndexFunc(list, status.Certificate.Stale); i >= 0 {
			return fmt.Errorf("%s still presents another one than %s", list[i].Served.Address, list[i].Path)
		}
		return err
	})
}
