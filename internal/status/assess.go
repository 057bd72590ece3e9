package status

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/version"

	"installer/internal/catalog"
	"installer/internal/cluster"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kube"
	"installer/internal/preflight"
)

const runApply = "run `installer apply`"

// assessment fills a Status. Causes are judged before their effects, so that the first advice is the one to follow.
type assessment struct {
	*Status
	cluster *cluster.Cluster
	seen    observation
}

func assess(head document, c *cluster.Cluster, seen observation) *Status {
	a := assessment{cluster: c, seen: seen, Status: &Status{
		document: head, Report: emptyReport(), operations: map[string]bool{},
		Etcd: []EtcdMember{}, Balancers: []Balancer{}, VIPs: []VIP{}, Unfinished: []preflight.Finding{},
		Backups:   Backups{Nodes: []NodeBackups{}},
		Installed: slices.ContainsFunc(c.Hosts, func(h *host.Host) bool { return !h.Facts.State.Fresh() }),
	}}
	for _, absent := range c.Absent {
		fix := "check that it runs, and its address and login in the inventory"
		if a.Installed {
			fix = "bring it back; if it is lost, run `installer remove-node NAME`"
		}
		a.fault(absent.Name, absent.Err.Error(), fix)
	}
	a.Merge(preflight.Ownership(c, true))
	a.Merge(seen.failures)
	a.listNodes()
	if a.Installed {
		for _, h := range c.Nodes() {
			markExternal(c.Inventory, seen.hosts[h.Name].certificates)
			checkCertificates(&a.Report, seen.hosts[h.Name].certificates, a.Time)
			a.certificates = append(a.certificates, seen.hosts[h.Name].certificates...)
		}
		a.checkRuns()
		a.checkEtcd()
		a.checkControlPlane()
		a.checkBalancers()
		a.checkVIPs()
		a.checkKubelets()
		a.checkNodes()
		a.checkDNS()
		a.checkBackups()
		a.checkMaintenance()
	}
	a.Healthy = a.Installed && len(a.Problems) == 0
	return a.Status
}

func (a assessment) inMaintenance(name string) bool { return slices.Contains(a.seen.maintenance, name) }

// fault is a problem unless the host is in maintenance, where it may be off or half started.
func (a assessment) fault(name, message, fix string) {
	if !a.inMaintenance(name) {
		a.Problem(name, message, fix)
	}
}

// hostInMaintenance reports whether a node that is in maintenance passes a test.
func (a assessment) hostInMaintenance(is func(inventory.Node) bool) bool {
	return slices.ContainsFunc(a.cluster.Inventory.Nodes, func(node inventory.Node) bool {
		return a.inMaintenance(node.Name) && is(node)
	})
}

func (a assessment) checkMaintenance() {
	for _, node := range a.Nodes {
		if node.Maintenance {
			a.Warning(node.Name, "is in maintenance", "run `installer maintenance end NAME` when the work is done")
		}
	}
}

func (a assessment) listNodes() {
	listed := map[string]bool{}
	for _, node := range a.cluster.Inventory.Nodes {
		listed[node.Name] = true
		a.Nodes = append(a.Nodes, a.describe(node, true))
	}
	if live := a.seen.live; live != nil {
		for _, name := range slices.Sorted(maps.Keys(live.Nodes)) {
			if !listed[name] {
				a.Nodes = append(a.Nodes, a.describe(cluster.Describe(live.Nodes[name]), false))
			}
		}
	}
}

func (a assessment) describe(node inventory.Node, listed bool) Node {
	h := a.cluster.Host(node.Name)
	row := Node{
		Name: node.Name, Pool: node.Pool, Listed: listed, Reachable: h != nil, Maintenance: a.inMaintenance(node.Name),
	}
	if node.InternalAddress.IsValid() {
		row.Address = node.InternalAddress.String()
	}
	for _, role := range node.Roles {
		row.Roles = append(row.Roles, string(role))
	}
	if node.InKubernetes() {
		row.setState(h, a.seen.live)
	}
	view, looked := a.seen.hosts[node.Name]
	if looked && h != nil && h.Facts.State.Member() && node.Is(inventory.ControlPlane) {
		row.ControlPlane = cmp.Or(errorText(view.controlPlane), healthy)
	}
	for _, certificate := range view.certificates {
		expires := certificate.Expires
		if !expires.IsZero() && (row.CertificatesExpire.IsZero() || expires.Before(row.CertificatesExpire)) {
			row.CertificatesExpire = expires
		}
	}
	return row
}

// setState is given no host if that does not answer, and no live cluster if the API is down.
func (row *Node) setState(h *host.Host, live *cluster.Live) {
	switch member := h != nil && h.Facts.State.Member(); {
	case live != nil && live.Nodes[row.Name] != nil:
		registered := live.Nodes[row.Name]
		row.State, row.Kubelet = NotReady, registered.Status.NodeInfo.KubeletVersion
		running, known := kubeletVersion(registered)
		row.Cordoned, row.Lagging = registered.Spec.Unschedulable, known && running.Compare(live.Version) < 0
		if h != nil && h.Facts.State.Fresh() { // reimaged
			row.State = NotJoined
		} else if kube.Ready(registered) {
			row.State = Ready
		}
	case live == nil && (member || h == nil):
		row.State = Unknown
	case member:
		row.State = Unregistered
	default:
		row.State = NotJoined
	}
}

