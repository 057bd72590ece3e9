package balancer

import (
	"flag"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/host/hosttest"
	"installer/internal/inventory"
	"installer/internal/jinja"
	"installer/internal/secret"
)

const haproxyConfig, keepalivedConfig = "/etc/haproxy/haproxy.cfg", "/etc/keepalived/keepalived.conf"

var update = flag.Bool("update", false, "rewrite the golden files")

// sample returns two balancers with one VIP, and three control planes. prefix is an address without its last part.
func sample(prefix string) *inventory.Cluster {
	address := func(n int) netip.Addr { return netip.MustParseAddr(fmt.Sprint(prefix, n)) }
	inv := &inventory.Cluster{VIPs: []inventory.VIP{{
		IP: address(250), ID: "0123456789", RouterID: 250, Password: "sesame12",
		Hosts: []inventory.VIPHost{{Name: "lb1", Priority: 254, Interface: "auto"}, {Name: "lb2", Priority: 253, Interface: "auto"}},
	}}}
	for i, name := range []string{"lb1", "lb2", "cp1", "cp2", "cp3"} {
		role := inventory.ControlPlane
		if i < 2 {
			role = inventory.Balancer
		}
		inv.Nodes = append(inv.Nodes, inventory.Node{Name: name, InternalAddress: address(11 + i), Roles: []inventory.Role{role}})
	}
	managed := inventory.OwnConfig{KeepConfigsUpdated: true}
	inv.Services.LoadBalancer = inventory.LoadBalancer{
		Keepalived: inventory.Keepalived{OwnConfig: managed},
		HAProxy: inventory.HAProxy{OwnConfig: managed, Global: inventory.HAProxyGlobal{MaxConn: 10000}, Defaults: inventory.HAProxyDefaults{
			TimeoutConnect: "2s", TimeoutClient: "1m", TimeoutServer: "2m", TimeoutTunnel: "60m", TimeoutClientFin: "3m", MaxConn: 9000,
		}},
	}
	return inv
}

func controlPlanesOf(inv *inventory.Cluster) []inventory.Node { return inv.Nodes[2:5] }

// withIngress adds two workers, and the listeners that lead to them.
func withIngress(prefix string) *inventory.Cluster {
	inv := sample(prefix)
	for i, name := range []string{"w2", "w1"} {
		address := netip.MustParseAddr(fmt.Sprint(prefix, 22-i))
		inv.Nodes = append(inv.Nodes, inventory.Node{Name: name, InternalAddress: address, Roles: []inventory.Role{inventory.Worker}})
	}
	settings := &inv.Services.LoadBalancer
	settings.Ingress, settings.ProxyProtocol, settings.TargetBackend = true, true, "nginx"
	settings.TargetPorts = inventory.TargetPorts{HTTP: 20080, HTTPS: 20443, EnvoyHTTP: 21080, EnvoyHTTPS: 21443}
	return inv
}

func hostOf(node inventory.Node, conn *fakeConn) *host.Host {
	h := host.New(node, conn)
	h.Facts.Programs = []string{"curl"}
	h.Facts.Addresses = []host.Address{{Interface: "ens3", Prefix: netip.PrefixFrom(node.InternalAddress, 24)}}
	return h
}

