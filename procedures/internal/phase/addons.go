package phase

import (
	"cmp"
	"context"
	"strings"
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

// addon installs an add-on that is missing, or whose image is from another repository than the inventory's.
// An inherited cluster keeps what it has in its place, unless the file names another repository.
func addon(g *Graph, name string) engine.Action {
	repository := addonRepository(g.Config, name)
	if kubeadmconfig.SkipsAddon(g.Inventory, name) || g.Inherited() && repository == addonRepository(g.Applied, name) {
		return engine.Sequence{}
	}
	return resource.Later(func(ctx context.Context) (engine.Action, error) {
		client, err := g.API(ctx)
		if err != nil {
			return nil, err
		}
		image, err := addonImage(ctx, client, name)
		change := engine.Change{Op: engine.Add, Kind: "add-on", Name: name, Summary: "install"}
		if err == nil {
			change.Op, change.Summary, change.Restarts = engine.Modify, "take the image from "+repository, []string{name}
		} else if !apierrors.IsNotFound(err) || g.Inherited() {
			return engine.Sequence{}, kube.IgnoreNotFound(err)
		}
		return resource.If(!strings.HasPrefix(image, repository+"/"), resource.Due(change, func(ctx context.Context) error {
			err := kubeadm.InstallAddon(ctx, g.ControlPlanes()[0], g.Inventory, g.Config, name)
			if err != nil || image == "" {
				return err
			}
			return awaitAddons(ctx, client, 10*time.Minute)
		})), nil
	})
}

func addonRepository(config kubeadmconfig.Cluster, name string) string {
	if name == "coredns" {
		return cmp.Or(config.Get("dns", "imageRepository"), config.Get("imageRepository"))
	}
	return config.Get("imageRepository")
}

func addonImage(ctx context.Context, client *kube.Client, name string) (string, error) {
	if name == "coredns" {
		deployment, err := client.AppsV1().Deployments(metav1.NamespaceSystem).Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return "", err
		}
		return deployment.Spec.Template.Spec.Containers[0].Image, nil
	}
	daemonSet, err := client.AppsV1().DaemonSets(metav1.NamespaceSystem).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return "", err
	}
	return daemonSet.Spec.Template.Spec.Containers[0].Image, nil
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
