package importer

import (
	"cmp"
	"context"
	_ "embed"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"installer/internal/cluster"
	"installer/internal/component/controlplane"
	"installer/internal/component/kubelet"
	"installer/internal/diag"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kubeadmconfig"
	"installer/internal/layout"
	"installer/internal/overlay"
	"installer/internal/remote"
)

//go:embed read_host.sh
var readHostScript string

// machine is a host as it was found.
type machine struct {
	inventory.Node
	// object is nil for a balancer that is no more than that.
	object *corev1.Node
	// silence is why nothing below was read.
	silence      error
	facts        host.Facts
	kubeletFlags overlay.Document
	// texts is what read_host.sh prints.
	texts map[string]string
	// manifests are a control plane's, and plain those that its kubeadm writes when it is given no flags.
	manifests, plain map[string]controlplane.Manifest
}

// survey is all that was read of a cluster that keeps no inventory.
type survey struct {
	*draft
	logins   *Logins
	live     *cluster.Live
	machines []*machine
	// first is the one that the user has named.
	first    *machine
	endpoint endpointAddress
	vips     []*vip
	// ours is the inventory that names only the cluster's shape, and so has all of our defaults.
	ours *inventory.Cluster
}

func newSurvey(logins *Logins, live *cluster.Live) *survey {
	return &survey{logins: logins, live: live, draft: newDraft(literal(map[string]any{}),
		"Imported from a running cluster. What this file does not mention stays as it runs. "+
			"Read `installer plan` before the first `installer apply`.")}
}

func (s source) survey(ctx context.Context, connect Connect) (*survey, error) {
	seen := newSurvey(s.logins, s.live)
	if err := seen.listNodes(s.first); err != nil {
		return nil, err
	}
	if err := seen.visit(ctx, connect, seen.machines); err != nil {
		return nil, err
	}
	// A name or an outside address was only a guess from how the first was reached.
	var again []*machine
	for _, m := range seen.machines {
		if _, listed := s.logins.listed[m.ConnectTo]; m.silence != nil && !listed && m != seen.first &&
			m.ConnectTo != m.InternalAddress.String() {
			m.ConnectTo, again = m.InternalAddress.String(), append(again, m)
		}
	}
	if err := seen.visit(ctx, connect, again); err != nil {
		return nil, err
	}
	if err := seen.locateEndpoint(ctx, s.first); err != nil {
		return nil, err
	}
	return seen, seen.findBalancers(ctx, tolerant(connect))
}

// listNodes makes a machine of each Node that we can manage, control planes first.
func (s *survey) listNodes(first *host.Host) error {
	var way corev1.NodeAddressType
	for _, name := range slices.Sorted(maps.Keys(s.live.Nodes)) {
		object := s.live.Nodes[name]
		m := &machine{Node: cluster.Describe(object), object: object}
		if _, holds := first.Facts.Lookup(m.InternalAddress); holds && m.Is(inventory.ControlPlane) {
			s.first = m
			if way = wayTo(object, first.ConnectTo); first.ConnectTo == name {
				way = corev1.NodeHostName
			}
		}
		m.InternalAddress = cmp.Or(m.InternalAddress, s.logins.listed[name].InternalAddress)
		switch obstacle := obstacleOf(m); {
		case obstacle == "":
			s.machines = append(s.machines, m)
		case m.Is(inventory.ControlPlane):
			return diag.Refuse("the control plane %s %s", name, obstacle)
		default:
			s.leftAlone.on(name, "not listed, since it %s", obstacle)
		}
	}
	if s.first == nil {
		return diag.Refuse("no Node with the label node-role.kubernetes.io/control-plane has an address of %s", first.Name)
	}
	for _, m := range s.machines {
		internal := m.InternalAddress.String()
		login := s.logins.node(m.Name, cmp.Or(addressOf(m.object, way), internal), internal)
		if m == s.first {
			login = first.Node
		}
		m.Login, m.ConnectTo, m.Gateway = login.Login, login.ConnectTo, login.Gateway
	}
	slices.SortStableFunc(s.machines, func(a, b *machine) int { return cmp.Compare(a.Roles[0], b.Roles[0]) })
	return nil
}

func obstacleOf(m *machine) string {
	info := m.object.Status.NodeInfo
	switch runtime, _, _ := strings.Cut(info.ContainerRuntimeVersion, "://"); {
	case cmp.Or(info.OperatingSystem, "linux") != "linux":
		return "runs " + info.OperatingSystem + ", and the installer manages only Linux"
	case cmp.Or(runtime, "containerd") != "containerd":
		return "runs " + runtime + ", and the installer manages only containerd"
	case !m.InternalAddress.IsValid():
		return "reports no internal address"
	}
	return ""
}

// wayTo returns the type of one of a Node's addresses.
func wayTo(node *corev1.Node, address string) corev1.NodeAddressType {
	for _, candidate := range node.Status.Addresses {
		if candidate.Address == address {
			return candidate.Type
		}
	}
	return ""
}

func addressOf(node *corev1.Node, way corev1.NodeAddressType) string {
	for _, candidate := range node.Status.Addresses {
		if candidate.Type == way {
			return candidate.Address
		}
	}
	return ""
}

// visit reads the machines, all at once. One that fails is silent.
func (s *survey) visit(ctx context.Context, connect Connect, machines []*machine) error {
	nodes, named := make([]inventory.Node, len(machines)), map[string]*machine{}
	for i, m := range machines {
		nodes[i], named[m.Name] = m.Node, m
	}
	c, err := open(ctx, connect, nodes)
	if err != nil {
		return err
	}
	defer c.Close()
	for _, absent := range c.Absent {
		named[absent.Name].silence = absent.Err
	}
	return cluster.Each(ctx, c.Hosts, func(h *host.Host) error {
		m := named[h.Name]
		m.silence = m.read(ctx, h, s.live.Cluster)
		return nil
	})
}

func (m *machine) read(ctx context.Context, h *host.Host, config kubeadmconfig.Cluster) error {
	kubeletConfig, flags := kubelet.Sources(h)
	program := h.Program("containerd")
	script := remote.Script("read host", readHostScript, kubeletConfig, program.Executable, program.Config)
	output, err := h.Query(ctx, script)
	if err != nil {
		return err
	}
	m.facts, m.kubeletFlags, m.texts = h.Facts, flags, map[string]string{}
	for parts := strings.Split(output, "\x00"); len(parts) > 1; parts = parts[2:] {
		m.texts[parts[0]] = cmp.Or(m.texts[parts[0]], parts[1])
	}
	if !m.Is(inventory.ControlPlane) {
		return nil
	}
	if m.manifests, err = controlplane.Live(ctx, h); err != nil {
		return err
	}
	// Without them, describe goes by the stored configuration, and says so.
	plain := controlplane.Source{Kubeadm: h.Path(layout.Kubeadm), Config: withoutExtras(config)}
	m.plain, _ = controlplane.Render(ctx, h, plain)
	return nil
}

// with returns the machines that have a role and were read.
func (s *survey) with(role inventory.Role) []*machine {
	return slices.DeleteFunc(slices.Clone(s.machines), func(m *machine) bool { return !m.Is(role) || m.silence != nil })
}

// nodes returns the machines that run a kubelet.
func (s *survey) nodes() []*machine {
	return slices.DeleteFunc(slices.Clone(s.machines), func(m *machine) bool { return m.object == nil })
}
