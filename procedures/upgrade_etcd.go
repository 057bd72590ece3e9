package procedures

import (
	"context"
	"errors"
	"strings"
	"time"

	"installer/internal/component/etcd"
	"installer/internal/component/kubeadm"
	"installer/internal/engine"
	"installer/internal/inventory"
	"installer/internal/preflight"
)

// etcdOf returns the etcd that a hop's own kubeadm will deploy.
func (u *upgrade) etcdOf(ctx context.Context, hop *inventory.Cluster) (string, error) {
	config, _ := u.live.Cluster.PreparedFor(hop)
	images, err := kubeadm.Images(ctx, u.planes[0], stagedPath(hop, kubeadm.Program), hop, config.At(hop.Version))
	for _, image := range images {
		if _, tag, found := strings.Cut(image, "/etcd:"); found {
			return tag, nil
		}
	}
	return "", errors.Join(err, errors.New("kubeadm names no etcd image"))
}

// requireEtcdPath follows etcd's version through all the hops before the first begins.
func (u *upgrade) requireEtcdPath(ctx context.Context) error {
	if u.live.Cluster.ExternalEtcd() {
		return nil
	}
	members, err := etcd.Survey(ctx, u.planes)
	if err != nil {
		return err
	}
	running := preflight.OldestEtcd(members)
	for _, hop := range u.hops {
		next, err := u.etcdOf(ctx, hop)
		if err != nil {
			return err
		}
		if running, err = preflight.EtcdAfter(running, next, hop.Version); err != nil {
			return err
		}
	}
	return nil
}

// requireEtcdFor asks the members themselves, just before a hop.
func (u *upgrade) requireEtcdFor(ctx context.Context, hop *inventory.Cluster) error {
	if u.live.Cluster.ExternalEtcd() {
		return nil
	}
	next, err := u.etcdOf(ctx, hop)
	if err != nil {
		return err
	}
	return engine.Await(ctx, "etcd to be healthy", time.Minute, func(ctx context.Context) error {
		members, err := etcd.Survey(ctx, u.planes)
		if err != nil {
			return err
		}
		if problems := members.Problems(); len(problems) > 0 {
			return errors.New(strings.Join(problems, "; "))
		}
		if _, err := preflight.EtcdAfter(preflight.OldestEtcd(members), next, hop.Version); err != nil {
			return engine.Final(err)
		}
		return nil
	})
}
