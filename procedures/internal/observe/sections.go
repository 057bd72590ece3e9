package observe

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"installer/internal/cluster"
	"installer/internal/component/balancer"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/layout"
	"installer/internal/remote"
)

// A value whose template fails has not left the inventory, so in a restore a host that is set up keeps all that
// follows from the value's section. A rebuilt host has nothing to keep, and is built from the rest.

// Sections names, between spaces, the parts of the inventory that something on a host follows from.
type Sections string

// What follows from which sections.
const (
	Associations Sections = " services.packages.associations"
	subnets      Sections = " services.kubeadm.networking"
	ingress      Sections = " plugins.nginx-ingress-controller plugins.envoy-gateway"

	ResolverSections Sections = "services.resolv.conf"
	NameSections     Sections = "services.etc_hosts control_plain vrrp_ips"
	SwapSections     Sections = "services.kubeadm_kubelet.failSwapOn services.kubeadm_patches.kubelet"
	KubeletSections  Sections = "services.kubeadm_kubelet services.kubeadm_patches.kubelet"
	DownloadSections Sections = "services.thirdparties downloads registry"
	BackupSections   Sections = "backups proxy"
	PatchSections    Sections = "services.kubeadm_patches services.kubeadm.apiServer services.kubeadm.etcd " +
		"services.kubeadm.controllerManager services.kubeadm.scheduler services.metrics"

	AuditSections    = "services.audit.rules" + Associations
	ModuleSections   = "services.modprobe services.kubeadm_kube-proxy.mode" + subnets
	SysctlSections   = "services.sysctl patches services.kubeadm_kubelet.protectKernelDefaults" + subnets
	HAProxySections  = "services.loadbalancer services.metrics vrrp_ips" + Associations + ingress
	VRRPSections     = "services.loadbalancer.keepalived vrrp_ips" + Associations
	SecuritySections = "services.ntp services.kernel_security services.loadbalancer.ingress services.metrics " +
		"services.kubeadm.apiServer.extraArgs.service-node-port-range" + subnets + ingress
	RuntimeSections = "services.cri registry proxy trusted_cas services.kubeadm.imageRepository " +
		"services.kubeadm_kubelet.cgroupDriver" + Associations + subnets
)

// A host that an interrupted restore has only claimed has none of these paths.
const printSetUp = `
for path; do [ ! -e "$path" ] || echo used; done
` + layout.Kubelet + ` --version 2>/dev/null || true`

// findSetUp tells the hosts that have something to keep from the rebuilt ones.
func (s *Snapshot) findSetUp(ctx context.Context) error {
	own := s.Inventory.Services.LoadBalancer
	if len(s.Inventory.LeftOut) == 0 && own.HAProxy.ConfigFile+own.Keepalived.ConfigFile == "" {
		return nil
	}
	found, err := cluster.Gather(ctx, s.Hosts, func(ctx context.Context, h *host.Host) (string, error) {
		traces := []string{"/var/log/pods", layout.SetAside}
		if !h.InKubernetes() {
			traces = []string{layout.Owned + "/" + h.Program("haproxy").Service}
		}
		return h.Query(ctx, remote.Script("set-up", printSetUp, traces...))
	})
	s.setUp = map[string]string{}
	for _, h := range s.Hosts {
		state, said := h.Facts.State, found[h.Name]
		used := state.Cluster != "" && strings.HasPrefix(said, "used\n")
		if used || state.KubeletConf || state.CA != "" || !h.InKubernetes() && balancer.Runs(h) {
			_, version, _ := strings.Cut(said, "Kubernetes ")
			s.setUp[h.Name] = strings.TrimSpace(version)
		}
	}
	return err
}

// IsSetUp reports whether a restore finds a host prepared to the end, even if it has lost its place in the cluster.
func (s *Snapshot) IsSetUp(h *host.Host) bool {
	_, found := s.setUp[h.Name]
	return found
}

// Keeps reports whether a restore must not touch what a host has from the sections.
func (s *Snapshot) Keeps(h *host.Host, from Sections) bool {
	return s.IsSetUp(h) && s.Inventory.Lacks(strings.Fields(string(from))...)
}

// KeepsOurs is Keeps for files that kubeadm needs, and that only a host which we have set up has.
func (s *Snapshot) KeepsOurs(h *host.Host, from Sections) bool {
	return s.Keeps(h, from) && h.Facts.State.Cluster != ""
}

// KeepsPrograms holds where other programs would be an upgrade with no drain, due at the kubelet's next start.
// With the API down, that cannot be ruled out for a worker. A restore keeps only programs of the backup's version.
func (s *Snapshot) KeepsPrograms(h *host.Host) bool {
	return s.Lag(h) != "" || s.Live == nil && h.Facts.State.Member() && !h.Is(inventory.ControlPlane) ||
		s.Keeps(h, DownloadSections) && s.setUp[h.Name] == s.Inventory.Version.String()
}

// KeepsMetadata goes by the backup, since that has the Node, whatever became of the host.
func (s *Snapshot) KeepsMetadata(h *host.Host) bool {
	if s.Backup == nil || !slices.Contains(s.Backup.Nodes, h.Name) {
		return false
	}
	i := slices.IndexFunc(s.Inventory.Nodes, func(node inventory.Node) bool { return node.Name == h.Name })
	own := fmt.Sprintf("nodes[%d]", i)
	return s.Inventory.Lacks("node_defaults.labels", "node_defaults.annotations", "node_defaults.taints",
		own+".labels", own+".annotations", own+".taints")
}
