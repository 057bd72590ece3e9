package cluster

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"installer/internal/catalog"
	"installer/internal/component/settings"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/layout"
	"installer/internal/remote"
	"installer/internal/resource"
)

// StateFormat is the version of the records in layout.State.
const StateFormat = "1"

// Claim records on a host which cluster it is for. That it is inherited goes first, since nothing else tells it later.
func (c *Cluster) Claim(h *host.Host) engine.Action {
	files := []resource.File{
		{Path: layout.State + "/inherited", Content: h.Facts.InheritedAs() + "\n"},
		{Path: layout.State + "/format", Content: StateFormat + "\n"},
		{Path: layout.State + "/cluster", Content: c.Inventory.Name + "\n"},
	}
	if !h.Facts.State.Inherited {
		files = files[1:]
	}
	return resource.Quietly(resource.NewFiles(h, "", files...))
}

// Live is what the API says of a running cluster.
type Live struct {
	settings.Stored
	// Version is the one that kubeadm last installed or upgraded to.
	Version catalog.Version
	Nodes   map[string]*corev1.Node
}

// ReadSettings returns the settings that the cluster has stored.
func (c *Cluster) ReadSettings(ctx context.Context) (settings.Stored, error) {
	client, err := c.API(ctx)
	if err != nil {
		return settings.Stored{}, err
	}
	return settings.Read(ctx, client)
}

// ReadLive asks the API.
func (c *Cluster) ReadLive(ctx context.Context) (*Live, error) {
	client, err := c.API(ctx)
	if err != nil {
		return nil, err
	}
	stored, err := settings.Read(ctx, client)
	if err != nil {
		return nil, err
	}
	version, _, err := catalog.ParseVersion(stored.Cluster.Get("kubernetesVersion"))
	if err != nil {
		return nil, fmt.Errorf("the cluster's version: %w", err)
	}
	nodes, err := client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	inherited := func(h *host.Host) bool { return h.Facts.State.Inherited }
	stored.Inherited = stored.Inherited || !stored.Applied() && slices.ContainsFunc(c.ControlPlanes(), inherited)
	live := &Live{Stored: stored, Version: version, Nodes: map[string]*corev1.Node{}}
	for i := range nodes.Items {
		live.Nodes[nodes.Items[i].Name] = &nodes.Items[i]
	}
	return live, nil
}

// Describe returns a Node as an inventory would list it. The address is invalid if the Node has none yet.
func Describe(node *corev1.Node) inventory.Node {
	described := inventory.Node{Name: node.Name, Roles: []inventory.Role{inventory.Worker}}
	if _, found := node.Labels["node-role.kubernetes.io/control-plane"]; found {
		described.Roles = []inventory.Role{inventory.ControlPlane}
	}
	for _, address := range node.Status.Addresses {
		if ip, err := netip.ParseAddr(address.Address); err == nil && address.Type == corev1.NodeInternalIP {
			described.InternalAddress = ip
			break
		}
	}
	return described
}

// Resolve returns the newest patch of a minor, as downloads.kubernetes names it to a host, or else as the catalog does.
func (c *Cluster) Resolve(ctx context.Context, minor catalog.Minor) catalog.Version {
	if c.Bundle != nil {
		version := c.Bundle.Resolve(minor)
		engine.Notice(ctx, "%s is taken to be %s, with no mirror asked", minor, version)
		return version
	}
	name := fmt.Sprintf("stable-%s.txt", minor)
	version, source := catalog.Of(minor).Newest, "the built-in catalog, since "+name+" could not be read"
	if hosts := Filter(c.Nodes(), func(h *host.Host) bool { return h.Facts.Has("curl") }); len(hosts) > 0 {
		// The URL goes on standard input because it may hold a password.
		cmd := remote.Command("curl", "--fail", "--silent", "--location",
			"--max-time", "10", "--max-filesize", "100", "--config", "-")
		cmd.Stdin = fmt.Appendf(nil, "url = %q\n", c.Inventory.Downloads.Kubernetes+"/"+name)
		text, err := hosts[0].Query(ctx, hosts[0].Outbound(cmd))
		if stable, valid := minor.ParsePatch(text); err == nil && valid {
			version, source = stable, name
		}
	}
	engine.Notice(ctx, "%s is %s, according to %s", minor, version, source)
	return version
}

// Use makes the inventory one for another version.
func (c *Cluster) Use(version catalog.Version) error {
	inv, err := c.InventoryAt(version)
	if err == nil && inv != c.Inventory {
		c.Inventory = inv
	}
	return err
}

// InventoryAt is At, which it spares where the inventory is of that version already.
func (s Source) InventoryAt(version catalog.Version) (*inventory.Cluster, error) {
	if version == s.Inventory.Version && !s.Inventory.Provisional {
		return s.Inventory, nil
	}
	return s.At(version)
}

// KubeletVersion returns the version that a node's kubelet reports, if the catalog has its minor.
func KubeletVersion(node *corev1.Node) (catalog.Version, bool) {
	if node == nil {
		return catalog.Version{}, false
	}
	text, _, _ := strings.Cut(node.Status.NodeInfo.KubeletVersion, "+")
	version, _, err := catalog.ParseVersion(text)
	return version, err == nil
}
