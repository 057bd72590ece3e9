package status

import (
	"context"
	"errors"
	"net/netip"
	"strings"
	"sync"
	"time"

	"installer/internal/cluster"
	"installer/internal/component/backups"
	"installer/internal/component/balancer"
	"installer/internal/component/controlplane"
	"installer/internal/component/etcd"
	"installer/internal/component/settings"
	"installer/internal/endpoint"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kube"
	"installer/internal/layout"
	"installer/internal/operation"
	"installer/internal/preflight"
	"installer/internal/remote"
)

const apiTimeout = 20 * time.Second

// observation is all that is read, so that judging it needs no connection.
type observation struct {
	hosts       map[string]hostView
	live        *cluster.Live // nil if the API is down
	apiErr      error
	etcd        etcd.Cluster
	etcdErr     error
	backups     map[string]backups.State
	holders     map[netip.Addr][]string
	journal     operation.Journal
	rotation    operation.Rotation
	recovery    operation.Recovery
	maintenance []string
	takenOut    []string
	// partialApply names the nodes to which the last apply was limited.
	partialApply []string
	dnsDown      bool
	requests     map[string][]kube.ServingRequest // pending, by node
	// failures are the readings that could not be taken.
	failures preflight.Report
}

type hostView struct {
	previous     []string // the services and components with an unfinished change
	rebooting    bool
	certificates []Certificate
	controlPlane error
	kubelet      error
	backends     []balancer.Backend
	endpoint     error // of the way from a node to the cluster's shared endpoint
}

func observe(ctx context.Context, c *cluster.Cluster) observation {
	var seen observation
	var holdersErr, journalErr, maintenanceErr, poolErr, backupsErr error
	var group sync.WaitGroup
	group.Go(func() { seen.hosts = survey(ctx, c.Hosts, &seen.failures, observeHost) })
	group.Go(func() { seen.holders, holdersErr = balancer.Holders(ctx, c.With(inventory.Balancer), c.Inventory) })
	group.Go(func() { seen.journal, journalErr = operation.ReadJournal(ctx, c) })
	group.Go(func() { seen.maintenance, maintenanceErr = operation.ReadMaintenance(ctx, c) })
	group.Go(func() { seen.takenOut, poolErr = endpoint.Of(c.Inventory, c.Hosts).TakenOut(ctx) })
	if controlPlanes := cluster.Members(c.With(inventory.ControlPlane)); len(controlPlanes) > 0 {
		group.Go(func() { seen.etcd, seen.etcdErr = c.SurveyEtcd(ctx, controlPlanes) })
		group.Go(func() { seen.backups, backupsErr = cluster.Gather(ctx, controlPlanes, backups.Read) })
	}
	group.Go(func() {
		ctx, cancel := context.WithTimeout(ctx, apiTimeout)
		defer cancel()
		seen.live, seen.apiErr = c.ReadLive(ctx)
	})
	group.Wait()
	var recordsErr error
	seen.rotation, seen.recovery, recordsErr = operation.Journals(ctx, c)
	if err := errors.Join(recordsErr, holdersErr, journalErr, maintenanceErr, poolErr, backupsErr); err != nil {
		seen.failures.Problem("", err.Error(), "")
	}
	if seen.live != nil {
		seen.partialApply = strings.Fields(seen.live.Note(settings.PartialNote))
		client, err := c.API(ctx)
		if err == nil {
			seen.requests, err = client.PendingServingRequests(ctx)
		}
		if err == nil {
			seen.dnsDown, err = client.DNSIsDown(ctx)
		}
		if err != nil {
			seen.failures.Problem("", err.Error(), "")
		}
	}
	members := cluster.Members(c.Nodes())
	faults, _ := cluster.Gather(ctx, members, func(ctx context.Context, h *host.Host) (view hostView, _ error) {
		view.kubelet = c.KubeletFault(ctx, h, seen.live != nil && seen.live.Nodes[h.Name] != nil)
		if seen.live != nil && seen.live.Cluster.Endpoint() != "" {
			view.endpoint = cluster.Ready(ctx, h, seen.live.Cluster.Endpoint())
		}
		return view, nil
	})
	for name, view := range seen.hosts {
		view.kubelet, view.endpoint = faults[name].kubelet, faults[name].endpoint
		seen.hosts[name] = view
	}
	return seen
}

func observeHost(ctx context.Context, h *host.Host) (view hostView, err error) {
	listing, err := h.Query(ctx, remote.Script("unfinished changes", `[ ! -d "$1" ] || exec ls "$1"`, layout.Previous))
	if err != nil {
		return view, err
	}
	view.previous, view.rebooting = strings.Fields(listing), h.Facts.BootToLeave != ""
	if balancer.Runs(h) {
		if view.backends, err = balancer.Backends(ctx, h); err != nil && !errors.Is(err, balancer.ErrNoSocket) {
			return view, err
		}
	}
	if !h.Facts.State.Member() {
		return view, nil
	}
	if h.Is(inventory.ControlPlane) {
		view.controlPlane = controlplane.Healthy(ctx, h)
	}
	view.certificates, err = CertificatesOf(ctx, h)
	return view, err
}
