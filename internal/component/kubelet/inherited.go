package kubelet

import (
	"cmp"
	"context"
	"maps"
	"net/netip"
	"net/url"
	"slices"

	"installer/internal/diag"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kubeadmconfig"
	"installer/internal/layout"
	"installer/internal/overlay"
	"installer/internal/resource"
)

// configPathOn returns the configuration that a host's kubelet reads.
func configPathOn(h *host.Host) string {
	return cmp.Or(overlay.Get[string](flagsOf(h.Facts.KubeletCommand), "config"), kubeadmConfig)
}

// HasOwnConfig reports whether a host's kubelet reads a configuration that kubeadm never rewrites, as Kubespray's does.
func HasOwnConfig(h *host.Host) bool { return configPathOn(h) != kubeadmConfig }

// patchOf returns the fields of one node. An inherited kubelet keeps its resolvConf, unless the file has one.
func patchOf(h *host.Host, inv *inventory.Cluster) overlay.Document {
	fields := kubeadmconfig.KubeletPatch(inv, h.Node, h.Facts.StubResolver)
	if h.Facts.State.Inherited && inv.KubeletSetting(h.Node, "resolvConf") == "" {
		delete(fields, "resolvConf")
	}
	return fields
}

// withoutOwnFlags leaves out the flags that an inherited kubelet already gets from elsewhere than kubeadm's file.
func withoutOwnFlags(h *host.Host, wanted overlay.Document, flagsFile string) overlay.Document {
	running, ofKubeadm := flagsOf(h.Facts.KubeletCommand), parseFlags(flagsFile)
	maps.DeleteFunc(overlay.Get[overlay.Document](wanted, "flags"), func(name string, value any) bool {
		given := overlay.Get[string](running, name)
		return given != "" && given == value && (ofKubeadm[name] == nil || HasOwnConfig(h))
	})
	return wanted
}

// refuseUnread keeps a flag from going into a file that the kubelet's unit does not read.
func refuseUnread(h *host.Host, edited []resource.File) error {
	if HasOwnConfig(h) && slices.ContainsFunc(edited, func(file resource.File) bool { return file.Path == flagsPath }) {
		return diag.Refuse("cloud_provider cannot reach this kubelet, whose unit does not take kubeadm's flags; " +
			"give it --cloud-provider in its own files first")
	}
	return nil
}

// OnLoopback reports whether an API server's URL names the host itself.
func OnLoopback(server string) bool {
	address, err := url.Parse(server)
	if err != nil {
		return false
	}
	ip, _ := netip.ParseAddr(address.Hostname()) // a name is no loopback address
	return ip.IsLoopback() || address.Hostname() == "localhost"
}

// UseServer points a node's kubelet at another API server, and restarts it if that is a change.
func UseServer(ctx context.Context, h *host.Host, server string) error {
	kubeconfig, err := h.ReadFile(ctx, layout.KubeletConf)
	if err != nil || serverOf(kubeconfig) == server {
		return err
	}
	if err := h.Write(ctx, layout.KubeletConf, 0o600, serverLine.ReplaceAllString(kubeconfig, "${1}"+server)); err != nil {
		return err
	}
	return Restart(ctx, h)
}
