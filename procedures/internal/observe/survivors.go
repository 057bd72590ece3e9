package observe

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"installer/internal/cluster"
	"installer/internal/component/containerd"
	"installer/internal/component/controlplane"
	"installer/internal/component/etcd"
	"installer/internal/diag"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
)

// Survivor is a control plane that answers and has an etcd member, running or not.
type Survivor struct {
	*host.Host
	Data etcd.Stored
	Seed etcd.Seed
}

func findSurvivors(ctx context.Context, c *cluster.Cluster) (survivors []Survivor, err error) {
	for _, h := range c.With(inventory.ControlPlane) {
		if !slices.Contains(c.ControlPlanes(), h) {
			continue
		}
		text, folder, err := etcd.Manifest(ctx, h)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", h.Name, err)
		} else if text == "" {
			continue
		}
		manifests, err := controlplane.Live(ctx, h)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", h.Name, err)
		}
		member := controlplane.Manifest(text)
		image := containerd.FullName(member.Image())
		survivors = append(survivors, Survivor{h,
			etcd.Stored{Folder: folder, Image: image, Prefix: manifests[controlplane.APIServer].EtcdPrefix()},
			etcd.Seed{
				Image: image, Tag: member.Tag(), Name: member.Flag("name"), PeerURL: member.Flag("initial-advertise-peer-urls"),
			},
		})
	}
	if len(survivors) == 0 {
		return nil, diag.Refuse("no control plane that answers has an etcd member; start one, or run `installer restore`")
	}
	return survivors, nil
}

// Newest reads every survivor's data, and returns the one that goes furthest. One that cannot be read is a warning.
func Newest(
	ctx context.Context, survivors []Survivor, read func(context.Context, Survivor) (etcd.Salvaged, error),
) (best Survivor, furthest etcd.Salvaged, err error) {
	found, failures := make([]etcd.Salvaged, len(survivors)), make([]error, len(survivors))
	var group sync.WaitGroup
	for i, one := range survivors {
		group.Go(func() { found[i], failures[i] = read(ctx, one) })
	}
	group.Wait()
	var unreadable []error
	for i, one := range survivors {
		switch failure := failures[i]; {
		case errors.Is(failure, etcd.ErrDamaged):
			unreadable = append(unreadable, fmt.Errorf("%s: %w", one.Name, failure))
		case failure != nil: // a full disk or a lost connection must not cost the newest data
			return best, furthest, fmt.Errorf("reading the data of %s has failed: %w", one.Name, failure)
		case found[i].Revision > furthest.Revision:
			best, furthest = one, found[i]
		}
	}
	if best.Host == nil {
		return best, furthest, fmt.Errorf("no member's data can be read, so only a backup helps: %w",
			errors.Join(unreadable...))
	}
	for _, failure := range unreadable {
		engine.Warn(ctx, "passed over %v", failure)
	}
	return best, furthest, nil
}
