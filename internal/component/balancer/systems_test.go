package balancer

import (
	"slices"
	"strings"
	"testing"

	"installer/internal/diag"
	"installer/internal/host"
	"installer/internal/host/hosttest"
)

func TestOnlyTheSystemsThatNeedItDiffer(t *testing.T) {
	inv := sample("192.0.2.")
	config, err := renderHAProxy(inv.Nodes[0], inv, controlPlanesOf(inv))
	must(t, err)
	on := func(facts host.Facts) *host.Host {
		h := host.New(inv.Nodes[0], nil)
		h.Facts = facts
		return h
	}

	debian := on(host.Facts{Family: host.Debian})
	hosttest.WantEqual(t, forRelease(debian, config), config)
	hosttest.WantEqual(t, len(scripts(debian)), 1)
	hosttest.WantEqual(t, scripts(debian)[0].Content, hookScript)
	hosttest.WantText(t, strings.Join(Packages(debian, inv), " "), "!socat")

	nine := on(host.Facts{Family: host.RHEL, OSVersion: "9.4", SELinuxConfig: true, Programs: []string{"curl"}})
	hosttest.WantText(t, forRelease(nine, config), "no strict-limits")
	hosttest.WantText(t, scripts(nine)[0].Content, "!telnet", askScriptPath, "restorecon")
	hosttest.WantText(t, trackScript(nine), "!telnet", askScriptPath)
	hosttest.WantEqual(t, slices.Contains(Packages(nine, inv), "socat"), true)

	eight := on(host.Facts{Family: host.RHEL, OSVersion: "8.10", Programs: []string{"curl", "curl-telnet"}})
	hosttest.WantText(t, forRelease(eight, config), "!strict-limits")
	hosttest.WantText(t, forRelease(eight, "global\n\tno strict-limits\n"), "strict-limits")
	hosttest.WantEqual(t, slices.Contains(Packages(eight, inv), "socat"), false)
}

func TestMetricsNeedTheExporter(t *testing.T) {
	inv := sample("192.0.2.")
	inv.Services.Metrics = true
	config, err := renderHAProxy(inv.Nodes[0], inv, controlPlanesOf(inv))
	must(t, err)
	h := host.New(inv.Nodes[0], nil)
	h.Facts = host.Facts{Family: host.Debian}
	hosttest.WantText(t, forRelease(h, config), "\nfrontend metrics\n\tbind 192.0.2.11:8405\n",
		"deny unless { path /metrics }", "use-service prometheus-exporter")

	objection := diag.Refuse("unknown service name 'prometheus-exporter'")
	explained := explainExporter(t.Context(), h, config, objection)
	hosttest.WantError(t, explained, "services.metrics needs a haproxy that was built with")
	hosttest.WantEqual(t, diag.IsRefusal(explained), true)
	hosttest.WantEqual(t, explainExporter(t.Context(), h, config, nil), nil)

	h.Facts = host.Facts{Family: host.RHEL, OSVersion: "8.10"}
	hosttest.WantText(t, forRelease(h, config), "!metrics", "!prometheus", "server cp3 192.0.2.15:6443 check check-ssl verify none tcp-ut 10s\n")
}
