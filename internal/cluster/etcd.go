package cluster

import (
	"context"

	"installer/internal/component/etcd"
	"installer/internal/host"
)

// SurveyEtcd looks at the cluster's etcd from the control planes, wherever it runs.
func (c *Cluster) SurveyEtcd(ctx context.Context, controlPlanes []*host.Host) (etcd.Cluster, error) {
	if external := c.Inventory.ExternalEtcd(); external != nil && len(controlPlanes) > 0 {
		return etcd.SurveyExternal(ctx, controlPlanes[0], *external)
	}
	members, err := etcd.Survey(ctx, controlPlanes)
	if err != nil {
		return members, err
	}
	return members, members.ReadQuotas(ctx)
}

// PausesForRestart reports whether a cluster with so many control planes has no API while one restarts.
func (c *Cluster) PausesForRestart(controlPlanes int) bool {
	return controlPlanes < 2 || controlPlanes == 2 && c.Inventory.ExternalEtcd() == nil
}

// disownExternalEtcd keeps an external etcd that shares a host with us from passing for what a cluster has left there.
func (c *Cluster) disownExternalEtcd() {
	if c.Inventory.ExternalEtcd() == nil {
		return
	}
	for _, h := range c.Hosts {
		h.Facts.EtcdFolders, h.Facts.State.EtcdData = nil, false
	}
}
