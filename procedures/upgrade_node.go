package procedures

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"installer/internal/catalog"
	"installer/internal/cluster"
	"installer/internal/component/containerd"
	"installer/internal/component/controlplane"
	"installer/internal/component/etcd"
	"installer/internal/component/kubeadm"
	"installer/internal/component/kubelet"
	"installer/internal/component/settings"
	"installer/internal/component/system"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kube"
	"installer/internal/kubeadmconfig"
	"installer/internal/preflight"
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
		}
		staged = append(staged, last)
	}
	return u.Add("etcd versions", "", wait("etcd versions", u.requireEtcdPath), staged...)
}

func stage(h *host.Host, hop *inventory.Cluster, config kubeadmconfig.Cluster) engine.Action {
	var files []resource.Download
	for _, program := range programs() {
		if staged, _, wanted := downloads(h, hop, program); wanted {
			files = append(files, staged)
		}
	}
	return engine.Sequence{
		resource.NewDownloads(h, "", files...),
		wait("versions", func(ctx context.Context) error {
			output, err := h.Query(ctx, remote.Script("versions", `"$1" version -o short; "$2" --version`, stagedPath(hop, "kubeadm"), stagedPath(hop, "kubelet")))
			if err == nil && strings.Count(output, hop.Version.String()) < 2 {
				return fmt.Errorf("services.thirdparties leads to kubeadm and kubelet %q, not %s", strings.Fields(output), hop.Version)
			}
			return err
		}),
		pull(h, stagedPath(hop, kubeadm.Program), hop, config),
	}
}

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

// staticPods swaps in what the hop's kubeadm renders from the cluster's own configuration and the node's patches.
// Doing the swap ourselves gives it a graceful order, a real health wait and a way back.
func (u *upgrade) staticPods(h *host.Host, hop *inventory.Cluster) engine.Action {
	source := controlplane.Source{Kubeadm: stagedPath(hop, kubeadm.Program), KeepPatches: true}
	return engine.Sequence{
		controlplane.Pods(h, controlplane.Rollout{
			Source: func(ctx context.Context) (controlplane.Source, error) {
				err := withAPI(ctx, u.Cluster, func(client *kube.Client) error {
					stored, err := settings.Read(ctx, client)
					source.Config = stored.Cluster.At(hop.Version)
					return err
				})
				return source, err
			},
			Prepare: func(ctx context.Context) error {
				return kubeadm.RenewCertificates(ctx, h, source.Kubeadm, source.Config)
			},
			Guard:   func(components []string) resource.Guard { return u.Shielded(h, components) },
			Timeout: kubeadmconfig.HealthTimeout(hop),
		}),
		u.InBalancers(h),
	}
}

// upgradeApply has kubeadm do the cluster-wide part: its stored configuration, RBAC, CoreDNS and kube-proxy.
func (u *upgrade) upgradeApply(hop *inventory.Cluster) engine.Action {
	h := u.planes[0]
	due := func(context.Context) (bool, error) { return !u.journal.Applied, nil }
	return resource.When(due, engine.Change{Kind: "cluster", Name: hop.Name, Summary: "move to " + hop.Version.String()}, func(ctx context.Context) error {
		return inOrder(
			func() error { return promote(ctx, h, hop, kubeadm.Program) },
			// Drains and add-on rollouts need the restarted controller-manager and scheduler to have taken over.
			func() error {
				return withAPI(ctx, u.Cluster, func(c *kube.Client) error { return c.AwaitLeaders(ctx, 2*time.Minute) })
			},
			func() error { return kubeadm.UpgradeApply(ctx, h, hop) },
			func() error { u.journal.Applied = true; return u.WriteJournal(ctx, &u.journal) },
		)
	})
}

// kubelet upgrades one node's kubelet, or only returns the node to service if an interrupted run got that far.
func (u *upgrade) kubelet(h *host.Host, hop *inventory.Cluster) engine.Action {
	current := func(node *corev1.Node) bool {
		version, known := cluster.KubeletVersion(node)
		return known && version.Compare(hop.Version) >= 0
	}
	replace := resource.When(
		func(ctx context.Context) (bool, error) {
			node, err := u.Node(ctx, h.Name)
			return err == nil && !current(node), err
		},
		engine.Change{Kind: "kubelet", Name: h.Name, Summary: "move to " + hop.Version.String(), Restarts: []string{"kubelet"}, Drains: u.CanDrain()},
		func(ctx context.Context) error {
			return inOrder(
				func() error { return promote(ctx, h, hop, kubeadm.Program) },
				func() error { return kubeadm.UpgradeNode(ctx, h, hop) },
				func() error { return engine.Converge(ctx, sandbox(h, hop)) },
				func() error { return promote(ctx, h, hop, programs()...) },
				func() error { return kubelet.DropRetiredFlag(ctx, h, hop.Version.Minor) },
				func() error { return kubelet.Restart(ctx, h) },
				func() error {
					return withAPI(ctx, u.Cluster, func(client *kube.Client) error {
						_, err := client.AwaitNode(ctx, h.Name, "the new kubelet to be Ready", cluster.NodeTimeout, func(node *corev1.Node) bool { return current(node) && kube.Ready(node) })
						return withJournal(ctx, h, err)
					})
				},
				func() error {
					return unless(!h.Is(inventory.ControlPlane), func() error { return u.settlePlane(ctx, h, hop) })
				},
			)
		},
	)
	// A new kubelet may restart every container, the static Pods' too.
	shielded := resource.Guarded(u.Shielded(h, controlplane.Names()), replace)
	return engine.Sequence{resource.Guarded(u.Drained(h), shielded), u.InBalancers(h), u.Uncordoned(h)}
}

// settlePlane lets the new kubelet do whatever it will to the static Pods, and checks which API server it talks to.
func (u *upgrade) settlePlane(ctx context.Context, h *host.Host, hop *inventory.Cluster) error {
	kubelet.AwaitFirstSync(ctx, h)
	running, err := kubelet.Inspect(ctx, h)
	if err != nil {
		return err
	}
	config, _ := u.live.Cluster.PreparedFor(hop)
	if local := "https://" + kubeadmconfig.LocalAPI(h.Node); catalog.KubeletIsLocal(hop.Version.Minor, config.Gates()) && running.Server != local {
		engine.Warn(ctx, "kubelet.conf names %s, and kubeadm did not change that to %s", running.Server, local)
	}
	return nil
}

// sandbox moves the pause image along on a host whose containerd we configure.
func sandbox(h *host.Host, hop *inventory.Cluster) engine.Action {
	return resource.If(h.Facts.State.Cluster != "", containerd.Sandbox(h, containerd.SandboxImage(hop), nil))
}

func promote(ctx context.Context, h *host.Host, hop *inventory.Cluster, programs ...string) error {
	var actions engine.Sequence
	for _, program := range programs {
		if staged, final, wanted := downloads(h, hop, program); wanted {
			actions = append(actions, resource.Promote(h, staged, final))
		}
	}
	return actions.Apply(ctx, nil)
}

// tidy removes what was staged, and on our own hosts fetches the other files whose source follows the version.
func (u *upgrade) tidy(h *host.Host) engine.Action {
	return wait("tidy up", func(ctx context.Context) error {
		if err := h.Do(ctx, remote.Command("rm", "-rf", stagingDir)); err != nil || h.Facts.State.Cluster == "" {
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
