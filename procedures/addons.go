package procedures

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

// addons keeps kube-proxy and CoreDNS, which kubeadm installs.
func (p *convergence) addons(stored *engine.Step) *engine.Step {
	if p.restoring != nil { // they are in the restored data
		return stored
	}
	dnsRepository := cmp.Or(p.config.Get("dns", "imageRepository"), p.config.Get("imageRepository"))
	addons := p.Add("add-ons", "", engine.Sequence{
		p.onlyAdding(p.addon("kube-proxy", p.config.Get("imageRepository"))),
		p.onlyAdding(p.addon("coredns", dnsRepository)),
		p.onlyAdding(settings.KubeProxy(p.API, p.Inventory)),
	}, stored)
	if p.Inventory.Services.CoreDNS.Corefile == "" && p.noted(settings.CoreDNSNote) == "" {
		return addons
	}
	// Its pods may need the workers and their labels.
	return p.addLast("CoreDNS", p.onlyExtending(nil, settings.CoreDNS(p.API, p.Inventory)), addons)
}

// addon installs an add-on that is missing, or whose image is from another repository than the inventory's.
func (p *convergence) addon(name, repository string) engine.Action {
	return resource.If(!kubeadmconfig.SkipsAddon(p.Inventory, name), resource.Later(func(ctx context.Context) (engine.Action, error) {
		client, err := p.API(ctx)
		if err != nil {
			return nil, err
		}
		image, err := addonImage(ctx, client, name)
		change := engine.Change{Op: engine.Add, Kind: "add-on", Name: name, Summary: "install"}
		if err == nil {
			change.Op, change.Summary, change.Restarts = engine.Modify, "take the image from "+repository, []string{name}
		} else if !apierrors.IsNotFound(err) {
			return nil, err
		}
		return resource.If(!strings.HasPrefix(image, repository+"/"), resource.Once(change, func(ctx context.Context) error {
			if err := kubeadm.InstallAddon(ctx, p.ControlPlanes()[0], p.Inventory, p.config, name); err != nil || image == "" {
				return err
			}
			return awaitAddons(ctx, client, 10*time.Minute)
		})), nil
	}))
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
