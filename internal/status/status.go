// Package status looks at a cluster without changing it, and says whether it is healthy. It works with the API down.
package status

import (
	"context"
	"time"

	"installer/internal/cluster"
	"installer/internal/host"
	"installer/internal/preflight"
)

// documentVersion changes only when a reader of older documents would misread newer ones.
const documentVersion = 1

// document starts every JSON output.
type document struct {
	Version int       `json:"version"`
	Kind    string    `json:"kind"`
	Cluster string    `json:"cluster"`
	Time    time.Time `json:"time"`
}

func newDocument(kind string, c *cluster.Cluster) document {
	return document{documentVersion, kind, c.Inventory.Name, time.Now().UTC().Truncate(time.Second)}
}

// Status is a cluster at one moment.
type Status struct {
	document
	// Installed says that some host which answers holds a cluster, or part of one.
	Installed bool `json:"installed"`
	Healthy   bool `json:"well"`
	// Kubernetes is empty, and APIError is not, while no API server answers.
	Kubernetes string       `json:"kubernetes,omitempty"`
	APIError   string       `json:"api_error,omitempty"`
	Nodes      []Node       `json:"nodes"`
	Etcd       []EtcdMember `json:"etcd"`
	Balancers  []Balancer   `json:"balancers"`
	VIPs       []VIP        `json:"vips"`
	Backups    Backups      `json:"backups"`
	// Unfinished is what runs in progress, partial ones or interrupted ones have left.
	Unfinished []preflight.Finding `json:"unfinished"`
	preflight.Report

	// Only the metrics show these.
	operations   map[string]bool // those that are unfinished
	certificates []Certificate
	quorum       bool
}

// Node is a host of the inventory, or a Node of the cluster that the inventory does not list.
type Node struct {
	Name      string   `json:"name"`
	Address   string   `json:"address,omitempty"`
	Roles     []string `json:"roles"`
	Pool      string   `json:"pool,omitempty"`
	Listed    bool     `json:"listed"`
	Reachable bool     `json:"reachable"` // over SSH; an unlisted node is not tried
	State     State    `json:"state,omitempty"`
	Kubelet   string   `json:"kubelet,omitempty"`
	Cordoned  bool     `json:"cordoned"`
	// Lagging says that the kubelet is older than the cluster's version.
	Lagging bool `json:"lagging"`
	// Maintenance says that the host is held out of service.
	Maintenance bool `json:"maintenance"`
	// ControlPlane is "healthy", or what is wrong with the static Pods.
	ControlPlane string `json:"control_plane,omitempty"`
	// CertificatesExpire is when the first of its certificates does.
	CertificatesExpire time.Time `json:"certificates_expire,omitzero"`
}

// State is how a node stands in the cluster. A host that is only a balancer has none.
type State string

// The states.
const (
	Ready        State = "Ready"
	NotReady     State = "NotReady"
	NotJoined    State = "NotJoined"
	Unregistered State = "Unregistered" // it has joined, and its Node is gone
	Unknown      State = "Unknown"      // the API is down
)

const healthy = "healthy"

// EtcdMember is one member of etcd.
type EtcdMember struct {
	Name    string `json:"name"`
	Healthy bool   `json:"healthy"`
	Leader  bool   `json:"leader"`
	Learner bool   `json:"learner"`
	Version string `json:"version,omitempty"`
	DBBytes int64  `json:"db_bytes"`
	// InUseBytes is what a defragmentation would keep. It and QuotaBytes are zero if they are not known.
	InUseBytes int64    `json:"in_use_bytes,omitempty"`
	QuotaBytes int64    `json:"quota_bytes,omitempty"`
	Alarms     []string `json:"alarms"`
}

// Balancer is one haproxy.
type Balancer struct {
	Name    string `json:"name"`
	Running bool   `json:"running"`
	// NodeLocal says that it serves only its own node.
	NodeLocal bool `json:"node_local,omitempty"`
	// Backends is empty for a haproxy without a runtime socket.
	Backends []Backend `json:"backends"`
}

// Backend is an API server as a haproxy sees it.
type Backend struct {
	Name    string `json:"name"`
	Address string `json:"address"`
	State   string `json:"state"` // up, down or maintenance
}

// VIP is a virtual address and the balancers that have it now.
type VIP struct {
	Address string   `json:"address"`
	Holders []string `json:"holders"`
}

// Read looks at the cluster. What cannot be read is among the problems.
func Read(ctx context.Context, c *cluster.Cluster) *Status {
	return assess(newDocument("status", c), c, observe(ctx, c))
}

// Verdict is what `check` shows.
type Verdict struct {
	document
	Installed bool `json:"installed"`
	Healthy   bool `json:"well"`
	preflight.Report
}

// Check tests that the hosts can take their roles and, if they hold a cluster, that it is healthy.
func Check(ctx context.Context, c *cluster.Cluster) (*Verdict, error) {
	seen := observe(ctx, c)
	status := assess(newDocument("check", c), c, seen)
	// The mirrors are asked for the version that a node would really get.
	var err error
	if seen.live != nil {
		err = c.Use(seen.live.Version)
	} else if !status.Installed {
		err = c.UseForNew(ctx)
	}
	if err != nil {
		return nil, err
	}
	status.Merge(preflight.Hosts(ctx, c.Inventory, c.Hosts))
	return &Verdict{status.document, status.Installed, len(status.Problems) == 0, status.Report}, ctx.Err()
}

// emptyReport has lists that JSON shows as [] and not as null.
func emptyReport() preflight.Report {
	return preflight.Report{Problems: []preflight.Finding{}, Warnings: []preflight.Finding{}}
}

// survey is cluster.Gather for a reader whose failures are findings.
func survey[T any](
	ctx context.Context, hosts []*host.Host, r *preflight.Report, read func(context.Context, *host.Host) (T, error),
) map[string]T {
	results, err := cluster.Gather(ctx, hosts, read)
	if err != nil {
		r.Problem("", err.Error(), "")
	}
	return results
}

func errorText(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}
