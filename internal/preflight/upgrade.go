package preflight

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"installer/internal/catalog"
	"installer/internal/cluster"
	"installer/internal/component/balancer"
	"installer/internal/component/controlplane"
	"installer/internal/component/etcd"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kube"
)

const (
	// seeStatus goes with each finding about health.
	seeStatus    = "`installer status` shows more"
	notReady     = "is not Ready"
	recoveryTime = 2 * time.Minute
)

// UpgradeOf describes an upgrade that is about to begin or continue.
type UpgradeOf struct {
	Live      *cluster.Live
	Manifests map[string]map[string]controlplane.Manifest // by control plane
	Hops      []*inventory.Cluster
	// HopsOf returns those in which a node gets new programs.
	HopsOf   func(*host.Host) []*inventory.Cluster
	Runtimes map[string]Runtime // by node
	// Following are the files, other than the programs, whose source changes with the version.
	Following []string
	// Taking are the nodes that the run works on. Ahead says that the control planes leave the workers behind.
	Taking []*host.Host
	Ahead  bool
	// Resumed says that an earlier run was interrupted, so the node that it was working on need not be healthy.
	Resumed           bool
	IgnoreRemovedAPIs bool
}

type upgradeCheck struct {
	*cluster.Cluster
	UpgradeOf
	target        *inventory.Cluster
	controlPlanes []*host.Host

	mutex       sync.Mutex
	report      Report
	interrupted map[string]bool // nodes that an interrupted run left half-way
}

// Upgrade finds all that stands in the way of any hop, and changes nothing. It keeps of.Live current.
func Upgrade(ctx context.Context, c *cluster.Cluster, of UpgradeOf) (Report, error) {
	report, err := checkUpgrade(ctx, c, of)
	unhealthy := func() bool { return err == nil && onlyUnhealthy(report) }
	lookAgain := func(context.Context) error {
		if live, unread := c.ReadLive(ctx); unread == nil {
			*of.Live = *live
			report, err = checkUpgrade(ctx, c, of)
		}
		if !unhealthy() {
			return nil
		}
		return errors.New(strings.TrimSpace(report.Problems[0].Host + " " + report.Problems[0].Message))
	}
	// The report has what these return.
	switch {
	case !unhealthy():
	case of.Resumed: // what interrupted the run may also have restarted other nodes' components
		_ = engine.Await(ctx, "the cluster to recover", recoveryTime, lookAgain)
	case slices.ContainsFunc(report.Problems, func(problem Finding) bool { return problem.Message == notReady }):
		// The first look has waited for kubelets that had just started, but saw their Nodes before that.
		_ = lookAgain(ctx)
	}
	return report, err
}

func onlyUnhealthy(report Report) bool {
	other := func(problem Finding) bool { return problem.Fix != seeStatus }
	return len(report.Problems) > 0 && !slices.ContainsFunc(report.Problems, other)
}

func checkUpgrade(ctx context.Context, c *cluster.Cluster, of UpgradeOf) (Report, error) {
	u := &upgradeCheck{Cluster: c, UpgradeOf: of, target: of.Hops[len(of.Hops)-1]}
	u.controlPlanes = cluster.Members(c.With(inventory.ControlPlane))
	var err error
	if u.interrupted, err = cluster.Gather(ctx, of.Taking, u.wasInterrupted); err != nil {
		return Report{}, err
	}
	u.report.Merge(Identities(c, of.Live))
	u.report.Merge(Hosts(ctx, u.target, of.Taking))
	u.checkPresence()
	u.checkSkew()
	u.checkStoredSettings()
	err = errors.Join(
		u.checkEtcd(ctx),
		u.checkAddons(ctx),
		cluster.Each(ctx, u.controlPlanes, func(h *host.Host) error { return u.checkControlPlane(ctx, h) }),
		cluster.Each(ctx, of.Taking, func(h *host.Host) error { return u.checkNode(ctx, h) }),
		cluster.Each(ctx, c.With(inventory.Balancer), func(h *host.Host) error { return u.checkBalancer(ctx, h) }),
	)
	for _, findings := range [][]Finding{u.report.Problems, u.report.Warnings} {
		slices.SortStableFunc(findings, func(a, b Finding) int { return strings.Compare(a.Host, b.Host) })
	}
	return u.report, err
}

