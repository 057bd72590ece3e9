package procedures

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"installer/internal/catalog"
	"installer/internal/cluster"
	"installer/internal/component/controlplane"
	"installer/internal/component/settings"
	"installer/internal/diag"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kube"
	"installer/internal/kubeadmconfig"
	"installer/internal/overlay"
	"installer/internal/preflight"
	"installer/internal/resource"
)

const versionKey = "services.kubeadm.kubernetesVersion"

// survey learns what exists, and finds every reason not to start.
func (p *convergence) survey(ctx context.Context) error {
	if err := refuseUnfinishedRestore(p.Cluster); err != nil {
		return err
	}
	err := cluster.Each(ctx, p.Hosts, func(h *host.Host) error {
		if folder := etcdFolder(p.Inventory, h); folder != "" && !h.Facts.State.EtcdData {
			return h.GatherWithEtcdIn(ctx, folder)
		}
		return nil
	})
	if err != nil {
		return err
	}
	report := preflight.Ownership(p.Cluster, !p.installing)
	switch {
	case len(report.Problems) > 0:
	case len(p.ControlPlanes()) > 0:
		if err = p.surveyCluster(ctx, &report); err == nil {
			err = p.refuseUnsafeMove(ctx)
		}
	default:
		err = p.surveyBareHosts(ctx, &report)
	}
	if err != nil {
		return err
	}
	contradicts := len(report.Problems) > 0 && len(p.Absent) == 0 // the file does not describe what is there
	if p.installing || p.founder != nil {
		report.Merge(preflight.Logins(p.Cluster))
	}
	report.Merge(preflight.Hosts(ctx, p.Inventory, p.Hosts))
	report.Merge(preflight.Runtimes(ctx, p.Inventory, p.Hosts))
	if err = settle(ctx, report); err != nil && contradicts {
		return diag.Refuse("%w", err)
	}
	return err
}

// etcdFolder returns the folder that the inventory gives a host's etcd, or nothing.
func etcdFolder(inv *inventory.Cluster, h *host.Host) string {
	if !h.Is(inventory.ControlPlane) {
		return ""
	}
	return overlay.Get[string](inv.Services.Kubeadm, "etcd", "local", "dataDir")
}

// surveyBareHosts picks the node to run kubeadm init. That is allowed only when no host holds a cluster that a new one would orphan.
func (p *convergence) surveyBareHosts(ctx context.Context, report *preflight.Report) error {
	planes := p.With(inventory.ControlPlane)
	if len(planes) > 0 {
		p.founder = planes[max(0, slices.IndexFunc(planes, func(h *host.Host) bool { return h.Facts.State.Joining == "init" }))]
	} else {
		report.Merge(preflight.Logins(p.Cluster))
		p.installing = false // the logins are reported once
	}
	for _, h := range p.Nodes() {
		if state := h.Facts.State; !state.Fresh() && (h != p.founder || state.Joining != "init") {
			report.Problem(h.Name, "is part of a cluster, but no control plane that answers is",
				"bring a control plane back, or run `installer restore`; `installer reset` gives the cluster up")
		}
	}
	if err := p.UseForNew(ctx); err != nil {
		return err
	}
	p.config, p.limits = kubeadmconfig.FromInventory(p.Inventory), p.NewLimits(0)
	return nil
}

func (p *convergence) surveyCluster(ctx context.Context, report *preflight.Report) error {
	if err := refuseUnfinishedUpgrade(ctx, p.Cluster); err != nil {
		return err
	}
	if down := awaitAPI(ctx, p.Cluster, 30*time.Second); down != nil {
		return p.surveyWithoutAPI(ctx, down)
	}
	live, err := p.ReadLive(ctx)
	if p.cutOff = apierrors.IsNotFound(err) || apierrors.IsForbidden(err); p.cutOff {
		return p.surveyWithoutAPI(ctx, err)
	} else if err != nil {
		return err
	}
	if err := useRunningVersion(p.Cluster, live.Version); err != nil {
		return err
	}
	if err := p.layOver(live.Stored); err != nil {
		return err
	}
	p.live, p.strays = live, strays(p.Inventory, live)
	p.limits = p.NewLimits(unavailableWorkers(live))
	report.Merge(preflight.Identities(p.Cluster, live))
	p.checkNewBalancers(report)
	if err := p.checkAdoption(ctx, report); err != nil {
		return err
	}
	if p.config.Endpoint() == "" && len(cluster.Members(p.With(inventory.ControlPlane))) < len(p.With(inventory.ControlPlane)) {
		report.Problem("", "the cluster was made without a controlPlaneEndpoint, so kubeadm cannot add a control plane to it", "")
	}
	return nil
}

