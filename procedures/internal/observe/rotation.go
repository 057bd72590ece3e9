package observe

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"installer/internal/cluster"
	"installer/internal/diag"
	"installer/internal/endpoint"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/keys"
	"installer/internal/kube"
	"installer/internal/kubeconfig"
	"installer/internal/operation"
	"installer/internal/pki"
	"installer/internal/preflight"
	"installer/internal/rollout"
)

// Rotation is what `rotate` starts from.
type Rotation struct {
	*cluster.Cluster
	Live  *cluster.Live
	Order rollout.Order
	// Journal has no Key if the rotation has yet to begin. Keys are then new, and only in memory.
	Journal operation.Rotation
	Keys    *keys.Rotation
	// Doomed are the kubeconfigs that we have found and do not refresh, which end with the old CA.
	Doomed []string
}

// ForRotation needs every host that has the key, or is given what the key has signed.
func ForRotation(ctx context.Context, c *cluster.Cluster, kind, ownKubeconfig string) (*Rotation, error) {
	if err := preflight.Ownership(c, true).Refusal(); err != nil {
		return nil, err
	}
	record, err := operation.Admit(ctx, c, operation.Rotate)
	if err != nil {
		return nil, err
	}
	r := &Rotation{Cluster: c}
	if r.Journal, err = operation.ReadRotation(ctx, c); err != nil {
		return nil, err
	} else if r.Journal.Key != "" && r.Journal.Key != kind {
		return nil, r.Journal.Refusal()
	}
	if err := awaitAPI(ctx, c, 90*time.Second); err != nil {
		return nil, err
	}
	if r.Live, err = c.ReadLive(ctx); err != nil {
		return nil, err
	}
	if err := endpoint.RequireMode(c.Inventory, r.Live.Cluster); err != nil {
		return nil, err
	}
	if r.Live.Cluster.Rootless() {
		return nil, diag.Refuse("with the gate RootlessControlPlane the keys have other owners, and are not rotated")
	}
	r.Order = rollout.FindOrder(ctx, c, r.Live, c.Hosts)
	report := r.CheckNodes(r.Live, kind, record.Maintenance)
	if r.Journal.Key == "" {
		r.checkHealth(kind, &report)
	}
	if err := report.Refusal(); err != nil {
		return nil, err
	}
	if err := r.findKeys(ctx, kind); err != nil || kind != pki.CAKey {
		return r, err
	}
	return r, r.findDoomed(ctx, ownKubeconfig)
}

// CheckNodes finds the Nodes that a rotation would shut out, since it cannot reach them.
func (r *Rotation) CheckNodes(live *cluster.Live, kind string, maintenance []string) (report preflight.Report) {
	for _, name := range slices.Sorted(maps.Keys(live.Nodes)) {
		if kind == pki.EncryptionKey && !cluster.Describe(live.Nodes[name]).Is(inventory.ControlPlane) {
			continue
		}
		remove := "or run `installer remove-node " + name + "`"
		switch h := r.Host(name); {
		case slices.Contains(maintenance, name):
			report.Problem(name, "is in maintenance, and needs the new key", "run `installer maintenance end "+name+"`")
		case h == nil && slices.ContainsFunc(r.Absent, func(a cluster.Absent) bool { return a.Name == name }):
			report.Problem(name, "does not answer, and needs the new key", "bring it back, "+remove)
		case h == nil:
			report.Problem(name, "is in the cluster but not in the inventory, and needs the new key", "list it, "+remove)
		case !h.Facts.State.Member() && r.Journal.Key != "": // apply waits for the rotation
			report.Problem(name, "has a Node, but its host is not in the cluster",
				"run `installer remove-node "+name+"`, and `installer apply` after the rotation")
		case !h.Facts.State.Member():
			report.Problem(name, "has a Node, but its host is not in the cluster", "run `installer apply`, "+remove)
		}
	}
	for _, name := range r.AbsentControlPlanes() {
		if live.Nodes[name] == nil && r.Journal.Key == "" {
			report.Problem(name, "does not answer, and may be a control plane", "bring it back, or take it out of the inventory")
		}
	}
	return report
}

// checkHealth is for the start only: later, going on may be what repairs a node.
func (r *Rotation) checkHealth(kind string, report *preflight.Report) {
	const fix = "`installer check` says why"
	for _, h := range cluster.Members(r.Nodes()) {
		switch node := r.Live.Nodes[h.Name]; {
		case r.Order.Down(h):
			report.Problem(h.Name, "its API server is not ready", fix)
		case kind != pki.EncryptionKey && (node == nil || !kube.Ready(node)):
			report.Problem(h.Name, "is not Ready", fix)
		}
	}
}

func (r *Rotation) findKeys(ctx context.Context, kind string) (err error) {
	h := r.ControlPlanes()[0]
	switch {
	case r.Journal.Done > int(keys.Drop): // they may be gone, and are not needed
		r.Keys = &keys.Rotation{Kind: kind}
	case r.Journal.Key != "":
		r.Keys, err = keys.Load(ctx, h, operation.RotationKeys)
	case kind == pki.CAKey:
		r.Keys, err = keys.NewAuthorities(ctx, h, r.Live.Cluster)
	case kind == pki.ServiceAccountKey:
		r.Keys, err = keys.NewAccountKey(ctx, h)
	default:
		r.Keys, err = keys.NewEncryptionKey(ctx, h)
	}
	if err != nil || r.Journal.Key != "" {
		return err
	}
	if kind == pki.CAKey {
		usual := func(h *host.Host) error { return r.Keys.RequireUsualFiles(ctx, h) }
		if err := cluster.Each(ctx, cluster.Members(r.Nodes()), usual); err != nil {
			return err
		}
	}
	return r.Keys.RequireAlike(ctx, h, r.ControlPlanes())
}

func (r *Rotation) findDoomed(ctx context.Context, own string) error {
	old := r.Keys.Old[keys.ClusterCA].Public
	if old == "" {
		return nil
	}
	ours, _ := os.Stat(own) // one that is missing is the same as no other
	for _, path := range kubeconfig.Embedding(filepath.Dir(r.Path), func(ca string) bool { return pki.SameCA(ca, old) }) {
		if info, _ := os.Stat(path); !os.SameFile(info, ours) {
			r.Doomed = append(r.Doomed, path)
		}
	}
	found, err := cluster.Gather(ctx, r.Hosts, func(ctx context.Context, h *host.Host) ([]string, error) {
		return keys.OtherKubeconfigs(ctx, h, old)
	})
	for _, h := range r.Hosts {
		for _, path := range found[h.Name] {
			r.Doomed = append(r.Doomed, h.Name+":"+path)
		}
	}
	return err
}
