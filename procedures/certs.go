package procedures

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"installer/internal/catalog"
	"installer/internal/cluster"
	"installer/internal/component/certs"
	"installer/internal/component/controlplane"
	"installer/internal/component/kubeadm"
	"installer/internal/component/kubelet"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kube"
	"installer/internal/kubeadmconfig"
	"installer/internal/preflight"
	"installer/internal/remote"
	"installer/internal/resource"
	"installer/internal/status"
)

// renewal is the procedure behind certs renew.
type renewal struct {
	*cluster.Cluster
	engine.Graph
	planes []*host.Host // those that are down first
	// outage says that no API server is ready. etcd may then need all its members restarted before any is healthy.
	outage bool
	config kubeadmconfig.Cluster
	stored map[string][]certs.Stored
}

// RenewCertificates renews what the cluster's CAs have signed, also after it has expired, and refreshes the local kubeconfig.
func RenewCertificates(ctx context.Context, c *cluster.Cluster, kubeconfig string) (*Procedure, error) {
	p := &renewal{Cluster: c}
	if err := p.survey(ctx); err != nil {
		return nil, err
	}

	// New files disturb nothing. A kubelet comes before the restarts, since one that has expired starts no static Pod.
	var written, back []*engine.Step
	reissued := map[*host.Host]*engine.Step{}
	for _, h := range cluster.Members(c.Nodes()) {
		if client, found := certs.Find(p.stored[h.Name], certs.KubeletClient); found && client.Overdue(time.Now()) {
			reissued[h] = p.Add("kubelet certificate", h.Name, p.reissue(h))
		}
	}
	for _, h := range p.planes {
		written = append(written, p.Add("renew", h.Name, p.renew(h)), reissued[h])
	}
	reconnected := p.Add("reconnect", "", wait("new credentials", func(context.Context) error { c.Reconnect(); return nil }), written...)

	limits := c.NewLimits(0)
	for _, h := range p.planes {
		step := p.Add("restart", h.Name, engine.Sequence{p.restart(h), c.InBalancers(h)}, reconnected)
		if !p.outage {
			step.Under(limits.Planes)
		}
		back = append(back, step)
	}
	restarted := p.Barrier("restarted", back...)
	p.Add("names and kubeconfig", "", p.finish(kubeconfig), restarted)
	if p.outage {
		p.Add("leaders", "", wait("leaders", func(ctx context.Context) error {
			return withAPI(ctx, c, func(client *kube.Client) error {
				return client.AwaitLeaders(ctx, c.Inventory.Globals.Nodes.Ready.Limit())
			})
		}), restarted)
	}
	for _, h := range cluster.Members(c.Nodes()) {
		if p.outage || reissued[h] != nil {
			heartbeat := func(ctx context.Context) error { return withJournal(ctx, h, c.AwaitHeartbeat(ctx, h)) }
			p.Add("ready", h.Name, wait("heartbeat", heartbeat), restarted, reissued[h])
		}
	}
	failAbsent(&p.Graph, slices.DeleteFunc(slices.Clone(c.Absent), func(a cluster.Absent) bool { return !a.InKubernetes() }), "not renewed")
	return &Procedure{Graph: &p.Graph}, nil
}

func (p *renewal) survey(ctx context.Context) (err error) {
	if err := refuse(preflight.Ownership(p.Cluster, true)); err != nil {
		return err
	}
	if len(p.ControlPlanes()) == 0 {
		return errors.Join(cluster.ErrNoCluster, p.RequireAll())
	}
	if p.stored, err = cluster.Gather(ctx, cluster.Members(p.Nodes()), p.read); err != nil {
		return err
	}
	var report preflight.Report
	for _, h := range p.ControlPlanes() {
		checkAuthorities(&report, h.Name, slices.DeleteFunc(certs.Authorities(), p.external), p.stored[h.Name], time.Now())
	}
	if err := refuse(report); err != nil {
		return err
	}

	down, up := splitByReadiness(ctx, p.ControlPlanes())
	p.planes, p.outage = slices.Concat(down, up), len(up) == 0
	if p.outage {
		// An unfinished upgrade is no reason to refuse here: it cannot go on without the API either.
		engine.Notice(ctx, "no API server is ready, so all control planes restart together")
		return p.configureWithoutAPI(ctx)
	}
	if err := refuseUnfinishedUpgrade(ctx, p.Cluster); err != nil {
		return err
	}
	warnOfPause(ctx, p.Cluster)
	reading, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	live, err := p.ReadLive(reading)
	if err != nil { // admin.conf may be all that has expired
		return p.configureWithoutAPI(ctx)
	}
	p.config = live.Cluster
	return nil
}