// kubeletVersion also reads one of a minor that the catalog lacks, since the furthest behind matter most.
func kubeletVersion(node *corev1.Node) (catalog.Version, bool) {
	if running, known := cluster.KubeletVersion(node); known {
		return running, true
	}
	running, err := version.ParseGeneric(node.Status.NodeInfo.KubeletVersion)
	if err != nil {
		return catalog.Version{}, false
	}
	return catalog.Version{Minor: catalog.Minor(running.Minor()), Patch: int(running.Patch())}, true
}

func (a assessment) checkControlPlane() {
	for _, node := range a.Nodes {
		if node.ControlPlane != "" && node.ControlPlane != healthy {
			a.fault(node.Name, node.ControlPlane,
				"read its log with `crictl logs` on the host; `installer apply` repairs an edited manifest")
		}
	}
	if a.seen.live == nil {
		a.APIError = errorText(a.seen.apiErr)
		a.Problem("", "the API is down: "+a.APIError, "")
		return
	}
	running, inv := a.seen.live.Version, a.cluster.Inventory
	a.Kubernetes = running.String()
	asksOther := inv.Version != running && (!inv.BareMinor || inv.Version.Minor != running.Minor)
	if asksOther && inv.NamesVersion() && len(a.seen.journal.Hops) == 0 {
		fix := "run `installer upgrade`, or correct the inventory"
		if inv.Version.Compare(running) < 0 {
			fix = "the file is behind the cluster: set services.kubeadm.kubernetesVersion to " + running.String()
		}
		a.Warning("", fmt.Sprintf("the cluster runs %s and the inventory says %s", running, inv.Version), fix)
	}
}

func (a assessment) checkNodes() {
	live := a.seen.live
	if live != nil {
		a.Merge(preflight.Identities(a.cluster, live))
	}
	for _, node := range a.Nodes {
		if err := a.seen.hosts[node.Name].endpoint; err != nil {
			a.fault(node.Name, "cannot reach the API at "+live.Cluster.Endpoint()+": "+err.Error(),
				"check the balancer at that address")
		}
		if !node.Listed {
			a.Warning(node.Name, "is in the cluster but not in the inventory", "list it, or run `installer remove-node NAME`")
		}
		switch h := a.cluster.Host(node.Name); {
		case node.State == NotReady:
			a.fault(node.Name, "is not Ready", "read `journalctl -u kubelet` on the host, and check its pod network")
		case node.State == NotJoined && h != nil && h.Facts.State.Joining == "":
			a.Problem(node.Name, "is in the inventory but not in the cluster", runApply+", or take it out of the inventory")
		case node.Cordoned && !node.Maintenance && !kube.CordonedByUs(live.Nodes[node.Name]):
			a.Warning(node.Name, "is cordoned", "")
		}
		if node.Kubelet != "" {
			a.checkVersion(node)
		}
	}
}

// checkVersion takes a lag within Kubernetes's skew for information, since a partial upgrade leaves one on purpose.
func (a assessment) checkVersion(node Node) {
	wanted := a.seen.live.Version
	running, known := kubeletVersion(a.seen.live.Nodes[node.Name])
	if !known || running == wanted || a.upgradeBlocks() {
		return
	}
	lag := fmt.Sprintf("runs kubelet %s in a cluster at %s", running, wanted)
	switch {
	case !node.Listed:
		a.Warning(node.Name, lag, "list it, and run `installer upgrade`")
	case running.Minor < wanted.Minor-catalog.MaxKubeletLag:
		a.Problem(node.Name,
			fmt.Sprintf("%s, and Kubernetes supports no kubelet over %d minors behind", lag, catalog.MaxKubeletLag),
			"run `installer upgrade --to "+wanted.String()+"`")
	case node.Lagging:
		a.Warning(node.Name, lag, a.upgradeRun().fix)
	case running.Minor > wanted.Minor:
		a.Problem(node.Name, lag+", and Kubernetes supports no kubelet of a later minor than the API servers'",
			"remove the node with `installer remove-node`, and add it again")
	default:
		a.Warning(node.Name, lag, "")
	}
}

func (a assessment) checkKubelets() {
	for _, h := range cluster.Members(a.cluster.Nodes()) {
		// A kubelet asks for its next serving certificate with at least a tenth of the old one's life left.
		var pending []kube.ServingRequest
		if a.cluster.AsksForCertificate(h.Node, a.seen.live) {
			pending = a.seen.requests[h.Name]
		}
		due, objections := a.cluster.SortServingRequests(h.Node, pending)
		if len(due) > 0 {
			a.Problem(h.Name, "its kubelet waits for a serving certificate, without which logs and exec fail", runApply)
		}
		for _, objection := range objections {
			a.Problem(h.Name, objection.Error(),
				"deny it with `kubectl certificate deny`, or approve it yourself if it is right")
		}
		if fault := a.seen.hosts[h.Name].kubelet; fault != nil {
			a.fault(h.Name, fault.Error(), "read `journalctl -u kubelet` on the host")
		}
	}
}

func (a assessment) checkDNS() {
	if a.seen.dnsDown {
		a.Problem("", "no pod of cluster DNS is ready",
			"read `kubectl -n kube-system describe pods -l k8s-app=kube-dns`; "+
				"if their containers are ready, restart their kubelets")
	}
}
