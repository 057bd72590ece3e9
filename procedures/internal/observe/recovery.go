package observe

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"installer/internal/cluster"
	"installer/internal/component/certs"
	"installer/internal/component/etcd"
	"installer/internal/diag"
	"installer/internal/inventory"
	"installer/internal/layout"
	"installer/internal/operation"
	"installer/internal/preflight"
)

// Recovery is what `etcd recover` starts from.
type Recovery struct {
	*cluster.Cluster
	// Journal has a Folder even if the recovery has yet to begin.
	Journal   operation.Recovery
	Survivors []Survivor
	// Needless says that etcd has its quorum. All that may be left to do is to start the members that we stopped.
	Needless bool
	// Lost are the control planes that are said to be off.
	Lost []string
}

// ForRecovery refuses while the members that are out of our reach could be a cluster of their own.
func ForRecovery(ctx context.Context, c *cluster.Cluster, fenced []string) (*Recovery, error) {
	if err := requireOwnEtcd(ctx, c); err != nil {
		return nil, err
	}
	r := &Recovery{Cluster: c}
	var err error
	if r.Journal, err = operation.ReadRecovery(ctx, c); err != nil {
		return nil, err
	}
	if r.Survivors, err = findSurvivors(ctx, c); err != nil {
		return nil, err
	}
	unfinished := r.Journal.Folder != ""
	if leader := r.WhoHasLeader(ctx); leader != "" && (!unfinished || leader != r.Journal.Survivor) {
		if !unfinished && (leader != r.Journal.Survivor || len(r.Survivors) > 1) {
			return nil, diag.Refuse("etcd has its quorum, as %s sees it, so there is nothing to recover; "+
				"`installer apply` joins a control plane that was rebuilt, and `installer remove-node` gives up a dead one", leader)
		}
		r.Needless = true
		return r, nil
	}
	if !unfinished {
		r.Journal = operation.Recovery{Folder: layout.SetAside + "/" + time.Now().UTC().Format(TimeInName)}
	} else if name := r.Journal.Survivor; name != "" && r.Survivor(name).Host == nil {
		return nil, diag.Refuse("an unfinished recovery has chosen %s, which does not answer; "+
			"bring it back, or run `installer restore`", name)
	}
	var report preflight.Report
	if err := errors.Join(r.checkFenced(ctx, fenced, &report), r.checkCertificates(ctx, &report)); err != nil {
		return nil, err
	}
	if len(report.Problems) > 0 {
		return nil, report.Refusal()
	}
	return r, report.Settle(ctx)
}

func requireOwnEtcd(ctx context.Context, c *cluster.Cluster) error {
	if c.Inventory.ExternalEtcd() != nil {
		return diag.Refuse("the installer does not change an external etcd (services.kubeadm.etcd.external)")
	}
	if err := preflight.ForeignHosts(c).Refusal(); err != nil {
		return err
	}
	if len(c.ControlPlanes()) == 0 {
		return diag.Refuse("%w; bring one back, or run `installer restore`",
			errors.Join(c.RequireAll(), cluster.ErrNoCluster))
	}
	return ctx.Err()
}

// Survivor returns the one with a name, or the zero value.
func (r *Recovery) Survivor(name string) Survivor {
	if i := slices.IndexFunc(r.Survivors, func(one Survivor) bool { return one.Name == name }); i >= 0 {
		return r.Survivors[i]
	}
	return Survivor{}
}

// WhoHasLeader names a survivor whose member knows a leader. One that has just lost its peers still names theirs,
// or itself, for an election's time.
func (r *Recovery) WhoHasLeader(ctx context.Context) string {
	for _, one := range r.Survivors {
		led := func() bool {
			status, err := etcd.Status(ctx, one.Host)
			return err == nil && status.Leader != 0
		}
		if led() && (etcd.Healthy(ctx, one.Host) == nil || led()) {
			return one.Name
		}
	}
	return ""
}

// silentHosts returns those out of our reach that could serve the old data, or send clients to it.
func (r *Recovery) silentHosts(ctx context.Context) (map[string]inventory.Node, error) {
	silent := map[string]inventory.Node{}
	for _, absent := range r.Absent {
		if absent.Is(inventory.ControlPlane) || absent.Is(inventory.Balancer) {
			silent[absent.Name] = absent.Node
		}
	}
	for _, one := range r.Survivors {
		members, err := etcd.Former(ctx, one.Host, one.Data.Folder)
		if err != nil {
			return nil, err
		}
		for _, member := range members {
			listed := func(node inventory.Node) bool { return node.Name == member.Name || member.IsAt(node.InternalAddress) }
			if !member.Learner && !slices.ContainsFunc(r.Inventory.Nodes, listed) {
				silent[member.String()] = inventory.Node{
					InternalAddress: member.Address(), Roles: []inventory.Role{inventory.ControlPlane},
				}
			}
		}
	}
	return silent, nil
}

// checkFenced wants every silent host named.
func (r *Recovery) checkFenced(ctx context.Context, fenced []string, report *preflight.Report) error {
	silent, err := r.silentHosts(ctx)
	if err != nil {
		return err
	}
	for _, name := range fenced {
		if _, isSilent := silent[name]; !isSilent && r.Host(name) == nil && !r.IsFenced(name) {
			report.Problem(name, "is named in --fenced, but is no control plane or balancer of this cluster", "check the name")
		}
	}
	for _, absent := range r.Absent {
		if _, named := silent[absent.Name]; !named && r.Inventory.HasLocalProxy(absent.Node) {
			report.Warning(absent.Name, "does not answer, so its haproxy still lists the old control planes",
				"once it is back, run `installer apply` before you switch those on")
		}
	}
	names := slices.Sorted(maps.Keys(silent))
	for _, name := range names {
		switch node := silent[name]; {
		case r.IsFenced(name):
		case !slices.Contains(fenced, name):
			report.Problem(name, "does not answer, and may still serve the cluster with others that we cannot reach",
				"make sure that it is switched off, then pass --fenced "+strings.Join(names, ","))
		case etcd.Answers(ctx, r.Survivors[0].Host, node.InternalAddress):
			report.Problem(name, "is named in --fenced, but its etcd answers "+r.Survivors[0].Name, "switch it off")
		case node.Is(inventory.Balancer):
			report.Warning(name, "is a balancer that still lists the old control planes",
				"run `installer apply` as soon as it is back")
		}
		if silent[name].Is(inventory.ControlPlane) {
			r.Lost = append(r.Lost, name)
		}
	}
	return nil
}

// checkCertificates keeps a recovery from being taken for the cure of an outage that has another cause.
func (r *Recovery) checkCertificates(ctx context.Context, report *preflight.Report) error {
	for _, one := range r.Survivors {
		stored, err := certs.Read(ctx, one.Host)
		if err != nil {
			return fmt.Errorf("%s: %w", one.Name, err)
		}
		for _, found := range stored {
			expired := found.Certificate != nil && found.Certificate.NotAfter.Before(time.Now())
			if expired && strings.Contains(found.Name, "etcd-") {
				report.Problem(one.Name, found.Path+" has expired", "run `installer certs renew`, which may bring the quorum back")
			}
		}
	}
	return nil
}
