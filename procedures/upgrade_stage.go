package procedures

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"installer/internal/component/containerd"
	"installer/internal/component/kubeadm"
	"installer/internal/component/system"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kubeadmconfig"
	"installer/internal/remote"
	"installer/internal/resource"
)

const (
	stagingDir    = remote.StateDir + "/staged"
	crictlArchive = "/usr/bin/crictl.tar.gz"
)

func stagedPath(hop *inventory.Cluster, program string) string {
	return path.Join(stagingDir, hop.Version.String(), path.Base(program))
}

// downloads returns a program where it waits and where it goes, and whether the node has that program at all.
func downloads(h *host.Host, hop *inventory.Cluster, program string) (staged, final resource.Download, wanted bool) {
	final, wanted = system.Thirdparty(h, hop, program)
	staged = final
	staged.Path = stagedPath(hop, program)
	return staged, final, wanted
}

// stageEverything puts every hop's programs and images on the nodes, where nothing uses them yet.
func (u *upgrade) stageEverything() *engine.Step {
	var staged []*engine.Step
	for _, h := range u.nodes() {
		last := u.Add("crictl", h.Name, resource.If(!h.Facts.Has("crictl"), system.Thirdparties(h, u.Inventory, crictlArchive)))
		config := u.live.Cluster
		for _, hop := range u.hops {
			config, _ = config.PreparedFor(hop)
			last = u.Add("stage "+hop.Version.String(), h.Name, stage(h, hop, config.At(hop.Version)), last)
			if u.movesRuntime(h, hop) {
				last = u.Add("stage containerd", h.Name, containerd.Stage(h, hop), last)
			}
			// A kubeadm older than the one that stored the configuration need not know its fields.
			if h == u.planes[0] && hop.Version.Minor >= u.live.Version.Minor {
				staged = append(staged, u.Add("check configuration for "+hop.Version.String(), h.Name, knownFields(h, hop, config.At(hop.Version)), last))
			}
		}
		staged = append(staged, last)
	}
	return u.Add("etcd versions", "", wait("etcd versions", u.requireEtcdPath), staged...)
}

func stagedFiles(h *host.Host, hop *inventory.Cluster) []resource.Download {
	var files []resource.Download
	for _, program := range programs() {
		if staged, _, wanted := downloads(h, hop, program); wanted {
			files = append(files, staged)
		}
	}
	return files
}

func stage(h *host.Host, hop *inventory.Cluster, config kubeadmconfig.Cluster) engine.Action {
	return engine.Sequence{
		resource.NewDownloads(h, "", stagedFiles(h, hop)...),
		wait("versions", func(ctx context.Context) error {
			output, err := h.Query(ctx, remote.Script("versions", `"$1" version -o short; "$2" --version`, stagedPath(hop, "kubeadm"), stagedPath(hop, "kubelet")))
			if err == nil && strings.Count(output, hop.Version.String()) < 2 {
				return fmt.Errorf("services.thirdparties leads to kubeadm and kubelet %q, not %s", strings.Fields(output), hop.Version)
			}
			return err
		}),
		pull(h, stagedPath(hop, kubeadm.Program), hop, config),
		resource.If(h.Bundle != nil, bundledImages(h, hop, config)),
	}
}

func knownFields(h *host.Host, hop *inventory.Cluster, config kubeadmconfig.Cluster) engine.Action {
	return wait("configuration", func(ctx context.Context) error {
		return kubeadm.RequireKnownFields(ctx, h, stagedPath(hop, kubeadm.Program), config)
	})
}

func promote(ctx context.Context, h *host.Host, hop *inventory.Cluster, programs ...string) error {
	var group errgroup.Group
	for _, program := range programs {
		if staged, final, wanted := downloads(h, hop, program); wanted {
			group.Go(func() error { return engine.Converge(ctx, resource.Promote(h, staged, final)) })
		}
	}
	return group.Wait()
}

// tidy removes what was staged, lets the old images go, and on our own hosts fetches the other files whose source follows the version.
func (u *upgrade) tidy(h *host.Host) engine.Action {
	return wait("tidy up", func(ctx context.Context) error {
		if h.Bundle != nil {
			config, _ := u.live.Cluster.PreparedFor(u.Inventory)
			if err := containerd.UnpinOtherTags(ctx, h, nodeImages(h, u.Inventory, config, h.Bundle.Tags(u.Inventory.Version))); err != nil {
				return err
			}
		}
		if err := h.Do(ctx, host.RemoveTree(stagingDir)); err != nil || h.Facts.State.Cluster == "" {
			return err
		}
		if len(u.following) == 0 {
			return nil
		}
		return engine.Converge(ctx, system.Thirdparties(h, u.Inventory, u.following...))
	})
}

// followingFiles returns the files, other than the programs, whose source differs between two versions of an inventory.
func followingFiles(before, after *inventory.Cluster) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(after.Services.Thirdparties)), func(file string) bool {
		return slices.Contains(programs(), file) || before.Services.Thirdparties[file].Source == after.Services.Thirdparties[file].Source
	})
}
