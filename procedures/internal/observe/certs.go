package observe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"installer/internal/catalog"
	"installer/internal/cluster"
	"installer/internal/component/certs"
	"installer/internal/endpoint"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/kubeadmconfig"
	"installer/internal/layout"
	"installer/internal/operation"
	"installer/internal/preflight"
	"installer/internal/remote"
	"installer/internal/rollout"
	"installer/internal/status"
)

// Renewal is what a renewal of certificates starts from.
type Renewal struct {
	*cluster.Cluster
	// Turns has the control planes in the order of their restarts.
	Turns []*host.Host
	// Outage says that no API server is ready. etcd may then need all its members restarted before any is healthy.
	Outage bool
	// Pauses says that no API server answers while a control plane restarts.
	Pauses bool
	Config kubeadmconfig.Cluster
	// Stored has each member's certificates that are the cluster's own.
	Stored map[string][]certs.Stored
	// Chosen is what the user asks for, and Due what that comes to on each control plane.
	Chosen certs.Choice
	Due    map[string]certs.Choice
}

// ForRenewal also accepts a cluster whose certificates have expired.
func ForRenewal(ctx context.Context, c *cluster.Cluster, chosen certs.Choice) (*Renewal, error) {
	if err := preflight.Ownership(c, true).Refusal(); err != nil {
		return nil, err
	}
	if len(c.ControlPlanes()) == 0 {
		return nil, errors.Join(cluster.ErrNoCluster, c.RequireAll())
	}
	record, unread := operation.Read(ctx, c)
	var err error
	if unread != nil { // in an outage, only this part of the record matters
		record.Maintenance, err = operation.ReadMaintenance(ctx, c)
	}
	if err := cmp.Or(err, operation.ExcuseMaintenance(ctx, c, record.Maintenance)); err != nil {
		return nil, err
	}
	r := &Renewal{Cluster: c, Chosen: chosen}
	if err := r.readCertificates(ctx); err != nil {
		return nil, err
	}
	order := rollout.FindOrder(ctx, c, nil, c.ControlPlanes())
	r.Turns = order.Sort(c.ControlPlanes())
	r.Outage = order.Down(r.Turns[len(r.Turns)-1])
	r.Pauses = r.Outage || r.restartsAPI() && c.PausesForRestart(len(r.Turns)+len(c.AbsentControlPlanes()))
	if r.Outage {
		// An unfinished upgrade is no reason to refuse here: it cannot go on without the API either.
		engine.Notice(ctx, "no API server is ready, so all control planes restart together")
		return r, r.configureWithoutAPI(ctx)
	}
	if err := cmp.Or(record.Admit(operation.RenewCertificates), unread); err != nil {
		return nil, err
	}
	if r.Pauses {
		engine.Warn(ctx, "the cluster has no control plane to spare, so the API pauses while one restarts")
	}
	reading, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	live, err := c.ReadLive(reading)
	if err != nil { // admin.conf may be all that has expired
		return r, r.configureWithoutAPI(ctx)
	}
	r.Config = live.Cluster
	return r, endpoint.RequireMode(c.Inventory, r.Config)
}

func (r *Renewal) readCertificates(ctx context.Context) (err error) {
	external := func(name string) bool { return status.OfExternalEtcd(r.Inventory, name) }
	read := func(ctx context.Context, h *host.Host) ([]certs.Stored, error) {
		stored, err := certs.Read(ctx, h)
		return slices.DeleteFunc(stored, func(s certs.Stored) bool { return external(s.Name) }), err
	}
	if r.Stored, err = cluster.Gather(ctx, cluster.Members(r.Nodes()), read); err != nil {
		return err
	}
	if err := r.choose(ctx); err != nil {
		return err
	}
	var report preflight.Report
	for _, h := range r.ControlPlanes() {
		checkAuthorities(&report, h.Name, r.signers(h), r.Stored[h.Name], time.Now())
	}
	return report.Refusal()
}

// configureWithoutAPI takes key type and validity from the inventory. Names carry over from the old certificate.
func (r *Renewal) configureWithoutAPI(ctx context.Context) error {
	output, err := r.Turns[0].Query(ctx, remote.Command(r.Turns[0].Path(layout.Kubeadm), "version", "--output", "short"))
	if err != nil {
		return fmt.Errorf("%s: %w", r.Turns[0].Name, err)
	}
	version, _, err := catalog.ParseVersion(strings.TrimSpace(output))
	if err == nil {
		err = r.Use(version)
	}
	r.Config = kubeadmconfig.FromInventory(r.Inventory)
	return err
}

// checkAuthorities finds a CA that cannot sign anything of use.
func checkAuthorities(report *preflight.Report, name string, cas []string, stored []certs.Stored, now time.Time) {
	for _, authority := range cas {
		switch ca, found := certs.Find(stored, authority); {
		case !found || ca.Certificate == nil:
			report.Problem(name, "the authority "+authority+" is missing from "+layout.PKI+", or unreadable",
				"copy it from another control plane or a backup")
		case ca.Keyless:
			report.Problem(name, "there is no key beside "+ca.Path, "an external CA must renew the certificates itself")
		case ca.Certificate.NotAfter.Before(now):
			report.Problem(name, ca.Expiry(now), certs.ExpiredAuthority)
		}
	}
}
