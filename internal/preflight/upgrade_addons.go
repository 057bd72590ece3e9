package preflight

import (
	"cmp"
	"context"
	"fmt"
	"regexp"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"installer/internal/catalog"
	"installer/internal/kube"
	"installer/internal/kubeadmconfig"
)

// checkAddons keeps kubeadm from installing an add-on that the cluster does without.
func (u *upgradeCheck) checkAddons(ctx context.Context) error {
	client, err := u.API(ctx)
	if err != nil {
		return err
	}
	return u.checkAddonsIn(ctx, client)
}

func (u *upgradeCheck) checkAddonsIn(ctx context.Context, client *kube.Client) error {
	dns, dnsErr := client.AppsV1().Deployments(metav1.NamespaceSystem).Get(ctx, "coredns", metav1.GetOptions{})
	_, proxyErr := client.AppsV1().DaemonSets(metav1.NamespaceSystem).Get(ctx, "kube-proxy", metav1.GetOptions{})
	// A kubeadm with no phase to skip goes by the add-on's ConfigMap alone.
	canSkip := len(catalog.Of(u.Hops[0].Version.Minor).SkipPhases(catalog.UpgradeApply, []string{"addon"})) > 0
	if dnsErr == nil && len(dns.Spec.Template.Spec.Containers) > 0 {
		u.checkCoreDNS(dns.Spec.Template.Spec.Containers[0].Image, canSkip)
	}
	for _, addon := range []struct {
		name string
		err  error
	}{{"kube-proxy", proxyErr}, {"coredns", dnsErr}} {
		switch {
		case addon.err == nil:
		case !apierrors.IsNotFound(addon.err):
			return addon.err
		case !kubeadmconfig.SkipsAddon(u.target, addon.name):
			fix := "add addon/" + addon.name + " to services.kubeadm_flags.skipPhases"
			if !u.Live.Inherited {
				fix += ", or run `installer apply` to install it"
			}
			u.problem("", "the cluster has no "+addon.name+", and kubeadm would install it", fix)
		case !canSkip:
			_, err := client.CoreV1().ConfigMaps(metav1.NamespaceSystem).Get(ctx, addon.name, metav1.GetOptions{})
			if err == nil {
				u.problem("", fmt.Sprintf("%s is skipped, but kubeadm %s would install it, "+
					"since its ConfigMap is there", addon.name, u.Hops[0].Version.Minor),
					"run `kubectl -n kube-system delete configmap "+addon.name+"`")
			} else if !apierrors.IsNotFound(err) {
				return err
			}
		}
	}
	return nil
}

var releaseTag = regexp.MustCompile(`:(v?\d+\.\d+\.\d+)(@.*)?$`)

// checkCoreDNS follows CoreDNS through the hops. kubeadm migrates the Corefile only from a release that is no newer
// than its own, and otherwise fails when the control planes have already moved.
func (u *upgradeCheck) checkCoreDNS(image string, canSkip bool) {
	if canSkip && kubeadmconfig.SkipsAddon(u.target, "coredns") {
		return
	}
	const leave = "from 1.32, addon/coredns in services.kubeadm_flags.skipPhases leaves CoreDNS to you"
	match := releaseTag.FindStringSubmatch(image)
	if match == nil {
		u.problem("", "kubeadm cannot tell the version of CoreDNS from its image, "+image,
			"give it a tag such as "+catalog.Of(u.Hops[0].Version.Minor).CoreDNS+"; "+leave)
		return
	}
	running := match[1]
	for _, hop := range u.Hops {
		tags, examined := catalog.TagsOf(hop.Version)
		if older(tags.CoreDNS, running) {
			sure := examined || older(catalog.Of(hop.Version.Minor).CoreDNS, running)
			u.find(sure, "", fmt.Sprintf("kubeadm %s cannot upgrade from CoreDNS %s, which is newer than its own, %s",
				hop.Version, running, tags.CoreDNS), "run the older CoreDNS first, or name a later patch; "+leave)
			return
		}
		running = cmp.Or(u.Live.Cluster.Get("dns", "imageTag"), tags.CoreDNS)
	}
}