func (u *upgradeCheck) problem(host, message, fix string) { u.find(true, host, message, fix) }
func (u *upgradeCheck) warning(host, message, fix string) { u.find(false, host, message, fix) }

func (u *upgradeCheck) find(blocking bool, host, message, fix string) {
	u.mutex.Lock()
	defer u.mutex.Unlock()
	u.report.add(blocking, host, message, fix)
}

func (u *upgradeCheck) wasInterrupted(ctx context.Context, h *host.Host) (bool, error) {
	if node := u.Live.Nodes[h.Name]; !u.Resumed || node != nil && kube.CordonedByUs(node) {
		return u.Resumed, nil
	}
	if h.Facts.MidUpgrade {
		return true, nil
	}
	return controlplane.Previous(h).Pending(ctx)
}

func (u *upgradeCheck) checkPresence() {
	for _, absent := range u.Absent {
		switch _, registered := u.Live.Nodes[absent.Name]; {
		case registered && absent.Is(inventory.ControlPlane) && absent.Excused:
			u.problem(absent.Name, absent.Err.Error()+", and an upgrade needs every control plane", "")
		case registered && absent.Is(inventory.ControlPlane):
			u.problem(absent.Name, absent.Err.Error(),
				"bring it back, or run `installer remove-node "+absent.Name+"` and take it out of the inventory")
		case absent.Excused || absent.InKubernetes() && !u.Selected.Has(absent.Name):
		case registered:
			u.warning(absent.Name, absent.Err.Error(), "it is passed over, and the next upgrade catches it up")
		default:
			u.warning(absent.Name, absent.Err.Error(), "")
		}
	}
	for _, h := range u.Nodes() {
		node, registered := u.Live.Nodes[h.Name]
		switch {
		case !h.Facts.State.Member() && (u.Selected.Has(h.Name) || h.Is(inventory.ControlPlane)):
			u.find(registered, h.Name, "has not joined the cluster, so it cannot be upgraded", "`installer apply` joins it")
		case registered && !kube.Ready(node) && !u.interrupted[h.Name] && slices.Contains(u.Taking, h):
			u.problem(h.Name, notReady, seeStatus)
		}
	}
	if count := len(u.controlPlanes); u.PausesForRestart(count) {
		cause := map[int]string{1: "one control plane", 2: "two control planes, where etcd needs both"}[count]
		u.warning("", "with "+cause+", a short API outage in each hop is unavoidable; running pods carry on",
			"three control planes upgrade with none")
	}
}

// checkServerSkew returns the oldest API server's version.
func (u *upgradeCheck) checkServerSkew() catalog.Version {
	first := u.Hops[0].Version
	oldest := first
	for _, name := range slices.Sorted(maps.Keys(u.Manifests)) {
		version, _, err := catalog.ParseVersion(u.Manifests[name][controlplane.APIServer].Tag())
		if err != nil || version.Minor < first.Minor-1 {
			u.problem(name, "its API server is not within one minor of "+first.String(), "upgrade it with kubeadm first")
		} else if version.Compare(oldest) < 0 {
			oldest = version
		}
	}
	return oldest
}