// read returns the certificates that are the cluster's own.
func (p *renewal) read(ctx context.Context, h *host.Host) ([]certs.Stored, error) {
	stored, err := certs.Read(ctx, h)
	return slices.DeleteFunc(stored, func(s certs.Stored) bool { return p.external(s.Name) }), err
}

func (p *renewal) external(name string) bool { return status.OfExternalEtcd(p.Inventory, name) }

// configureWithoutAPI takes key type and validity from the inventory. The names in a certificate carry over from the old one.
func (p *renewal) configureWithoutAPI(ctx context.Context) error {
	output, err := p.planes[0].Query(ctx, remote.Command(kubeadm.Program, "version", "--output", "short"))
	if err != nil {
		return fmt.Errorf("%s: %w", p.planes[0].Name, err)
	}
	version, _, err := catalog.ParseVersion(strings.TrimSpace(output))
	if err == nil {
		err = p.Use(version)
	}
	p.config = kubeadmconfig.FromInventory(p.Inventory)
	return err
}

// checkAuthorities finds a CA that cannot sign anything of use.
func checkAuthorities(report *preflight.Report, name string, authorities []string, stored []certs.Stored, now time.Time) {
	for _, authority := range authorities {
		switch ca, found := certs.Find(stored, authority); {
		case !found || ca.Certificate == nil:
			report.Problem(name, "the authority "+authority+" is missing from /etc/kubernetes/pki, or unreadable", "copy it from another control plane or a backup")
		case ca.Keyless:
			report.Problem(name, "there is no key beside "+ca.Path, "an external CA must renew the certificates itself")
		case ca.Certificate.NotAfter.Before(now):
			report.Problem(name, ca.Path+" expired on "+ca.Certificate.NotAfter.Format(time.DateOnly), "rotate the CA by hand; the installer does not")
		}
	}
}

func (p *renewal) reissue(h *host.Host) engine.Action {
	change := engine.Change{
		Op: engine.Modify, Kind: "certificate", Name: certs.KubeletClient,
		Summary: "issue a new one", Restarts: []string{"kubelet"},
	}
	return resource.Once(change, func(ctx context.Context) error {
		if err := certs.ReissueKubelet(ctx, h, p.planes[0], kubeadm.Program, p.config); err != nil {
			return err
		}
		return withJournal(ctx, h, kubelet.AwaitServing(ctx, h))
	})
}

func (p *renewal) renew(h *host.Host) engine.Action {
	change := engine.Change{Op: engine.Modify, Kind: "certificates", Name: "/etc/kubernetes", Summary: "renew"}
	return resource.Once(change, func(ctx context.Context) error {
		err := inOrder(
			func() error { return resource.NewPrevious(h, certs.Pending).Save(ctx) },
			func() error { return kubeadm.RenewCertificates(ctx, h, kubeadm.Program, p.config) },
		)
		if err != nil {
			return err
		}
		after, err := certs.Read(ctx, h)
		if left := notRenewed(p.stored[h.Name], after); err == nil && len(left) > 0 {
			return fmt.Errorf("kubeadm did not renew %s", strings.Join(left, ", "))
		}
		return err
	})
}

