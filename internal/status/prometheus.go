package status

import (
	"io"
	"slices"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/common/expfmt"

	"installer/internal/inventory"
	"installer/internal/preflight"
)

// WritePrometheus prints the status in Prometheus's text format. Alerts depend on the names and labels, so they stay.
func (s *Status) WritePrometheus(w io.Writer) error {
	g := gauges{prometheus.NewRegistry(), s.Cluster}
	s.measureCluster(g)
	s.measureNodes(g)
	s.measureEtcd(g)
	s.measureBalancers(g)
	s.measureBackups(g)
	families, err := g.registry.Gather()
	if err != nil {
		return err
	}
	for _, family := range families {
		if _, err := expfmt.MetricFamilyToText(w, family); err != nil {
			return err
		}
	}
	return nil
}

// gauges are one cluster's metrics.
type gauges struct {
	registry *prometheus.Registry
	cluster  string
}

// add declares a gauge, and returns what sets its value for some values of the labels.
func (g gauges) add(name, help string, labels ...string) func(value float64, labels ...string) {
	vector := prometheus.NewGaugeVec(prometheus.GaugeOpts{
		Namespace: "installer", Name: name, Help: help, ConstLabels: prometheus.Labels{"cluster": g.cluster},
	}, labels)
	g.registry.MustRegister(vector)
	return func(value float64, labels ...string) {
		for i, label := range labels { // some come from files on the hosts, and the library panics at bad UTF-8
			labels[i] = strings.ToValidUTF8(label, "\ufffd")
		}
		vector.WithLabelValues(labels...).Set(value)
	}
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

func (s *Status) measureCluster(g gauges) {
	g.add("cluster_healthy", "Whether the cluster is installed and has no problem.")(oneIf(s.Healthy))
	g.add("cluster_problems", "The number of problems that status lists.")(float64(len(preflight.Group(s.Problems))))
	g.add("cluster_warnings", "The number of warnings that status lists.")(float64(len(preflight.Group(s.Warnings))))
	g.add("api_up", "Whether an API server answers.")(oneIf(s.Kubernetes != ""))
	if s.Kubernetes != "" {
		g.add("cluster_info", "The cluster's Kubernetes version.", "version")(1, s.Kubernetes)
	}
	unfinished := g.add("operation_unfinished", "Whether an operation is running, partial or interrupted.", "operation")
	for _, operation := range []string{
		opApply, opRenew, opRecover, opInstall, opPatchOS, opReboot, opRestore, opRotate, opUpgrade,
	} {
		unfinished(oneIf(s.operations[operation]), operation)
	}
	expires := g.add("certificate_expiry_timestamp_seconds", "When a certificate expires, in Unix time.",
		"node", "certificate")
	for _, certificate := range s.certificates {
		if !certificate.Expires.IsZero() {
			expires(float64(certificate.Expires.Unix()), certificate.Host, certificate.Name)
		}
	}
}

func (s *Status) measureNodes(g gauges) {
	info := g.add("node_info", "A node's roles, pool and kubelet version.", "node", "roles", "pool", "kubelet_version")
	reachable := g.add("node_reachable", "Whether a host of the inventory answers over SSH.", "node")
	maintenance := g.add("node_maintenance", "Whether a host is held out of service.", "node")
	ready := g.add("node_ready", "Whether a Kubernetes node is Ready.", "node")
	cordoned := g.add("node_cordoned", "Whether a Kubernetes node is cordoned.", "node")
	lagging := g.add("node_lagging", "Whether a kubelet is older than the cluster's version.", "node")
	controlPlane := g.add("control_plane_healthy", "Whether a control plane's static Pods are healthy.", "node")
	for _, n := range s.Nodes {
		info(1, n.Name, strings.Join(n.Roles, ","), n.Pool, n.Kubelet)
		maintenance(oneIf(n.Maintenance), n.Name)
		if n.Listed {
			reachable(oneIf(n.Reachable), n.Name)
		}
		if n.State != "" && n.State != Unknown {
			ready(oneIf(n.State == Ready), n.Name)
		}
		if n.Kubelet != "" {
			cordoned(oneIf(n.Cordoned), n.Name)
			lagging(oneIf(n.Lagging), n.Name)
		}
		if n.isListedAs(inventory.ControlPlane) {
			controlPlane(oneIf(n.ControlPlane == healthy), n.Name)
		}
	}
}

func (n Node) isListedAs(role inventory.Role) bool {
	return n.Listed && slices.Contains(n.Roles, string(role))
}

func (s *Status) measureEtcd(g gauges) {
	g.add("etcd_quorum", "Whether etcd is known to have a quorum.")(oneIf(s.quorum))
	info := g.add("etcd_member_info", "An etcd member's version.", "member", "version")
	up := g.add("etcd_member_healthy", "Whether an etcd member is healthy.", "member")
	leader := g.add("etcd_member_leader", "Whether an etcd member is the leader.", "member")
	size := g.add("etcd_member_db_size_bytes", "The size of an etcd member's database.", "member")
	inUse := g.add("etcd_member_db_in_use_bytes", "The part of the database that a defragmentation keeps.", "member")
	quota := g.add("etcd_member_quota_bytes", "The size at which an etcd member stops taking writes.", "member")
	alarm := g.add("etcd_member_alarm", "An alarm that an etcd member reports.", "member", "alarm")
	for _, m := range s.Etcd {
		if m.InUseBytes > 0 {
			inUse(float64(m.InUseBytes), m.Name)
		}
		if m.QuotaBytes > 0 {
			quota(float64(m.QuotaBytes), m.Name)
		}
		for _, name := range m.Alarms {
			alarm(1, m.Name, name)
		}
		up(oneIf(m.Healthy), m.Name)
		leader(oneIf(m.Leader), m.Name)
		if m.Version != "" {
			info(1, m.Name, m.Version)
			size(float64(m.DBBytes), m.Name)
		}
	}
}

func (s *Status) measureBalancers(g gauges) {
	running := g.add("balancer_up", "Whether a balancer answers and runs haproxy.", "balancer")
	up := g.add("balancer_backend_up", "Whether haproxy sends connections to an API server.", "balancer", "backend")
	disabled := g.add("balancer_backend_maintenance", "Whether an API server is disabled in haproxy.",
		"balancer", "backend")
	holders := g.add("vip_holders", "The number of balancers that hold a virtual address.", "address")
	for _, n := range s.Nodes {
		if n.isListedAs(inventory.Balancer) {
			runs := func(b Balancer) bool { return b.Name == n.Name && b.Running }
			running(oneIf(slices.ContainsFunc(s.Balancers, runs)), n.Name)
		}
	}
	for _, b := range s.Balancers {
		if b.NodeLocal {
			running(oneIf(b.Running), b.Name)
		}
		for _, backend := range b.Backends {
			up(oneIf(backend.State == "up"), b.Name, backend.Name)
			disabled(oneIf(backend.State == "maintenance"), b.Name, backend.Name)
		}
	}
	for _, vip := range s.VIPs {
		holders(float64(len(vip.Holders)), vip.Address)
	}
}
