package enrichment

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"installer/internal/diag"
	"installer/internal/doc"
	"installer/internal/inventory"
)

// checker looks for the problems that span several values. It runs on a file that the schema may have refused, so that
// everything is reported at once.
type checker struct {
	*enricher
	cluster *inventory.Cluster
	named   map[string]inventory.Node
	// soundNodes says that the schema found nothing wrong with the nodes, so that a missing name or role is really missing.
	soundNodes bool
}

func (e *enricher) check(cluster *inventory.Cluster) {
	c := checker{enricher: e, cluster: cluster, named: map[string]inventory.Node{}, soundNodes: len(cluster.Nodes) > 0 && !e.flawed[e.root.Get("nodes")]}
	for _, node := range cluster.Nodes {
		c.named[node.Name] = node
	}
	c.checkAddresses()
	c.checkNodes()
	c.checkVIPs()
	c.checkSubnets()
	c.checkEndpoint()
	c.checkPorts()
	c.checkSelectors()
	c.checkRegistry()
	c.checkContainerd()
	c.checkValues()
	c.checkPublicAddress()
	c.checkSysctls()
	c.checkModules()
	c.checkThirdparties()
	c.checkSkippedPhases()
	c.checkKubeletAddress()
	c.checkHosts()
	c.checkEgress()
	c.checkExtras()
	c.checkPolicy()
	c.checkPlugins()
}

// unique refuses a value whose identity has been seen before.
type unique struct {
	*reporter
	what string
	seen map[any]*doc.Node
}

func (c checker) unique(what string) unique { return unique{&c.reporter, what, map[any]*doc.Node{}} }

func (u unique) add(identity any, n *doc.Node) {
	if n == nil || u.refused[n] {
		return
	}
	first := u.seen[identity]
	if first == nil {
		u.seen[identity] = n
		return
	}
	where := first.Path()
	if first.Typed() {
		where += fmt.Sprintf(" on line %d", first.At.Line)
	}
	if !n.Typed() {
		u.refuse(n, "the default %s %s is already used by %s; set %s here", u.what, n.Text, where, n.Key)
	}
	u.refuse(n, "duplicate %s %s, already used by %s", u.what, n.Text, where)
}

func (c checker) checkNodes() {
	names, logins, gateways := c.unique("name"), c.unique("SSH address"), c.unique("gateway")
	var gatewayNames []string
	for i, gateway := range c.cluster.Gateways {
		gateways.add(gateway.Name, c.root.Get("gateway_nodes").Item(i).Get("name"))
		gatewayNames = append(gatewayNames, gateway.Name)
	}
	controlPlanes := 0
	for i, node := range c.cluster.Nodes {
		n := c.nodes()[i]
		names.add(node.Name, n.Get("name"))
		if !c.flawed[n.Get("internal_address")] {
			typed := n.Get("connect_to")
			if !typed.Typed() && n.Get("address") != nil {
				typed = n.Get("address")
			}
			logins.add([3]any{strings.ToLower(node.ConnectTo), node.ConnectionPort, node.Gateway}, typed)
		}
		if node.Gateway != "" && gateways.seen[node.Gateway] == nil && !c.flawed[c.root.Get("gateway_nodes")] {
			c.refuse(n.Get("gateway"), "gateway_nodes has no gateway named %q%s", node.Gateway, diag.Suggest(node.Gateway, gatewayNames))
		}
		if node.Is(inventory.ControlPlane) {
			controlPlanes++
		} else if node.ControlEndpoint && !node.Is(inventory.Balancer) && c.soundNodes {
			c.refuse(n.Get("control_endpoint"), "only a balancer or a control plane can be the cluster's endpoint")
		}
		if !node.InKubernetes() && c.soundNodes && len(node.Labels)+len(node.Taints) > 0 {
			for _, key := range []string{"labels", "taints"} {
				c.refuse(n.Get(key), "a node that is only a balancer is not in Kubernetes, so it cannot have %s", key)
			}
		}
		c.checkLabels(n.Get("labels"))
		for _, taint := range n.Get("taints").List() {
			c.checkTaint(taint)
		}
	}
	if controlPlanes == 0 && c.soundNodes {
		c.refuse(c.root.Get("nodes"), "no node has the role control-plane")
	}
}

const labelSyntax = "at most 63 letters, digits, dashes, dots and underscores, with a letter or digit at each end"

func (c checker) checkLabels(labels *doc.Node) {
	for key, value := range labels.Fields() {
		if !value.Typed() {
			continue
		}
		if len(validation.IsQualifiedName(key)) > 0 {
			c.refuseKey(value, "a label's key is an optional DNS prefix and a slash, then %s", labelSyntax)
		}
		if len(validation.IsValidLabelValue(value.Text)) > 0 {
			c.refuse(value, "a label's value is %s; found %.80q", labelSyntax, value.Shown())
		}
	}
}

func (c checker) checkTaint(taint *doc.Node) {
	text, removes := strings.CutSuffix(taint.Text, "-")
	pair, effect, hasEffect := strings.Cut(text, ":")
	key, value, _ := strings.Cut(pair, "=")
	switch {
	case len(validation.IsQualifiedName(key))+len(validation.IsValidLabelValue(value)) > 0, !hasEffect && !removes:
		c.refuse(taint, "expected a taint such as key=value:NoSchedule, found %.80q", taint.Shown())
	case hasEffect && effect != "NoSchedule" && effect != "PreferNoSchedule" && effect != "NoExecute":
		c.refuse(taint, "unknown effect %.80q; choose from NoSchedule, PreferNoSchedule, NoExecute", effect)
	}
}

// node returns the node that a value names, and refuses a name that no node has.
func (c checker) node(name *doc.Node) (inventory.Node, bool) {
	node, known := c.named[name.String()]
	if !known && c.soundNodes && name != nil {
		var names []string
		for _, node := range c.cluster.Nodes[:min(len(c.cluster.Nodes), 200)] {
			names = append(names, node.Name)
		}
		c.refuse(name, "no node is named %.80q%s", name.Text, diag.Suggest(name.Text, names))
	}
	return node, known && c.soundNodes
}

func (c checker) checkSelectors() {
	var entries []*doc.Node
	for _, section := range []string{"thirdparties", "sysctl"} {
		for _, entry := range c.service(section).Fields() {
			entries = append(entries, entry)
		}
	}
	for _, modules := range c.service("modprobe").Fields() {
		entries = append(entries, modules.List()...)
	}
	for _, entry := range entries {
		for _, name := range entry.Get("nodes").List() {
			c.node(name)
		}
	}
	for target, patches := range c.service("kubeadm_patches").Fields() {
		runsOn := func(node inventory.Node) bool {
			return node.Is(inventory.ControlPlane) || target == "kubelet" && node.InKubernetes()
		}
		for _, patch := range patches.List() {
			for _, name := range patch.Get("nodes").List() {
				if node, known := c.node(name); known && !runsOn(node) {
					c.refuse(name, "%s does not run on %s", target, node.Name)
				}
			}
			for _, group := range patch.Get("groups").List() {
				if !runsOn(inventory.Node{Roles: []inventory.Role{inventory.Role(group.Text)}}) {
					c.warn(group, "the role %s does not run %s, so this reaches only nodes that have another role too", group.Text, target)
				}
			}
		}
	}
}
