package enrichment

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"installer/internal/diag"
	"installer/internal/doc"
	"installer/internal/inventory"
	"installer/internal/kubeadmconfig"
)

// checker looks for the problems that span several values. It runs on a file that the schema may have refused, so that
// everything is reported at once.
type checker struct {
	*enricher
	cluster *inventory.Cluster
	named   map[string]inventory.Node
	// validNodes says that the nodes passed the schema, so that a missing name or role is really missing.
	validNodes bool
	// pool names the pool whose view of the inventory is being checked, if any.
	pool string
}

func (e *enricher) check(cluster *inventory.Cluster) {
	c := checker{enricher: e, cluster: cluster, named: map[string]inventory.Node{}}
	c.validNodes = len(cluster.Nodes) > 0 && !e.invalid[e.root.Get("nodes")]
	for _, node := range cluster.Nodes {
		c.named[node.Name] = node
	}
	c.checkAddresses()
	c.checkNodes()
	c.dropOtherHosts()
	c.checkVIPs()
	c.checkSubnets()
	c.checkEndpoint()
	c.checkPorts()
	c.checkSelectors()
	c.checkRegistry()
	c.checkHostServices()
	c.checkKubelets()
	c.checkRollout()
	c.checkBackups()
	c.checkValues()
	c.checkPublicAddress()
	c.checkThirdparties()
	c.checkSkippedPhases()
	c.checkPatches()
	c.checkResolver()
	c.checkTime()
	c.checkHostSettings()
	c.checkIngress()
	c.checkOwnConfigs()
	c.checkProxy()
	c.readTrustedCAs()
	c.checkFiles()
	c.checkExternalEtcd()
	c.checkAuditPolicy()
	c.checkPolicyFlags()
	c.checkFlagRules()
	c.checkFlagPaths()
	c.checkAccounts()
	c.checkCoreDNS()
	c.checkPlugins()
	c.checkPools()
	c.checkNamespaces()
	c.checkLocalFiles()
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
		where += " on " + first.At.SeenFrom(cmp.Or(n.At, n.Parent.At))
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
	for i, node := range c.cluster.Nodes {
		n := c.nodes()[i]
		names.add(node.Name, n.Get("name"))
		if !c.invalid[n.Get("internal_address")] {
			address := n.Get("connect_to")
			if !address.Typed() {
				address = cmp.Or(n.Get("address"), address)
			}
			logins.add([3]any{strings.ToLower(node.ConnectTo), node.ConnectionPort, node.Gateway}, address)
		}
		if node.Gateway != "" && gateways.seen[node.Gateway] == nil && !c.invalid[c.root.Get("gateway_nodes")] {
			c.refuse(n.Get("gateway"), "gateway_nodes has no gateway named %q%s",
				node.Gateway, diag.Suggest(node.Gateway, gatewayNames))
		}
		if node.ControlEndpoint && !c.hasRole(n, inventory.ControlPlane, inventory.Balancer) && c.validNodes {
			c.refuse(n.Get("control_endpoint"), "only a balancer or a control plane can be the cluster's endpoint")
		}
		if !node.InKubernetes() && c.validNodes && len(node.Labels)+len(node.Taints)+len(node.Annotations) > 0 {
			for _, key := range metadataKeys() {
				c.refuse(n.Get(key), "a node that is only a balancer is not in Kubernetes, so it cannot have %s", key)
			}
		}
		c.checkMetadata(n)
	}
	if len(c.withRole(inventory.ControlPlane)) == 0 && c.validNodes {
		c.refuse(c.root.Get("nodes"), "no node has the role control-plane")
	}
}