func golden(t *testing.T, name, got string, err error) {
	t.Helper()
	must(t, err)
	path := filepath.Join("testdata", name)
	if *update {
		must(t, os.WriteFile(path, []byte(got), 0o644))
	}
	want, err := os.ReadFile(path)
	must(t, err)
	if got != string(want) {
		t.Errorf("%s differs; got:\n%s", path, got)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestRenderedFiles(t *testing.T) {
	for family, prefix := range map[string]string{"ipv4": "192.0.2.", "ipv6": "2001:db8::"} {
		inv := sample(prefix)
		node := inv.Nodes[0]
		config, err := renderHAProxy(node, inv, controlPlanesOf(inv))
		golden(t, "haproxy-dedicated-"+family+".cfg", config, err)
		config, err = renderKeepalived(hostOf(node, nil), inv)
		golden(t, "keepalived-"+family+".conf", config, err)
		node.Roles = []inventory.Role{inventory.Balancer, inventory.ControlPlane}
		config, err = renderHAProxy(node, inv, controlPlanesOf(inv))
		golden(t, "haproxy-shared-"+family+".cfg", config, err)
		inv = withIngress(prefix)
		config, err = renderHAProxy(node, inv, controlPlanesOf(inv))
		golden(t, "haproxy-ingress-"+family+".cfg", config, err)
	}
}

func TestOrderOfNodesChangesNothing(t *testing.T) {
	inv := sample("192.0.2.")
	controlPlanes := controlPlanesOf(inv)
	first, _ := renderHAProxy(inv.Nodes[0], inv, controlPlanes)
	second, _ := renderHAProxy(inv.Nodes[0], inv, []inventory.Node{controlPlanes[2], controlPlanes[0], controlPlanes[1]})
	if first != second {
		t.Errorf("reordering gave:\n%s", second)
	}
}

func TestForbiddenCountsAsUpOnlyWithoutAnonymousAccess(t *testing.T) {
	for _, test := range []struct {
		flags map[string]any
		want  bool
	}{
		{nil, false},
		{map[string]any{"anonymous-auth": "true"}, false},
		{map[string]any{"anonymous-auth": "false"}, true},
		{map[string]any{"authentication-config": "/etc/auth.yaml"}, true},
	} {
		shared, patched := sample("192.0.2."), sample("192.0.2.")
		shared.Services.Kubeadm = map[string]any{"apiServer": map[string]any{"extraArgs": test.flags}}
		patched.Services.KubeadmPatches = map[string][]inventory.Patch{"apiServer": {{Patch: test.flags}}}
		for _, inv := range []*inventory.Cluster{shared, patched} {
			config, err := renderHAProxy(inv.Nodes[0], inv, controlPlanesOf(inv))
			must(t, err)
			if strings.Contains(config, "|403") != test.want || !strings.Contains(config, "|401") {
				t.Errorf("flags %v gave:\n%s", test.flags, config)
			}
		}
	}
}

func TestNoValueBreaksOutOfItsWord(t *testing.T) {
	must(t, flag.Set("rapid.seed", "1"))
	render := func(inv *inventory.Cluster) (string, error) {
		haproxy, err := renderHAProxy(inv.Nodes[0], inv, controlPlanesOf(inv))
		if err != nil {
			return "", err
		}
		keepalived, err := renderKeepalived(hostOf(inv.Nodes[0], nil), inv)
		return haproxy + keepalived, err
	}
	shape := func(text string) string {
		counts := []int{len(strings.Fields(strings.Replace(text, "label vip_", "", 1)))}
		for _, special := range "\n#!\"'\\${}~@" {
			counts = append(counts, strings.Count(text, string(special)))
		}
		return fmt.Sprint(counts)
	}
	usual, err := render(withIngress("192.0.2."))
	must(t, err)
	for field, set := range map[string]func(*inventory.Cluster, string){
		"name":      func(inv *inventory.Cluster, v string) { inv.Nodes[2].Name = v },
		"worker":    func(inv *inventory.Cluster, v string) { inv.Nodes[5].Name = v },
		"timeout":   func(inv *inventory.Cluster, v string) { inv.Services.LoadBalancer.HAProxy.Defaults.TimeoutClient = v },
		"id":        func(inv *inventory.Cluster, v string) { inv.VIPs[0].ID = v },
		"interface": func(inv *inventory.Cluster, v string) { inv.VIPs[0].Hosts[0].Interface = v },
		"password":  func(inv *inventory.Cluster, v string) { inv.VIPs[0].Password = secret.Value(v) },
	} {
		rapid.Check(t, func(t *rapid.T) {
			value := rapid.StringOfN(rapid.RuneFrom([]rune("abcdef012.-_ \t\r\n#!\"'\\${}~@é")), 0, 4, -1).Draw(t, field)
			inv := withIngress("192.0.2.")
			set(inv, value)
			text, err := render(inv)
			if err != nil && field == "password" {
				t.Fatalf("a password was refused: %v", err)
			}
			if err == nil && shape(text) != shape(usual) {
				t.Fatalf("%s %q changed the file's structure:\n%s", field, value, text)
			}
		})
	}
}

func TestSuppliedConfig(t *testing.T) {
	file := filepath.Join(t.TempDir(), "own.cfg")
	must(t, os.WriteFile(file, []byte("from a file"), 0o600))
	for own, want := range map[inventory.OwnConfig]string{{}: "", {Config: "literal\n"}: "literal\n", {ConfigFile: file}: "from a file\n"} {
		if got, err := suppliedConfig(own, func() (jinja.Scope, error) { return nil, nil }); got != want || err != nil {
			t.Errorf("%+v gave %q, %v", own, got, err)
		}
	}
	inv := sample("192.0.2.")
	inv.Services.LoadBalancer.HAProxy.ConfigFile = file + ".missing"
	if _, err := HAProxy(hostOf(inv.Nodes[0], nil), inv, nil, nil).Check(t.Context()); err == nil || !strings.Contains(err.Error(), "own.cfg.missing") {
		t.Errorf("a missing file gave %v", err)
	}
}

func TestSharedBalancerNeedsAVIP(t *testing.T) {
	inv := sample("192.0.2.")
	if _, err := renderHAProxy(inv.Nodes[2], inv, controlPlanesOf(inv)); err == nil || !strings.Contains(err.Error(), "vrrp_ips") {
		t.Errorf("got %v", err)
	}
}

func TestPackages(t *testing.T) {
	inv := sample("192.0.2.")
	h := hostOf(inv.Nodes[0], nil)
	if got := fmt.Sprint(Packages(h, inv)); got != "[haproxy keepalived]" {
		t.Errorf("with a VIP: %s", got)
	}
	inv.VIPs, h.Facts.Programs = nil, nil
	if got := fmt.Sprint(Packages(h, inv)); got != "[haproxy curl]" {
		t.Errorf("with no VIP and no curl: %s", got)
	}
}

func TestAVIPMarkedNotBindIsNotBound(t *testing.T) {
	inv := sample("192.0.2.")
	inv.VIPs = append(inv.VIPs,
		inventory.VIP{IP: netip.MustParseAddr("192.0.2.251"), Hosts: inv.VIPs[0].Hosts, Params: inventory.VIPParams{MaintenanceType: "not bind"}})
	const vip = "\tbind 192.0.2.250:6443 transparent\n"
	for role, want := range map[inventory.Role]string{inventory.Balancer: "\tbind 192.0.2.11:6443\n" + vip, inventory.Worker: vip} {
		node := inv.Nodes[0]
		node.Roles = []inventory.Role{inventory.Balancer, role}
		config, err := renderHAProxy(node, inv, controlPlanesOf(inv))
		must(t, err)
		if !strings.Contains(config, proxyName+"\n"+want+"\tbalance") {
			t.Errorf("as %s:\n%s", role, config)
		}
	}
}

func TestIngressFollowsItsSettings(t *testing.T) {
	inv := withIngress("192.0.2.")
	inv.Services.LoadBalancer.TargetBackend, inv.Services.LoadBalancer.ProxyProtocol = "envoy", false
	config, err := renderHAProxy(inv.Nodes[0], inv, controlPlanesOf(inv))
	must(t, err)
	hosttest.WantText(t, config, "\tbind :80\n", "\tbind :443\n", "w1 192.0.2.21:21080 check\n", "w2 192.0.2.22:21443 check\n", "!send-proxy")
}

func TestOnlyTheMaintenanceConfigurationClosesAVIP(t *testing.T) {
	inv := withIngress("192.0.2.")
	inv.VIPs = append(inv.VIPs,
		inventory.VIP{IP: netip.MustParseAddr("192.0.2.251"), Hosts: inv.VIPs[0].Hosts, Params: inventory.VIPParams{MaintenanceType: "not bind"}})
	inv.Services.LoadBalancer.HAProxy.MaintenanceMode = true
	second, err := maintenanceHAProxy(inv.Nodes[0], inv, controlPlanesOf(inv))
	must(t, err)
	hosttest.WantText(t, second, "bind 192.0.2.11:443\n", "bind 192.0.2.250:443 transparent", "!192.0.2.251", "!bind :")
	usual, err := wantedHAProxy(inv.Nodes[0], inv, controlPlanesOf(inv))
	must(t, err)
	hosttest.WantText(t, usual, "bind :443\n", "bind :6443\n")
}

func TestAVIPOfTheSecondFamilyUsesTheSecondaryAddresses(t *testing.T) {
	inv := sample("192.0.2.")
	inv.VIPs[0].IP = netip.MustParseAddr("2001:db8::250")
	inv.Nodes[0].SecondaryAddress, inv.Nodes[1].SecondaryAddress = netip.MustParseAddr("2001:db8::11"), netip.MustParseAddr("2001:db8::12")
	h := hostOf(inv.Nodes[0], nil)
	h.Facts.Addresses = append(h.Facts.Addresses, host.Address{Interface: "ens4", Prefix: netip.MustParsePrefix("2001:db8::11/64")})
	config, err := renderKeepalived(h, inv)
	must(t, err)
	hosttest.WantText(t, config, "interface ens4", "version 3", "unicast_src_ip 2001:db8::11", "\t2001:db8::12\n", "!192.0.2")
	config, err = renderHAProxy(h.Node, inv, controlPlanesOf(inv))
	must(t, err)
	hosttest.WantText(t, config, "bind :::6443 v4v6")
}

func TestConfigFileIsATemplate(t *testing.T) {
	inv := withIngress("192.0.2.")
	own := inventory.OwnConfig{ConfigFile: filepath.Join(t.TempDir(), "own.j2")}
	haproxy := func() (jinja.Scope, error) { return haproxyScope(inv.Nodes[0], inv, controlPlanesOf(inv)[1:]) }
	keepalived := func() (jinja.Scope, error) { return keepalivedScope(hostOf(inv.Nodes[0], nil), inv) }
	for _, test := range []struct {
		scope      func() (jinja.Scope, error)
		text, want string
	}{
		{haproxy, "{{ bindings | join(' ') }} {{ target_ports.https }} {{ config_options['defaults']['maxconn'] }}", "0.0.0.0 :: 20443 9000\n"},
		{haproxy, "{% for n in nodes -%}\n{% if 'control-plane' in n['roles'] %}{{ n.name }}={{ n.internal_address }};{% endif %}\n{%- endfor %}",
			"cp2=192.0.2.14;cp3=192.0.2.15;\n"},
		{keepalived, "{% for v in vrrp_ips %}{{ v.interface }} {{ v.priority }} {{ v.password }} {{ v.source }} {{ v.peers[0] }}{% endfor %}",
			"ens3 254 sesame12 192.0.2.11 192.0.2.12\n"},
		{keepalived, "{{ globals | length }}{% if globals['vrrp_garp_master_refresh'] is defined %} set{% endif %}", "0\n"},
	} {
		must(t, os.WriteFile(own.ConfigFile, []byte(test.text), 0o600))
		got, err := suppliedConfig(own, test.scope)
		must(t, err)
		hosttest.WantEqual(t, got, test.want)
	}
	must(t, os.WriteFile(own.ConfigFile, []byte("{{ bindngs }}"), 0o600))
	_, err := suppliedConfig(own, haproxy)
	hosttest.WantError(t, err, "own.j2", "bindngs")
}

func TestAnAdoptedIngressIsNotClosedByDefault(t *testing.T) {
	b, inv := newBench(t), sample("192.0.2.")
	b.files[haproxyConfig] = "frontend https\n    bind    0.0.0.0:443\n"
	hosttest.WantError(t, engine.Converge(b.ctx, HAProxy(b.host, inv, b.controlPlanes, nil)), "set services.loadbalancer.ingress")
	b.expect(t, 0)
	inv.SetByUser = map[string]bool{"services.loadbalancer.ingress": true}
	must(t, refuseLostIngress(b.ctx, b.host, inv, header))
}