func (u *upgradeCheck) checkSkew() {
	first, oldestServer := u.Hops[0].Version, u.checkServerSkew()
	listed := map[string]bool{}
	for _, node := range u.Inventory.Nodes {
		listed[node.Name] = true
	}
	follows := map[string]bool{}
	for _, h := range u.Taking {
		follows[h.Name] = !u.Ahead || h.Is(inventory.ControlPlane)
	}
	for name, node := range u.Live.Nodes {
		version, known := cluster.KubeletVersion(node)
		reported := node.Status.NodeInfo.KubeletVersion
		switch {
		case !listed[name]:
			stranded := !known || cluster.Describe(node).Is(inventory.ControlPlane) ||
				version.Minor < u.target.Version.Minor-catalog.MaxKubeletLag
			u.find(stranded, name, "is not in the inventory, and would stay at "+reported,
				"list it, or run `installer remove-node "+name+"`")
		case u.Resumed && u.Manifests[name][controlplane.APIServer].Tag() == reported: // it got both in one turn
		case known && version.Minor > oldestServer.Minor:
			u.find(version.Minor > first.Minor, name,
				fmt.Sprintf("its kubelet %s is newer than an API server, %s", reported, oldestServer), "")
		case !follows[name] && (!known || version.Minor < u.target.Version.Minor-catalog.MaxKubeletLag):
			u.problem(name, fmt.Sprintf("its kubelet would stay at %s, over %d minors behind %s",
				reported, catalog.MaxKubeletLag, u.target.Version), "have it take part, remove it, or upgrade fewer minors at once")
		case known && version.Minor < first.Minor-catalog.MaxKubeletLag:
			u.problem(name, fmt.Sprintf("its kubelet %s would be over %d minors behind %s",
				reported, catalog.MaxKubeletLag, first), "run `installer upgrade --to "+u.Live.Version.String()+"` first")
		}
	}
}

func (u *upgradeCheck) checkEtcd(ctx context.Context) error {
	if u.Live.Cluster.ExternalEtcd() {
		return u.checkExternalEtcd(ctx)
	}
	members, err := etcd.Survey(ctx, u.controlPlanes)
	if err != nil {
		return err
	}
	restarting := slices.ContainsFunc(u.controlPlanes, func(h *host.Host) bool { return u.interrupted[h.Name] })
	for _, problem := range members.Problems() {
		u.find(!restarting || !members.Quorum(), "", "etcd: "+problem, seeStatus)
	}
	// The exact tags come from each hop's kubeadm once it is staged, and are checked then.
	if pin := u.Live.Cluster.Get("etcd", "local", "imageTag"); pin == "" {
		if sure, err := etcdPath(OldestEtcd(members), u.Hops); err != nil {
			u.find(sure, "", err.Error(), "")
		}
		if warning, fix := etcdAdvice(OldestEtcd(members), u.Hops); warning != "" {
			u.warning("", warning, fix)
		}
	} else if misfit := catalog.EtcdMisfit(u.target.Version.Minor, pin); misfit != "" {
		u.problem("", "the cluster's configuration pins etcd to "+pin+", and "+misfit,
			"change or remove services.kubeadm.etcd.local.imageTag, and run `installer apply`")
	}
	for _, member := range members.Members {
		if member.Host != nil && member.Host.Facts.FreeBytes < 2*member.DBBytes {
			u.problem(member.Host.Name, "has no room for a snapshot of etcd under /var/lib", "free some space")
		}
	}
	return nil
}

// checkExternalEtcd asks only that it serves: no member restarts, and its version is the user's choice.
func (u *upgradeCheck) checkExternalEtcd(ctx context.Context) error {
	external := u.Inventory.ExternalEtcd()
	if external == nil { // Identities has said so
		return nil
	}
	members, err := etcd.SurveyExternal(ctx, u.controlPlanes[0], *external)
	for _, problem := range members.Problems() {
		u.find(!members.Quorum(), "", problem, seeStatus)
	}
	if members.Quorum() && OldestEtcd(members) == "" {
		u.warning("", etcd.ErrNoGateway.Error()+", so the upgrade takes no snapshot",
			"take one first, with `etcdctl snapshot save`")
	}
	return err
}

func (u *upgradeCheck) checkBalancer(ctx context.Context, h *host.Host) error {
	isOther := func(node inventory.Node) bool { return !node.Is(inventory.ControlPlane) }
	controlPlanes := slices.DeleteFunc(slices.Clone(u.Inventory.Nodes), isOther)
	edited, err := balancer.Edited(ctx, h, u.Inventory, controlPlanes)
	if edited {
		u.warning(h.Name, "haproxy.cfg is not the one that the inventory gives; the upgrade leaves it as it is",
			"`installer plan` shows the difference")
	}
	return err
}
