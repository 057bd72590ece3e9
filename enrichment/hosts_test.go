package enrichment

import (
	"fmt"
	"strings"
	"testing"
)

const oneHost = "cluster_name: a\nnodes: [{name: n, internal_address: 192.0.2.1, roles: [control-plane]}]\n"

func TestHostKeysInEverySpelling(t *testing.T) {
	loaded := load(t, oneHost+`
services:
  packages:
    install: [socat, '{{ "" }}', '<<': merge]
    upgrade: {exclude: [kernel*]}
    remove:
    package_manager: {repositories: {own: {enabled: 1, baseurl: 'https://a.test/$basearch', password: hidden}}}
    associations: {haproxy: {package_name: haproxy=2.*, service_name: own.service}, rhel9: {haproxy: {package_name: [a-1*, b]}}}
  ntp: {chrony: {servers: [a.test iburst], makestep: 5 10}, timesyncd: {Time: {NTP: [b.test]}}}
  resolv.conf: {search: default, nameservers: ['2001:db8::1']}
  sysctl: {vm.swappiness: 1, vm.dirty_ratio: 5}
patches:
- {groups: [control-plane], services: {sysctl: {vm.swappiness: 2}}}
- {nodes: [n], services: {sysctl: {vm.swappiness: 3, vm.dirty_ratio: {install: false}}}}
- {groups: [balancer], services: {sysctl: {vm.swappiness: 4}}}
globals: {nodes: {ready: {retries: 3}}}
procedure_history: {delete_threshold: 7}
`)
	checkReloads(t, loaded)
	inv := loaded.Cluster
	packages, sysctl := inv.Services.Packages, inv.SysctlOf(inv.Nodes[0])
	haproxy := packages.Association("rhel9", "haproxy")
	got := fmt.Sprintln(packages.Install, packages.Upgrade, haproxy.Packages, haproxy.Service, packages.Association("debian", "haproxy").Packages,
		sysctl["vm.swappiness"]+sysctl["vm.dirty_ratio"], inv.Globals.Nodes.Ready.Limit(), inv.History)
	if want := "{[socat] []} {[*] [kernel*]} [a-1* b] own [haproxy=2.*] 3 15s {5 7}\n"; got != want {
		t.Errorf("got  %swant %s", got, want)
	}
	if shown, _ := loaded.YAML(); strings.Contains(string(shown), "hidden") {
		t.Error("the repository's password is shown")
	}
}

func TestHostKeySlips(t *testing.T) {
	for text, want := range map[string]string{
		"services: {packages: {install: [a b]}}":                                    "one package",
		"services: {packages: {install: socat}}":                                    "services.packages.install",
		"services: {packages: {remove: ['*']}}":                                     "the whole system",
		"services: {packages: {install: {exclude: [a]}}}":                           "needs include",
		"services: {packages: {package_manager: {repositories: ['https://a']}}}":    "a line such as deb",
		"services: {packages: {package_manager: {repositories: deb http://a b c}}}": "put a dash",
		"services: {resolv.conf: {nameservers: [1.2.3]}}":                           "not an IP address",
		"services: {kernel_security: {apparmor: {enforce: [a], disable: [a]}}}":     "duplicate profile a",
		"patches: [{services: {sysctl: {vm.swappiness: 1}}}]":                       "needs groups or nodes",
	} {
		if _, err := parse(oneHost + text); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), ":3:") {
			t.Errorf("%s\ngot %v, want %q on line 3", text, err, want)
		}
	}
}
