package phase

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"installer/internal/component/kubeadm"
	"installer/internal/component/settings"
	"installer/internal/engine"
	"installer/internal/kube"
	"installer/internal/kubeadmconfig"
	"installer/internal/resource"
)

// Addons keeps kube-proxy and CoreDNS, which kubeadm installs.
func Addons(g *Graph, stored *engine.Step) *engine.Step {
	addons := g.Add("add-ons", "", engine.Sequence{
		g.onlyAdding(addon(g, "kube-proxy")),
		g.onlyAdding(addon(g, "coredns")),
		g.onlyAdding(settings.KubeProxy(g.API, g.Inventory)),
	}, stored)
	if g.Inventory.Services.CoreDNS.Corefile == "" && g.Note(settings.CoreDNSNote) == "" {
		return addons
	}
	// Its pods may need the workers and their labels.
	return g.addLast("CoreDNS", g.onlyExtending(nil, settings.CoreDNS(g.API, g.Inventory)), addons)
}

// addon installs an add-on that is missing, and gives a running one the inventory's image and nothing else: kubeadm
// would write it anew. An inherited cluster keeps what it has in its place, unless the file names another source.
func addon(g *Graph, name string) engine.Action {
	source := g.Config.AddonSource(name)
	if kubeadmconfig.SkipsAddon(g.Inventory, name) || g.Inherited() && source == g.Applied.AddonSource(name) {
		return engine.Sequence{}
	}
	return resource.Later(func(ctx context.Context) (engine.Action, error) {
		client, err := g.API(ctx)
		if err != nil {
			return nil, err
		}
		running, err := settings.AddonContainer(ctx, client, name)
		if apierrors.IsNotFound(err) && !g.Inherited() {
			change := engine.Change{Op: engine.Add, Kind: "add-on", Name: name, Summary: "install"}
			return resource.Due(change, func(ctx context.Context) error {
				return kubeadm.InstallAddon(ctx, g.ControlPlanes()[0], g.Inventory, g.Config, name)
			}), nil
		} else if err != nil {
			return engine.Sequence{}, kube.IgnoreNotFound(err)
		}
		image := source.Move(running.Image)
		change := engine.Change{
			Op: engine.Modify, Kind: "add-on", Name: name, Summary: "run " + image, Restarts: []string{name},
		}
		return resource.If(image != running.Image, resource.Due(change, func(ctx context.Context) error {
			if err := settings.SetAddonImage(ctx, client, name, running.Name, image); err != nil {
				return err
			}
			return awaitAddons(ctx, client, 10*time.Minute)
		})), nil
	})
}

func awaitAddons(ctx context.Context, client *kube.Client, timeout time.Duration) error {
	if err := client.AwaitDaemonSet(ctx, metav1.NamespaceSystem, "kube-proxy", timeout); err != nil {
		return err
	}
	if reason, err := whyNoDNS(ctx, client); err != nil || reason != "" {
		return err
	}
	return client.AwaitDeployment(ctx, metav1.NamespaceSystem, "coredns", timeout)
}
