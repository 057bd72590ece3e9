package phase

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/sync/errgroup"

	"installer/internal/airgap"
	"installer/internal/component/containerd"
	"installer/internal/component/etcd"
	"installer/internal/component/kubeadm"
	"installer/internal/component/system"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/layout"
	"installer/internal/preflight"
	"installer/internal/remote"
	"installer/internal/resource"
	"installer/internal/supply"
	"installer/procedures/internal/observe"
)

// Stage puts every hop's programs and images on the nodes, where nothing uses them yet, and has each hop's own
// kubeadm look at the cluster. It returns nil if there is no hop.
func Stage(u *Upgrade) *engine.Step {
	if len(u.Hops) == 0 {
		return nil
	}
	var staged []*engine.Step
	latest := map[*host.Host]*engine.Step{}
	before := func(h *host.Host) *engine.Step {
		if latest[h] != nil {
			return latest[h]
		}
		crictl := resource.If(!h.Facts.Has("crictl"), system.Thirdparties(h, u.Inventory, layout.CrictlArchive))
		return u.Add("crictl", h.Name, crictl)
	}
	first, asked := u.Members[0], make([]*engine.Step, len(u.Hops))
	for i, hop := range u.Hops {
		for _, h := range u.Staging(hop) {
			if latest[h] = stage(u, h, hop, before(h)); u.MovesRuntime(h, hop) {
				latest[h] = u.Add("stage containerd", h.Name, containerd.Stage(h, hop.Cluster), latest[h])
			}
			// A kubeadm older than the one that stored the configuration need not know its fields.
			if h == first && hop.Version.Minor >= u.Live.Version.Minor {
				staged = append(staged, u.Add(named("check configuration for", hop), h.Name, knownFields(h, hop), latest[h]))
			}
		}
		asked[i] = latest[first]
	}
	if len(asked) > 1 {
		u.allButLastStaged = asked[len(asked)-2]
	}
	for i, hop := range u.Hops { // these come second, since they wait for a control plane's kubeadm
		images := imagesOf(first, hop)
		for _, h := range u.Bystanders(hop) {
			latest[h] = u.Add(named("images for", hop), h.Name, engine.Sequence{
				containerd.Pull(h, func(ctx context.Context) ([]string, error) {
					all, err := images(ctx)
					return kubeadm.Needed(all, h, hop.Cluster), err
				}),
				resource.If(h.Bundle != nil, airgap.Images(h, hop.Cluster, hop.Config)),
			}, before(h), asked[i]).Foreseeing()
		}
	}
	for _, h := range u.Members {
		staged = append(staged, latest[h])
	}
	return u.Add("etcd versions", "", engine.Wait("etcd versions", func(ctx context.Context) error {
		return requireEtcdPath(ctx, u.Upgrade)
	}), staged...)
}

// imagesOf asks a node's staged kubeadm for a hop's images, once for all who need to know.
func imagesOf(h *host.Host, hop observe.Hop) func(context.Context) ([]string, error) {
	var images []string
	asking := newTurns()
	return func(ctx context.Context) (_ []string, err error) {
		defer asking.take()()
		if images == nil {
			images, err = kubeadm.Images(ctx, h, stagedKubeadm(hop), hop.Cluster, hop.Config)
		}
		return images, err
	}
}

func named(step string, hop observe.Hop) string { return step + " " + hop.Version.String() }

func stagedKubeadm(hop observe.Hop) string { return supply.StagedPath(hop.Cluster, layout.Kubeadm) }

func stage(u *Upgrade, h *host.Host, hop observe.Hop, last *engine.Step) *engine.Step {
	programs := resource.NewDownloads(h, "", supply.StagedFiles(h, hop.Cluster)...)
	step := u.Add(named("stage", hop), h.Name, engine.Sequence{
		programs,
		engine.Wait("versions", func(ctx context.Context) error { return requireVersions(ctx, h, hop) }),
		pull(h, stagedKubeadm(hop), hop.Cluster, hop.Config, nil),
		resource.If(h.Bundle != nil, airgap.Images(h, hop.Cluster, hop.Config)),
	}, last)
	// Only the staged kubeadm knows its images.
	step.Forecast = func(ctx context.Context) ([]engine.Change, error) {
		if changes, err := programs.Check(ctx); err != nil || len(engine.Visible(changes)) == 0 {
			return nil, err
		}
		return []engine.Change{{
			Op: engine.Add, Kind: "downloads", Name: hop.Version.String(), Summary: "fetch the programs and images",
		}}, nil
	}
	return step
}

func requireVersions(ctx context.Context, h *host.Host, hop observe.Hop) error {
	output, err := h.Query(ctx, remote.Script("versions", `"$1" version -o short; "$2" --version`,
		stagedKubeadm(hop), supply.StagedPath(hop.Cluster, layout.Kubelet)))
	if err == nil && strings.Count(output, hop.Version.String()) < 2 {
		return fmt.Errorf("services.thirdparties leads to kubeadm and kubelet %q, not %s",
			strings.Fields(output), hop.Version)
	}
	return err
}

func knownFields(h *host.Host, hop observe.Hop) engine.Action {
	return engine.Wait("configuration", func(ctx context.Context) error {
		return kubeadm.RequireKnownFields(ctx, h, stagedKubeadm(hop), hop.Config)
	})
}

// promote puts staged programs in their places.
func promote(ctx context.Context, h *host.Host, hop observe.Hop, programs ...string) error {
	var group errgroup.Group
	for _, program := range programs {
		if final, wanted := system.Thirdparty(h, hop.Cluster, program); wanted {
			staged := final
			staged.Path = supply.StagedPath(hop.Cluster, program)
			group.Go(func() error { return engine.Converge(ctx, resource.Promote(h, staged, final)) })
		}
	}
	return group.Wait()
}

// etcdOf returns the etcd that a hop's own kubeadm will deploy.
func etcdOf(ctx context.Context, seen *observe.Upgrade, hop observe.Hop) (string, error) {
	images, err := kubeadm.Images(ctx, seen.Members[0], stagedKubeadm(hop), hop.Cluster, hop.Config)
	for _, image := range images {
		if _, tag, found := strings.Cut(image, "/etcd:"); found {
			return tag, nil
		}
	}
	return "", errors.Join(err, errors.New("kubeadm names no etcd image"))
}

// requireEtcdPath follows etcd's version through all the hops before the first begins.
func requireEtcdPath(ctx context.Context, seen *observe.Upgrade) error {
	if seen.Live.Cluster.ExternalEtcd() {
		return nil
	}
	members, err := etcd.Survey(ctx, seen.MemberControlPlanes())
	if err != nil {
		return err
	}
	running := preflight.OldestEtcd(members)
	for _, hop := range seen.Hops {
		if hop.CatchUp {
			continue
		}
		next, err := etcdOf(ctx, seen, hop)
		if err != nil {
			return err
		}
		if running, err = preflight.EtcdAfter(running, next, hop.Version); err != nil {
			return err
		}
	}
	return nil
}
