//go:build e2e

package e2e

import (
	"testing"

	"installer/internal/component/system"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/host/hosttest"
	"installer/internal/inventory"
)

// TestSandboxCloudInit runs the module of Debian's cloud-init that writes /etc/hosts at boot, with no data source.
func TestSandboxCloudInit(t *testing.T) {
	s := newSandbox(t, debianFacts(), "apt-get")
	s.unpack("cloud-init")
	inv := s.inventory("")
	forget := func(h *host.Host, _ *inventory.Cluster) engine.Action { return system.Hosts(h, &inventory.Cluster{}) }
	for distro, facts := range map[string]host.Facts{"debian": debianFacts(), "rocky": rockyFacts("9.4")} {
		for _, fqdn := range []string{"vm.example.org", inv.Name} {
			s.facts, s.facts.CloudInitHosts = facts, true
			s.shell(`rm -f /etc/cloud/cloud.cfg.d/*; cat >/etc/cloud/cloud.cfg`,
				"datasource_list: [None]\nmanage_etc_hosts: true\nfqdn: "+fqdn+"\nsystem_info: {distro: "+distro+"}\n")
			boot := func() string {
				return s.shell(`rm -f /etc/hosts; cloud-init single --name update_etc_hosts --frequency always >&2; cat /etc/hosts`, "")
			}
			own := boot()
			hosttest.WantText(t, own, "configured 'manage_etc_hosts' as True", fqdn)

			s.apply(inv, system.Hosts, ".tmpl update", "/etc/hosts update")
			written := s.shell(`cat /etc/hosts`, "")
			hosttest.WantText(t, written, "\n192.0.2.250 k8s.example.com")
			hosttest.WantEqual(t, boot(), written)
			s.settled(inv, system.Hosts)

			s.apply(inv, forget, ".tmpl update", "/etc/hosts update")
			if after := boot(); fqdn != inv.Name {
				hosttest.WantEqual(t, after, own)
			} else {
				hosttest.WantText(t, after, "!192.0.2.")
			}
		}
	}
}

// TestSandboxNetworkManager has Debian's NetworkManager merge our file with one of the host's.
func TestSandboxNetworkManager(t *testing.T) {
	s := newSandbox(t, debianFacts(), "apt-get")
	s.unpack("network-manager")
	s.facts.Programs = []string{"NetworkManager"}
	s.shell(`cat >/etc/NetworkManager/conf.d/99-own.conf; ln -s /bin/true /usr/local/bin/systemctl`, "[keyfile]\nunmanaged-devices=interface-name:own0\n")
	unmanaged := func() string { return s.shell(`NetworkManager --print-config | grep ^unmanaged-devices`, "") }

	inv := s.inventory("")
	s.apply(inv, system.Unmanaged, "zz-installer-pods.conf create", "service NetworkManager reload")
	hosttest.WantText(t, unmanaged(), "interface-name:own0", "interface-name:cali*", "interface-name:vxlan.calico")
	s.apply(s.inventory("plugins: {calico: {install: false}, flannel: {install: true}}"), system.Unmanaged, "update")
	hosttest.WantText(t, unmanaged(), "interface-name:own0", "interface-name:flannel*", "!cali")
	s.apply(inv, func(h *host.Host, _ *inventory.Cluster) engine.Action { return system.Undo(h) }, "remove")
	hosttest.WantEqual(t, unmanaged(), "unmanaged-devices=interface-name:own0\n")
}