// notRenewed returns the files that kubeadm has passed over, which it does without failing.
func notRenewed(before, after []certs.Stored) []string {
	var paths []string
	for _, old := range before {
		if now, _ := certs.Find(after, old.Name); slices.Contains(certs.Renewable(), old.Name) && (now.Certificate == nil || now.Certificate.Equal(old.Certificate)) {
			paths = append(paths, old.Path)
		}
	}
	return paths
}

func (p *renewal) restart(h *host.Host) engine.Action {
	components := controlplane.Names()
	if p.config.ExternalEtcd() || !p.outage && slices.ContainsFunc(p.Absent, func(a cluster.Absent) bool { return a.Is(inventory.ControlPlane) }) {
		components = components[1:] // a local etcd may have no member to spare, and reads its certificates anew for every connection
	}
	restart := func(ctx context.Context) error {
		// A new kubelet has forgotten its back-off, which may be minutes for a component that has been crashing.
		if p.outage || controlplane.Healthy(ctx, h) != nil {
			if err := kubelet.Restart(ctx, h); err != nil {
				return err
			}
		}
		return controlplane.Restart(ctx, h, components, kubeadmconfig.HealthTimeout(p.Inventory))
	}
	guard := p.Shielded(h, components)
	if p.outage {
		guard = func(ctx context.Context, change func(context.Context) error) error { return change(ctx) }
	}
	change := engine.Change{
		Op: engine.Modify, Kind: "control plane", Name: h.Name, Summary: "load the new certificates",
		Restarts: components, PausesAPI: p.outage || pausesForRestart(p.Cluster),
	}
	return resource.Once(change, func(ctx context.Context) error {
		return inOrder(
			func() error { return guard(ctx, restart) },
			func() error { return awaitServed(ctx, h) },
			func() error { return resource.NewPrevious(h, certs.Pending).Forget(ctx) },
		)
	})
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

// finish does what needs the cluster's own settings, which only a running API can tell.
func (p *renewal) finish(kubeconfig string) engine.Action {
	change := engine.Change{
		Op: engine.Modify, Kind: "kubeconfig", Name: kubeconfig,
		Summary: "refresh, and give the API servers' certificates the inventory's names",
	}
	return resource.Once(change, func(ctx context.Context) error {
		live, err := p.ReadLive(ctx)
		if err != nil {
			return err
		}
		if err := engine.Converge(ctx, localKubeconfig(p.Cluster, live.Cluster, kubeconfig)); err != nil {
			return err
		}
		inv, err := p.At(live.Version)
		if err != nil {
			return err
		}
		wanted, refusals := live.Wanted(inv)
		if len(refusals) > 0 {
			engine.Warn(ctx, "the certificates keep their names, since the inventory cannot be applied: %s", strings.Join(refusals, "; "))
			return nil
		}
		return cluster.Each(ctx, p.planes, func(h *host.Host) error { return engine.Converge(ctx, controlplane.Certificate(h, wanted)) })
	})
}

// splitByReadiness sorts control planes by whether their API server is ready.
func splitByReadiness(ctx context.Context, planes []*host.Host) (down, up []*host.Host) {
	ready, _ := cluster.Gather(ctx, planes, func(ctx context.Context, h *host.Host) (bool, error) {
		return cluster.Ready(ctx, h, kubeadmconfig.LocalAPI(h.Node)) == nil, nil
	})
	return cluster.Filter(planes, func(h *host.Host) bool { return !ready[h.Name] }), cluster.Filter(planes, func(h *host.Host) bool { return ready[h.Name] })
}

// warnOfPause tells of a cluster that cannot do without any of its control planes.
func warnOfPause(ctx context.Context, c *cluster.Cluster) {
	if pausesForRestart(c) {
		engine.Warn(ctx, "the cluster has no control plane to spare, so the API pauses while one restarts")
	}
}

func pausesForRestart(c *cluster.Cluster) bool {
	count := len(c.ControlPlanes())
	for _, absent := range c.Absent {
		if absent.Is(inventory.ControlPlane) {
			count++
		}
	}
	return c.PausesForRestart(count)
}