// checkMetadata checks the labels, taints and annotations of a node or a pool.
func (c checker) checkMetadata(n *doc.Node) {
	c.checkLabels(n.Get("labels"))
	for _, taint := range n.Get("taints").List() {
		c.checkTaint(taint)
	}
	size := 0
	for key, value := range n.Get("annotations").Fields() {
		size += len(key) + len(value.Text)
		if key = strings.ToLower(key); len(validation.IsQualifiedName(key)) > 0 {
			c.refuseKey(value, "an annotation's key is an optional DNS prefix and a slash, then %s", labelSyntax)
		} else if strings.HasPrefix(key, "installer/") {
			c.refuseKey(value, "the installer keeps its own records under installer/; choose another prefix")
		}
	}
	if size > maxAnnotations {
		c.refuse(n.Get("annotations"), "Kubernetes allows a Node %d KiB of annotations, and these take %d bytes",
			maxAnnotations>>10, size)
	}
}

const maxAnnotations = 256 << 10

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

// removableNode returns the node that a value names. As in KubeMarine, one that has been removed gets only a warning.
// Its name stays in the selector, since one with no names would pick every node.
func (c checker) removableNode(name *doc.Node) (inventory.Node, bool) {
	node, known := c.named[name.String()]
	if !known && c.validNodes && name != nil {
		c.warn(name, "no node is named %.80q, so the name picks none%s", name.Shown(), c.suggestNode(name.Text))
	}
	return node, known && c.validNodes
}

func (c checker) suggestNode(name string) string {
	var names []string
	for _, node := range c.cluster.Nodes[:min(len(c.cluster.Nodes), 200)] {
		names = append(names, node.Name)
	}
	return diag.Suggest(name, names)
}

func (c checker) checkRemovableNames(from *doc.Node, paths ...string) {
	for _, name := range from.Select(paths...) {
		c.removableNode(name)
	}
}

func (c checker) checkNodeNames(from *doc.Node, paths ...string) {
	for _, name := range from.Select(paths...) {
		if _, known := c.named[name.String()]; !known && c.validNodes && name != nil {
			c.refuse(name, "no node is named %.80q%s", name.Text, c.suggestNode(name.Text))
		}
	}
}

func (c checker) checkSelectors() {
	c.checkNodeNames(c.service(), "thirdparties.*.nodes[]")
	patches := c.service("kubeadm_patches")
	for _, target := range patches.Keys() {
		runsOn := func(node inventory.Node) bool {
			return node.Is(inventory.ControlPlane) || target == "kubelet" && node.InKubernetes()
		}
		for _, name := range patches.Select(target + "[].nodes[]") {
			if node, known := c.removableNode(name); known && !runsOn(node) {
				c.refuse(name, "%s does not run on %s", target, node.Name)
			}
		}
		for _, group := range patches.Select(target + "[].groups[]") {
			if c.pools[group.Text] != nil {
				c.pool = group.Text
				if !slices.ContainsFunc(c.members(), runsOn) {
					c.warn(group, "no node of the pool %s runs %s", group.Text, target)
				}
			} else if !runsOn(inventory.Node{Roles: []inventory.Role{inventory.Role(group.Text)}}) {
				c.warn(group, "the role %s does not run %s, so this reaches only nodes that have another role too",
					group.Text, target)
			}
		}
	}
}

// checkValues holds the checks of single values that a pattern cannot express.
func (c checker) checkValues() {
	for key, timeout := range c.service("loadbalancer", "haproxy", "defaults").Fields() {
		milliseconds, err := strconv.ParseUint(timeout.Text, 10, 64)
		if strings.HasPrefix(key, "timeout_") && err == nil && milliseconds > 0 && milliseconds < 1000 {
			c.warn(timeout, "haproxy reads a number with no unit as milliseconds; for seconds, write %ss", timeout.Text)
		}
	}
	for destination, file := range c.service("thirdparties").Fields() {
		if parts := strings.Split(destination, "/"); slices.Contains(parts, ".") || slices.Contains(parts, "..") {
			c.refuseKey(file, "write the path without . and ..")
		}
	}
	for _, target := range kubeadmconfig.Components() {
		volumes := c.unique("volume")
		for _, name := range c.service("kubeadm", target.Key).Select("extraVolumes[].name") {
			volumes.add(name.String(), name)
		}
	}
}
