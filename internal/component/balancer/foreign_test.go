package balancer

import (
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"installer/internal/diag"
	"installer/internal/host"
	"installer/internal/host/hosttest"
	"installer/internal/inventory"
)

func fixture(t *testing.T, name string) string {
	text, err := os.ReadFile("testdata/" + name)
	must(t, err)
	return string(text)
}

// difference lists the lines that have gone, and then the new ones.
func difference(before, after string) string {
	var lines []string
	only := func(mark, text, other string) {
		for line := range strings.Lines(text) {
			if !slices.Contains(slices.Collect(strings.Lines(other)), line) {
				lines = append(lines, mark+strings.Join(strings.Fields(line), " "))
			}
		}
	}
	only("-", before, after)
	only("+", after, before)
	return strings.Join(lines, "; ")
}

func mention(inv *inventory.Cluster, prefix string, keys ...string) {
	inv.SetByUser = map[string]bool{}
	for _, key := range keys {
		inv.SetByUser[prefix+key] = true
	}
}

func newNode(name, address string) inventory.Node {
	return inventory.Node{Name: name, InternalAddress: netip.MustParseAddr(address)}
}

func editorOf(text string) *haproxyEditor {
	inv := withIngress("192.0.2.")
	inv.Services.LoadBalancer.Ingress = false
	return &haproxyEditor{
		haproxyFile: parseHAProxy(text), node: inv.Nodes[0], inv: inv,
		members: Members{slices.Clone(controlPlanesOf(inv)), slices.Clone(inv.Nodes[5:]), slices.Clone(inv.Nodes[5:])},
		resolve: func(string) []netip.Addr { return []netip.Addr{netip.MustParseAddr("192.0.2.14")} },
	}
}

func TestOnlyWhatDiffersChangesInAForeignHAProxy(t *testing.T) {
	before := fixture(t, "foreign-haproxy.cfg")
	for want, arrange := range map[string]func(*haproxyEditor){
		"": func(e *haproxyEditor) {
			mention(e.inv, "services.loadbalancer.", "haproxy.defaults.timeout_client", "haproxy.global.maxconn",
				"target_ports.http", "proxy_protocol")
		},
		"+server cp4 192.0.2.16:6443 check port 6443": func(e *haproxyEditor) {
			e.members.ControlPlanes = append(e.members.ControlPlanes, newNode("cp4", "192.0.2.16"))
		},
		"-server first 192.0.2.13:6443 check port 6443 id 1": func(e *haproxyEditor) {
			e.members.ControlPlanes = e.members.ControlPlanes[1:]
		},
		"+server w3 192.0.2.23:20080 check port 20080 send-proxy": func(e *haproxyEditor) {
			e.members.Workers = append(e.members.Workers, newNode("w3", "192.0.2.23"))
		},
		"-server w1 192.0.2.21:20080 check port 20080 send-proxy": func(e *haproxyEditor) {
			e.members.Workers = e.members.Workers[:1]
		},
		"-timeout server 1m; +timeout client-fin 3m; +timeout server 2m": func(e *haproxyEditor) {
			mention(e.inv, "services.loadbalancer.haproxy.defaults.", "timeout_server", "timeout_client_fin")
		},
		"-server w1 192.0.2.21:20080 check port 20080 send-proxy; -server w2 192.0.2.22:20080 check port 20080 send-proxy; " +
			"+server w1 192.0.2.21:21080 check port 21080; +server w2 192.0.2.22:21080 check port 21080": func(e *haproxyEditor) {
			e.inv.Services.LoadBalancer.TargetBackend, e.inv.Services.LoadBalancer.ProxyProtocol = "envoy", false
			mention(e.inv, "services.loadbalancer.", "target_backend", "proxy_protocol")
		},
	} {
		after := before
		for range 2 { // the second pass finds nothing to do
			e := editorOf(after)
			arrange(e)
			must(t, e.edit())
			after = e.String()
			hosttest.WantEqual(t, difference(before, after), want)
			hosttest.WantEqual(t, len(e.remarks), 0)
		}
	}
}