// surveyWithoutAPI goes by a control plane's copy of the cluster's configuration, so that what stopped the API can be repaired.
func (p *convergence) surveyWithoutAPI(ctx context.Context, down error) error {
	h := p.ControlPlanes()[0]
	manifests, err := controlplane.Live(ctx, h)
	if err != nil {
		return errors.Join(down, err)
	}
	text, err := h.ReadFile(ctx, configCopyPath)
	if err != nil || text == "" {
		return errors.Join(down, err)
	}
	copied, err := kubeadmconfig.ParseCluster(text)
	if err != nil {
		return errors.Join(down, err)
	}
	engine.Warn(ctx, "%v; going by the configuration last applied to %s", down, h.Name)
	for _, component := range controlplane.Names()[1:] {
		if running, _, err := catalog.ParseVersion(manifests[component].Tag()); err == nil {
			if err := useRunningVersion(p.Cluster, running); err != nil {
				return err
			}
			copied, _ = copied.PreparedFor(p.Inventory) // it may be from before an upgrade
			p.limits = p.NewLimits(0)
			return p.layOver(settings.Stored{Cluster: copied.At(running)})
		}
	}
	return fmt.Errorf("%w, and no manifest on %s tells the cluster's version", down, h.Name)
}

// layOver settles the configuration to reach: the cluster's own, with the inventory over it.
func (p *convergence) layOver(stored settings.Stored) error {
	p.Inventory, p.applied = stored.KeepLiveValues(p.Inventory), stored.Cluster
	var refusals []string
	if p.config, refusals = stored.Wanted(p.Inventory); len(refusals) > 0 {
		return diag.Refuse("%s", strings.Join(refusals, "\n"))
	}
	return nil
}

func awaitAPI(ctx context.Context, c *cluster.Cluster, timeout time.Duration) error {
	return engine.Await(ctx, "an API server", timeout, func(ctx context.Context) error {
		_, err := c.API(ctx)
		if errors.Is(err, cluster.ErrNoCluster) {
			return engine.Final(errors.Join(err, c.RequireAll()))
		}
		return err
	})
}

// useRunningVersion refuses an inventory that names another version than the cluster runs.
func useRunningVersion(c *cluster.Cluster, running catalog.Version) error {
	asked := c.Inventory.Version
	if asked != running && c.Inventory.SetByUser[versionKey] && (!c.Inventory.BareMinor || asked.Minor != running.Minor) {
		if asked.Compare(running) < 0 {
			return fileIsBehind(running, asked)
		}
		return diag.Refuse("the cluster runs %s and %s says %s; `installer upgrade` changes a cluster's version", running, versionKey, asked)
	}
	return c.Use(running)
}

func fileIsBehind(running, asked catalog.Version) error {
	return diag.Refuse("the file is behind the cluster, which runs %s while %s says %s; "+
		"get the newer file from whoever upgraded, or set that key to %s", running, versionKey, asked, running)
}

func refuseUnfinishedUpgrade(ctx context.Context, c *cluster.Cluster) error {
	journal, err := c.ReadJournal(ctx)
	if err == nil && len(journal.Hops) > 0 {
		target := journal.Hops[len(journal.Hops)-1]
		return diag.Refuse("an upgrade to %s is unfinished; `installer upgrade --to %s` continues it", target, target)
	}
	return err
}

func strays(inv *inventory.Cluster, live *cluster.Live) []inventory.Node {
	unlisted := maps.Clone(live.Nodes)
	for _, node := range inv.Nodes {
		delete(unlisted, node.Name)
	}
	var nodes []inventory.Node
	for _, name := range slices.Sorted(maps.Keys(unlisted)) {
		nodes = append(nodes, cluster.Describe(unlisted[name]))
	}
	return nodes
}

// unavailableWorkers counts the workers that already use up a slot of rollout.max_unavailable.
func unavailableWorkers(live *cluster.Live) int {
	count := 0
	for _, node := range live.Nodes {
		if !cluster.Describe(node).Is(inventory.ControlPlane) && !kube.Ready(node) {
			count++
		}
	}
	return count
}

// reportAbsent adds what the procedure cannot put right: a node that does not answer, and one that the inventory does not list.
func (p *convergence) reportAbsent(ctx context.Context) {
	for _, absent := range p.Absent {
		change := engine.Change{Kind: "host", Name: absent.Name, Summary: "not checked: " + absent.Err.Error()}
		p.Add("connect", absent.Name, resource.Once(change, func(context.Context) error { return absent.Err }))
	}
	for _, stray := range p.strays {
		p.leaveAlone(ctx, "unlisted node", stray.Name,
			fmt.Sprintf("is in the cluster but not in the inventory, and is left alone; `installer remove-node %s` removes it", stray.Name))
	}
	p.reportLagging(ctx)
}

// leaveAlone warns of a node that another command must see to. Only a plan counts it as a difference.
func (p *convergence) leaveAlone(ctx context.Context, step, node, advice string) {
	engine.Warn(ctx, "%s %s", node, advice)
	if p.planning() {
		p.Add(step, node, resource.Once(engine.Change{Kind: "node", Name: node, Summary: advice}, nil))
	}
}
