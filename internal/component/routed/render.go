package routed

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"installer/internal/layout"
	"installer/internal/resource"
)

const (
	folder       = layout.State + "/routed"
	scriptPath   = folder + "/network.sh"
	unitName     = "installer-routed.service"
	unitPath     = "/etc/systemd/system/" + unitName
	enabledPath  = "/etc/systemd/system/multi-user.target.wants/" + unitName
	networkdPath = "/etc/systemd/networkd.conf.d/installer-routed.conf"
	conflistPath = "/etc/cni/net.d/10-routed.conflist"
	chain        = "INSTALLER-ROUTED"
)

const unit = `# Written by installer. Edits are overwritten.
[Unit]
Description=Routes and packet rules of the pod network
Wants=network-online.target
After=network-online.target firewalld.service iptables.service nftables.service ufw.service
Before=kubelet.service

[Service]
Type=oneshot
RemainAfterExit=yes
%s
[Install]
WantedBy=multi-user.target
`

const networkd = "# Written by installer. " +
	`Without it, a restart of systemd-networkd deletes the routes to other nodes' pods.
[Network]
ManageForeignRoutes=no
`

// Version 0.4.0 is the newest that the plugins of every supported distribution speak.
const conflist = `{
  "cniVersion": "0.4.0",
  "name": "routed",
  "plugins": [
    {
      "type": "bridge",
      "bridge": "cni0",
      "mtu": %d,
      "isDefaultGateway": true,
      "forceAddress": true,
      "hairpinMode": true,
      "ipam": {"type": "host-local", "ranges": [%s]}
    },
    {"type": "portmap", "capabilities": {"portMappings": true}}
  ]
}
`

// rule is a packet rule, spelt as iptables -S prints it.
type rule struct{ table, text string }

func rules(pods netip.Prefix) []rule {
	return []rule{
		{"nat", fmt.Sprintf("-A %s -s %s ! -d %[2]s -j MASQUERADE", chain, pods)},
		{"filter", fmt.Sprintf("-A %s -s %s -j ACCEPT", chain, pods)},
		{"filter", fmt.Sprintf("-A %s -d %s -j ACCEPT", chain, pods)},
	}
}

func family(pods netip.Prefix) string {
	if pods.Addr().Is6() {
		return "6"
	}
	return "4"
}

// bootFiles are what restores the network at boot, but for the list of routes.
func bootFiles(subnets []netip.Prefix) []resource.File {
	files := []resource.File{{Path: scriptPath, Content: networkScript}}
	var commands strings.Builder
	for _, pods := range subnets {
		files = append(files, resource.File{Path: folder + "/rules" + family(pods), Content: rulesFile(pods)})
		fmt.Fprintf(&commands, "ExecStart=/bin/sh -eu %s apply %s\n", scriptPath, family(pods))
	}
	return append(files, resource.File{Path: unitPath, Content: fmt.Sprintf(unit, commands.String())},
		resource.File{Path: networkdPath, Content: networkd})
}

func rulesFile(pods netip.Prefix) string {
	var restore strings.Builder
	for _, table := range []string{"nat", "filter"} {
		fmt.Fprintf(&restore, "*%s\n:%s - [0:0]\n", table, chain)
		for _, rule := range rules(pods) {
			if rule.table == table {
				restore.WriteString(rule.text + "\n")
			}
		}
		restore.WriteString("COMMIT\n")
	}
	return restore.String()
}

func conflistFile(mtu int, own []netip.Prefix) string {
	var ranges []string
	for _, pods := range own {
		ranges = append(ranges, fmt.Sprintf(`[{"subnet": "%s"}]`, pods))
	}
	return fmt.Sprintf(conflist, mtu, strings.Join(ranges, ", "))
}

func routesFile(gateways map[string]string) string {
	var text strings.Builder
	for _, pods := range slices.Sorted(maps.Keys(gateways)) {
		text.WriteString(pods + " " + gateways[pods] + "\n")
	}
	return text.String()
}
