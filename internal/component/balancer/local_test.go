package balancer

import (
	"regexp"
	"strings"
	"testing"

	"installer/internal/host/hosttest"
	"installer/internal/inventory"
)

func TestWhereNodeLocalHostsListen(t *testing.T) {
	binds := func(prefix string, index int, roles ...inventory.Role) string {
		inv := withIngress(prefix)
		inv.Services.LoadBalancer.Mode, inv.Services.Metrics = inventory.NodeLocalMode, index > 1
		node := inv.Nodes[index]
		node.Roles = append(node.Roles, roles...)
		config, err := wantedHAProxy(node, ownUse(node, inv), controlPlanesOf(inv))
		must(t, err)
		hosttest.WantEqual(t, strings.Contains(config, "verify none tcp-ut 5s\n"), node.InKubernetes())
		return strings.Join(regexp.MustCompile(`bind \S+`).FindAllString(config, -1), ", ")
	}
	hosttest.WantEqual(t, binds("192.0.2.", 2), "bind 127.0.0.1:6444")
	hosttest.WantEqual(t, binds("2001:db8::", 5), "bind [::1]:6444")
	hosttest.WantEqual(t, binds("192.0.2.", 0), "bind :6443, bind :80, bind :443")
	hosttest.WantEqual(t, binds("192.0.2.", 0, inventory.Worker),
		"bind 192.0.2.250:6443, bind 127.0.0.1:6444, bind 192.0.2.250:80, bind 192.0.2.250:443")
}
