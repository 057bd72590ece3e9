package inventory

import (
	"maps"
	"strings"
)

// Pool holds the settings that a group of nodes shares. Read a node's hooks and services through For.
type Pool struct {
	// Labels, Taints and Annotations are the pool's own. Each of its nodes already has them.
	Labels      map[string]string `json:"labels"`
	Taints      []string          `json:"taints"`
	Annotations map[string]string `json:"annotations"`
	Rollout     struct {
		// MaxUnavailable is empty if the pool has no window of its own.
		MaxUnavailable string `json:"max_unavailable"`
	} `json:"rollout"`
	// Hooks has the cluster's merged in.
	Hooks    Hooks        `json:"hooks"`
	Services PoolServices `json:"services"`
}

// PoolServices holds the services that can differ between nodes.
type PoolServices struct {
	// Kubelet and CRI hold only what differs, since a running cluster's values can replace the defaults beneath them.
	Kubelet map[string]any `json:"kubeadm_kubelet"`
	CRI     CRI            `json:"cri"`
	// The others have the cluster's merged in.
	Packages Packages            `json:"packages"`
	Sysctl   map[string]Sysctl   `json:"sysctl"`
	Modprobe map[string][]Module `json:"modprobe"`
}

// poolView marks an inventory that For has made.
type poolView struct {
	pool  string
	whole *Cluster
}

// For returns the inventory as one node sees it, with its pool's settings laid over the cluster's.
// Services.Kubelet stays what all nodes share: a pool's fields are among the node's KubeletPatches.
func (c *Cluster) For(node Node) *Cluster {
	if c.view.whole != nil {
		if c.view.pool == node.Pool {
			return c
		}
		c = c.view.whole
	}
	pool, found := c.Pools[node.Pool]
	if !found {
		return c
	}
	seen, own := *c, pool.Services
	seen.view, seen.Hooks = poolView{node.Pool, c}, pool.Hooks
	services := &seen.Services
	services.Packages, services.Sysctl, services.Modprobe = own.Packages, own.Sysctl, own.Modprobe
	services.CRI.Config = layered(c.Services.CRI.Config, own.CRI.Config)
	services.CRI.Registries = layered(c.Services.CRI.Registries, own.CRI.Registries)
	services.CRI.MirrorOrder = own.CRI.MirrorOrder
	return &seen
}

// layered merges maps, and shares with them whatever only one has. An empty text takes the lower value back.
func layered[V any](below, above map[string]V) map[string]V {
	if len(above) == 0 {
		return below
	}
	merged := make(map[string]V, len(below)+len(above))
	maps.Copy(merged, below)
	for key, value := range above {
		lower, _ := any(below[key]).(map[string]any)
		if upper, isMap := any(value).(map[string]any); isMap && lower != nil {
			value, _ = any(layered(lower, upper)).(V)
		}
		merged[key] = value
		if _, set := below[key]; set && any(value) == "" {
			delete(merged, key)
		}
	}
	return merged
}

// KubeletPatches returns what sets a node's kubelet apart, in order: its pool's fields, then kubeadm_patches.
// Some of the latter may not pick the node.
func (c *Cluster) KubeletPatches(node Node) []Patch {
	return append([]Patch{{Patch: c.Pools[node.Pool].Services.Kubelet}}, c.Services.KubeadmPatches["kubelet"]...)
}

// overriddenBy returns the path that a pool's value takes the place of, if the value concerns this inventory's nodes.
func (c *Cluster) overriddenBy(path string) (overridden string, found bool) {
	path, found = strings.CutPrefix(path, "pools.")
	pool, path, _ := strings.Cut(path, ".")
	if !strings.HasPrefix(path, "services") && !strings.HasPrefix(path, "hooks") {
		path = "node_defaults." + path
	}
	return path, found && (c.view.whole == nil || c.view.pool == pool)
}