func TestForeignHAProxyOfOtherShapes(t *testing.T) {
	const three = " server a 192.0.2.13:6443\n server b cp2:6443\n server c ipv4@192.0.2.15:6443"
	edited := func(text string) *haproxyEditor {
		e := editorOf(text)
		must(t, e.edit())
		return e
	}
	for text, want := range map[string]string{
		"listen api\n bind :6443\n" + three:                             "",
		"listen api\n bind *:8443\n" + three:                            "",
		"listen api\r\n bind 192.0.2.250:6443\r\n" + three + "\r\n":     "",
		"listen api\n bind 192.0.2.11:6443\n" + three:                   "+bind 192.0.2.250:6443 transparent",
		"listen api\n bind :6443\n server a cp1\n server b cp2 check\n": "+server cp3 192.0.2.15 check",
	} {
		hosttest.WantEqual(t, difference(text, edited(text).String()), want)
	}

	const another = "listen api\n bind :6443\n server a 198.51.100.1:6443\n"
	hosttest.WantEqual(t, edited(another).String(), another)
	hosttest.WantText(t, strings.Join(edited(another).remarks, ""), "keep those backends yourself")

	const shop = "defaults\n mode http\nlisten shop\n bind :8080\n server a 198.51.100.1:80"
	after := edited(shop).String()
	hosttest.WantText(t, after, shop+"\n\nlisten kubernetes-api\n", "\tmode tcp\n", "server cp3 192.0.2.15:6443", "!state")
	hosttest.WantEqual(t, edited(after).String(), after)
}

func TestSamplesAreNobodysConfiguration(t *testing.T) {
	hosttest.WantEqual(t, parseHAProxy("global\n daemon\ndefaults\n mode http\n").isSample(), true)
	hosttest.WantEqual(t, parseHAProxy("frontend main\n bind *:5000\nbackend app\n server a 127.0.0.1:5001\n").isSample(), true)
	hosttest.WantEqual(t, parseHAProxy(fixture(t, "foreign-haproxy.cfg")).isSample(), false)
	hosttest.WantEqual(t, parseKeepalived("global_defs {\n router_id LVS_DEVEL\n}\n"+
		"vrrp_instance VI_1 {\n virtual_ipaddress {\n 192.168.200.16\n }\n}\n").isSample(), true)
	hosttest.WantEqual(t, parseKeepalived(fixture(t, "foreign-keepalived.conf")).isSample(), false)
}

func TestAnyTextSurvivesParsing(t *testing.T) {
	pieces := rapid.SampledFrom(strings.Split("listen |server |bind |vrrp_instance |a |:6443 |{ |} |#|!|\"|'|\\|\n|\r\n|\t", "|"))
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(pieces).Draw(t, "pieces"), "")
		keepalived := parseKeepalived(text)
		keepalived.isSample()
		if parseHAProxy(text).String() != text || keepalived.String() != text {
			t.Fatalf("%q has changed", text)
		}
		_ = editorOf(text).edit() // it must not panic
	})
}

func TestOnlyWhatDiffersChangesInAForeignKeepalived(t *testing.T) {
	before := fixture(t, "foreign-keepalived.conf")
	edit := func(text string, arrange func(*keepalivedEditor)) (string, error) {
		inv := sample("192.0.2.")
		e := &keepalivedEditor{keepalivedFile: parseKeepalived(text), host: hostOf(inv.Nodes[0], nil), inv: inv}
		arrange(e)
		err := e.edit()
		return e.String(), err
	}
	addPeer := func(e *keepalivedEditor) {
		e.inv.VIPs[0].Hosts = append(e.inv.VIPs[0].Hosts, inventory.VIPHost{Name: "cp1"})
	}
	for want, arrange := range map[string]func(*keepalivedEditor){
		"":                            func(e *keepalivedEditor) { e.inv.VIPs[0].Hosts = e.inv.VIPs[0].Hosts[:1] },
		"-priority 90; +priority 254": func(e *keepalivedEditor) { mention(e.inv, "vrrp_ips[0].", "hosts[0].priority") },
		"+192.0.2.13": func(e *keepalivedEditor) {
			addPeer(e)
			e.inv.VIPs[0].RouterID, e.inv.VIPs[0].Password = 77, "unknown1"
			mention(e.inv, "vrrp_ips[0].", "router_id", "password")
		},
	} {
		after := before
		for range 2 {
			var err error
			after, err = edit(after, arrange)
			must(t, err)
			hosttest.WantEqual(t, difference(before, after), want)
		}
	}

	after, err := edit(before, func(e *keepalivedEditor) { e.inv.VIPs[0].IP = netip.MustParseAddr("192.0.2.251") })
	must(t, err)
	hosttest.WantText(t, after, before[2:], "192.0.2.251 dev ens3", "track_script {\n\t\tports\n")
}

