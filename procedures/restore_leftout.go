package procedures

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"installer/internal/cluster"
	"installer/internal/component/balancer"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/jinja"
	"installer/internal/remote"
	"installer/internal/resource"
)

// A value whose template fails has not left the inventory, so a host that is set up keeps all that follows from its
// section. A rebuilt host has nothing to keep, and is built from the rest.

// sections names, between spaces, the parts of the inventory that something on a host follows from.
type sections string

const (
	associations sections = " services.packages.associations"
	subnets      sections = " services.kubeadm.networking"
	ingress      sections = " plugins.nginx-ingress-controller plugins.envoy-gateway"

	resolverSections sections = "services.resolv.conf"
	nameSections     sections = "services.etc_hosts control_plain vrrp_ips"
	swapSections     sections = "services.kubeadm_kubelet.failSwapOn services.kubeadm_patches.kubelet"
	kubeletSections  sections = "services.kubeadm_kubelet services.kubeadm_patches.kubelet"
	downloadSections sections = "services.thirdparties downloads registry"
	patchSections    sections = "services.kubeadm_patches services.kubeadm.apiServer services.kubeadm.etcd " +
		"services.kubeadm.controllerManager services.kubeadm.scheduler"

	moduleSections   = "services.modprobe services.kubeadm_kube-proxy.mode" + subnets
	sysctlSections   = "services.sysctl patches services.kubeadm_kubelet.protectKernelDefaults" + subnets
	haproxySections  = "services.loadbalancer vrrp_ips" + associations + ingress
	vrrpSections     = "services.loadbalancer.keepalived vrrp_ips" + associations
	securitySections = "services.ntp services.kernel_security services.loadbalancer.ingress " +
		"services.kubeadm.apiServer.extraArgs.service-node-port-range" + subnets + ingress
	runtimeSections = "services.cri registry proxy trusted_cas services.kubeadm.imageRepository " +
		"services.kubeadm_kubelet.cgroupDriver" + associations + subnets
)

// setUpHost is a host that has been prepared to the end, even if it has since lost its place in the cluster.
type setUpHost struct {
	kubelet string // its version
}

// A host that an interrupted restore has only claimed has none of these paths.
const printSetUp = `
for path; do [ ! -e "$path" ] || echo used; done
/usr/bin/kubelet --version 2>/dev/null || true`

// findSetUp tells the hosts that have something to keep from the rebuilt ones.
func (r *restoration) findSetUp(ctx context.Context) error {
	own := r.Inventory.Services.LoadBalancer
	if len(r.Inventory.LeftOut) == 0 && own.HAProxy.ConfigFile+own.Keepalived.ConfigFile == "" {
		return nil
	}
	found, err := cluster.Gather(ctx, r.Hosts, func(ctx context.Context, h *host.Host) (string, error) {
		traces := []string{"/var/log/pods", setAsideDir}
		if !h.InKubernetes() {
			traces = []string{remote.StateDir + "/owned/" + h.Program("haproxy").Service}
		}
		return h.Query(ctx, remote.Script("set-up", printSetUp, traces...))
	})
	r.setUp = map[string]setUpHost{}
	for _, h := range r.Hosts {
		state, said := h.Facts.State, found[h.Name]
		used := state.Cluster != "" && strings.HasPrefix(said, "used\n")
		if used || state.KubeletConf || state.CA != "" || !h.InKubernetes() && balancer.Runs(h) {
			_, version, _ := strings.Cut(said, "Kubernetes ")
			r.setUp[h.Name] = setUpHost{kubelet: strings.TrimSpace(version)}
		}
	}
	return err
}

func (r *restoration) isSetUp(h *host.Host) bool {
	_, found := r.setUp[h.Name]
	return found
}

// leaves reports whether a restore must not touch what a host has from the sections.
func (p *convergence) leaves(h *host.Host, from sections) bool {
	return p.restoring != nil && p.restoring.isSetUp(h) && p.Inventory.Lacks(strings.Fields(string(from))...)
}

// leavesOurs is leaves for files that kubeadm needs, and that only a host which we have set up has.
func (p *convergence) leavesOurs(h *host.Host, from sections) bool {
	return p.leaves(h, from) && h.Facts.State.Cluster != ""
}

// leavesPrograms is false for programs of another version than the backup's, on which its cluster could not run.
func (p *convergence) leavesPrograms(h *host.Host) bool {
	return p.leaves(h, downloadSections) && p.restoring.setUp[h.Name].kubelet == p.Inventory.Version.String()
}

func (p *convergence) unlessLeft(h *host.Host, from sections, action engine.Action) engine.Action {
	return resource.If(!p.leaves(h, from), action)
}

// leaveSteps empties the steps that follow from a section which lacks a value. They keep their places in the order.
func (r *restoration) leaveSteps() {
	follows := map[string]sections{
		"outside access": "trusted_cas", "packages": "services.packages", "own files": "files",
		"policies": "services.audit.rules" + associations, "time and security": securitySections,
		"containerd": runtimeSections,
	}
	for _, step := range r.Steps {
		switch h := r.Host(step.Host); {
		case h == nil:
		case r.leaves(h, follows[step.Name]):
			step.Action = engine.Sequence{}
		case step.Name == "labels and taints" && r.leavesMetadata(h):
			step.Action = r.Uncordoned(h)
		}
	}
}

// leavesMetadata goes by the backup, since that has the Node, whatever became of the host.
func (r *restoration) leavesMetadata(h *host.Host) bool {
	i := slices.IndexFunc(r.Inventory.Nodes, func(node inventory.Node) bool { return node.Name == h.Name })
	own := fmt.Sprintf("nodes[%d]", i)
	return slices.Contains(r.archive.Nodes, h.Name) &&
		r.Inventory.Lacks("node_defaults.labels", "node_defaults.taints", own+".labels", own+".taints")
}

// balancerServices returns a balancer's haproxy and keepalived.
func (r *restoration) balancerServices(h *host.Host, haproxy func(*inventory.Cluster) engine.Action) engine.Sequence {
	keepalived := func(inv *inventory.Cluster) engine.Action { return balancer.Keepalived(h, inv) }
	// A rebuilt keepalived whose settings differ from its peers' would take the address while one of them holds it.
	peers := r.With(inventory.Balancer)
	leftOnAny := slices.ContainsFunc(peers, func(peer *host.Host) bool { return r.leaves(peer, vrrpSections) })
	return engine.Sequence{
		r.unlessLeft(h, haproxySections, r.despiteConfigFile(r.isSetUp(h), haproxy)),
		resource.If(!leftOnAny, r.despiteConfigFile(slices.ContainsFunc(peers, r.isSetUp), keepalived)),
	}
}

// despiteConfigFile goes on if the template in a balancer's config_file fails: with what the host has, or with ours.
func (r *restoration) despiteConfigFile(keep bool, service func(*inventory.Cluster) engine.Action) engine.Action {
	action, plain := service(r.Inventory), *r.Inventory
	own := &plain.Services.LoadBalancer
	if own.HAProxy.ConfigFile+own.Keepalived.ConfigFile == "" {
		return action
	}
	own.HAProxy.ConfigFile, own.Keepalived.ConfigFile = "", ""
	return resource.Later(func(ctx context.Context) (engine.Action, error) {
		_, err := action.Check(ctx)
		if _, failed := errors.AsType[jinja.Error](err); !failed {
			return action, nil
		}
		engine.Warn(ctx, "%s; this run goes on without it; correct the template, then run `installer apply`", err)
		return resource.If(!keep, service(&plain)), nil
	})
}
