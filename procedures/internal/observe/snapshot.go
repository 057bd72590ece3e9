// Package observe looks at a cluster before a procedure, and finds every reason not to start. Each For function
// returns a snapshot, which nothing edits afterwards. Nothing here changes a host.
package observe

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"installer/internal/backup"
	"installer/internal/catalog"
	"installer/internal/cluster"
	"installer/internal/component/balancer"
	"installer/internal/component/controlplane"
	"installer/internal/component/plugins"
	"installer/internal/component/settings"
	"installer/internal/component/system"
	"installer/internal/diag"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kubeadmconfig"
	"installer/internal/layout"
	"installer/internal/operation"
	"installer/internal/rollout"
)

// VersionKey is where the inventory names the Kubernetes version.
const VersionKey = "services.kubeadm.kubernetesVersion"

// Snapshot is what install, apply and restore start from.
type Snapshot struct {
	*cluster.Cluster
	// Live is nil if there is no cluster yet, or its API is down.
	Live *cluster.Live
	// CutOff says that the API answers, and has none of the cluster's objects.
	CutOff bool
	// Config is the configuration to reach, and Applied the one that the cluster has.
	Config, Applied kubeadmconfig.Cluster
	// InitNode is the control plane that starts the cluster. It is nil if the cluster exists.
	InitNode *host.Host
	// Order is the one in which the control planes restart.
	Order rollout.Order
	// Unlisted are the nodes that are in the cluster and not in the inventory.
	Unlisted []inventory.Node
	// LeftAlone are the nodes that another command must see to.
	LeftAlone []LeftAlone
	// Plugins is nil for a restore, and with the API down.
	Plugins *plugins.Set
	// Backup is set for a restore.
	Backup *backup.Archive

	// Takeover is set until an apply has completed on a cluster that another tool made.
	Takeover *settings.Takeover

	record operation.Record
	// inherited is nil unless another tool made the cluster. It has the control planes that are left of that.
	inherited map[string]inheritedPlane
	// namesInDNS says that the inherited cluster does not keep its name in /etc/hosts.
	namesInDNS bool
	// lagging has the inventory for each version that a worker has stayed at.
	lagging map[catalog.Version]*inventory.Cluster
	// setUp has the kubelet's version of each host that a restore finds set up. It is empty unless that matters.
	setUp map[string]string
}

// LeftAlone is a difference on a node that apply does not remove.
type LeftAlone struct{ Subject, Node, Advice string }

// Note returns a note in the cluster's record.
func (s *Snapshot) Note(name string) string {
	if s.Live == nil {
		return ""
	}
	return s.Live.Note(name)
}

// Object returns a host's Node, or nil.
func (s *Snapshot) Object(h *host.Host) *corev1.Node {
	if s.Live == nil {
		return nil
	}
	return s.Live.Nodes[h.Name]
}

// Lag returns the version of a member's kubelet if it is not the cluster's, as when an upgrade has left the node out.
func (s *Snapshot) Lag(h *host.Host) string {
	node := s.Object(h)
	if node == nil || !h.Facts.State.Member() {
		return ""
	}
	if version, known := cluster.KubeletVersion(node); known && version == s.Live.Version {
		return ""
	}
	return node.Status.NodeInfo.KubeletVersion
}

// InventoryOf returns the inventory with a host's pool, and for the version that its kubelet runs. A worker that lags
// is then not restarted for a default that comes with the next version.
func (s *Snapshot) InventoryOf(h *host.Host) *inventory.Cluster {
	if s.Lag(h) == "" {
		return s.Inventory.For(h.Node)
	}
	version, _ := cluster.KubeletVersion(s.Object(h))
	return cmp.Or(s.lagging[version], s.Inventory).For(h.Node)
}

func (s *Snapshot) loadLagging() error {
	s.lagging = map[catalog.Version]*inventory.Cluster{}
	for _, h := range s.Chosen(s.Workers()) {
		if s.Lag(h) == "" {
			continue
		}
		if version, known := cluster.KubeletVersion(s.Object(h)); known && s.lagging[version] == nil {
			inv, err := s.Passing(version)
			if err != nil {
				return err
			}
			s.lagging[version] = s.Live.KeepLiveValues(inv)
		}
	}
	return nil
}

// InService reports whether a host is a member, or a balancer of ours at work.
func InService(h *host.Host) bool {
	return h.Facts.State.Member() || !h.InKubernetes() && h.Facts.State.Cluster != "" && balancer.Runs(h)
}

// ManifestSource says how a control plane's manifests are rendered.
func (s *Snapshot) ManifestSource(h *host.Host) controlplane.Source {
	plane := s.inherited[h.Name]
	return controlplane.Source{
		Kubeadm: h.Path(layout.Kubeadm), Config: s.Config, Found: plane.found,
		Patches: controlplane.WithoutRepeats(s.Config.Patches(s.Inventory, h.Node), plane.patches),
	}
}

// Inherited reports whether another tool has made the cluster.
func (s *Snapshot) Inherited() bool { return s.inherited != nil }

// foreseeResolvers has the kubelets' settings follow /etc/resolv.conf as it will be.
func (s *Snapshot) foreseeResolvers() {
	for _, h := range s.Hosts {
		if !s.Keeps(h, ResolverSections) {
			h.Facts.StubResolver = system.StubResolver(h, s.Inventory)
		}
	}
}

func unlistedNodes(inv *inventory.Cluster, live *cluster.Live) (nodes []inventory.Node) {
	unlisted := maps.Clone(live.Nodes)
	for _, node := range inv.Nodes {
		delete(unlisted, node.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(unlisted)) {
		nodes = append(nodes, cluster.Describe(unlisted[name]))
	}
	return nodes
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

// namesAnother reports whether the user has asked for another version than this one.
func namesAnother(inv *inventory.Cluster, version catalog.Version) bool {
	return inv.Version != version && inv.SetByUser[VersionKey] && (!inv.BareMinor || inv.Version.Minor != version.Minor)
}

func fileIsBehind(running, asked catalog.Version) error {
	return diag.Refuse("the file is behind the cluster, which runs %s while %s says %s; "+
		"get the newer file from whoever upgraded, or set that key to %s", running, VersionKey, asked, running)
}