func TestFindInstances(t *testing.T) {
	const bare = "vrrp_instance db {\n priority high\n virtual_ipaddress { 2001:db8::9/64 }\n}\n"
	hosttest.WantEqual(t, fmt.Sprint(FindInstances(fixture(t, "foreign-keepalived.conf")+bare)),
		"[{[192.0.2.250] [192.0.2.12] 192.0.2.11 ens3 77 90 true} {[2001:db8::9] [] invalid IP  0 100 false}]")
}

func TestWhoeverGetsOurInstanceMustHearTheForeignOne(t *testing.T) {
	const unrelated = "vrrp_instance db {\n virtual_router_id 9\n virtual_ipaddress {\n 192.0.2.99\n }\n}\n"
	theirs := fixture(t, "foreign-keepalived.conf")
	for name, c := range map[string]struct {
		second, password string
		routerID         int
		stopped, frozen  bool
		want             string
	}{
		"no file":          {want: "set vrrp_ips[0].router_id to 77"},
		"not in service":   {second: theirs, stopped: true, want: "router_id to 77"},
		"another VIP only": {second: unrelated, want: "router_id to 77"},
		"never updated":    {frozen: true, want: "router_id to 77"},
		"no password":      {routerID: 77, want: "set vrrp_ips[0].password"},
		"both typed":       {routerID: 77, password: "unknown1"},
		"both foreign":     {second: theirs},
	} {
		t.Run(name, func(t *testing.T) {
			inv := sample("192.0.2.")
			inv.Services.LoadBalancer.Keepalived.KeepConfigsUpdated = !c.frozen
			if c.routerID != 0 {
				inv.VIPs[0].RouterID = c.routerID
			}
			if c.password != "" {
				inv.VIPs[0].Password = "unknown1"
			}
			var pair []*host.Host
			for i, config := range []string{theirs, c.second} {
				conn := &fakeConn{files: map[string]string{"/etc/keepalived/keepalived.conf": config}}
				if i == 0 || !c.stopped {
					conn.answers = map[string]string{"systemctl show": "ActiveState=active\n"}
				}
				h := hostOf(inv.Nodes[i], conn)
				h.Facts.Listeners = []host.Listener{{Process: "haproxy"}}
				pair = append(pair, h)
			}
			for _, h := range pair {
				_, err := AnyKeepalived(h, inv, pair).Check(t.Context())
				if c.want == "" {
					must(t, err)
					continue
				}
				hosttest.WantError(t, err, "lb2 would hold 192.0.2.250 beside lb1", c.want, "!unknown1")
				hosttest.WantEqual(t, diag.IsRefusal(err), true)
			}
		})
	}
}

func TestAnIngressBackendThatIsNotFollowedIsReported(t *testing.T) {
	stale := strings.Replace(fixture(t, "foreign-haproxy.cfg"), "    balance source\n",
		"    server gone 192.0.2.29:20080 send-proxy\n", 1)
	e := editorOf(stale)
	mention(e.inv, "services.loadbalancer.", "target_ports.http", "proxy_protocol")
	must(t, e.edit())
	hosttest.WantEqual(t, e.String(), stale)
	hosttest.WantText(t, strings.Join(e.remarks, ""), "web_nodes, behind port 80, does not list exactly the workers")

	for key, want := range map[string]string{"target_backend": "port 21080", "proxy_protocol": "send-proxy"} {
		e = editorOf(stale)
		e.inv.Services.LoadBalancer.TargetBackend, e.inv.Services.LoadBalancer.ProxyProtocol = "envoy", false
		mention(e.inv, "services.loadbalancer.", key)
		hosttest.WantError(t, e.edit(), "web_nodes", want)
		e.members.Workers = nil // a recovery must get through
		must(t, e.edit())
	}

	e = editorOf(fixture(t, "foreign-haproxy.cfg") + "listen shop\n bind 192.0.2.9:80\n server a 198.51.100.1:80\n")
	mention(e.inv, "services.loadbalancer.", "target_ports.http", "proxy_protocol")
	must(t, e.edit())
	hosttest.WantEqual(t, len(e.remarks), 0)
}

func TestIngressPortsFromAnotherFileAreNotOpenedAgain(t *testing.T) {
	const api = "listen api\n bind :6443\n server a cp1\n server b cp2\n server c cp3\n"
	for port, want := range map[int]string{80: "port 80 from another file", 443: "port 443 from another file", 8080: ""} {
		e := editorOf(api)
		e.inv.Services.LoadBalancer.Ingress, e.held = true, map[int]bool{port: true}
		must(t, e.edit())
		hosttest.WantEqual(t, e.String() == api, want != "")
		hosttest.WantText(t, strings.Join(e.remarks, ""), want)
	}
}
