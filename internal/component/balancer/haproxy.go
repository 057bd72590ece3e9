package balancer

import (
	"context"
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/resource"
)

const (
	haproxyConfig = "/etc/haproxy/haproxy.cfg"
	haproxyHook   = "/etc/haproxy/installer-hook.sh"
	// These two names have labels in the stock SELinux policy.
	haproxySocket = "/run/haproxy.sock"
	haproxyState  = "/run/haproxy.state"
	proxyName     = "kubernetes-api"

	hookCommand   = "/bin/sh -eu " + haproxyHook + " " + haproxyConfig + " " + haproxySocket + " " + haproxyState
	haproxyDropIn = header + `[Unit]
StartLimitIntervalSec=0

[Service]
Restart=always
RestartSec=1
ExecStartPre=-` + hookCommand + `
ExecReload=
ExecReload=/usr/sbin/haproxy -c -q -f ` + haproxyConfig + `
ExecReload=` + hookCommand + ` $MAINPID
`
)

//go:embed haproxy-hook.sh
var hookScript string

// HAProxy keeps haproxy running with planes as its backends. A change is validated, then reloaded.
func HAProxy(h *host.Host, inv *inventory.Cluster, planes []inventory.Node) engine.Action {
	config, err := wantedHAProxy(h.Node, inv, planes)
	if err != nil {
		return failed(err)
	}
	return configured(h, resource.Service{
		Unit: "haproxy", Reload: true,
		Files: []resource.File{
			{Path: haproxyHook, Content: hookScript},
			{Path: "/etc/systemd/system/haproxy.service.d/installer.conf", Content: haproxyDropIn},
		},
		Edited:   []resource.File{{Path: haproxyConfig, Content: config}},
		Validate: validator(h, config, "haproxy", "-c", "-f"),
		Healthy:  func(ctx context.Context) error { return awaitLoaded(ctx, h) },
	}, inv.Services.LoadBalancer.HAProxy.KeepConfigsUpdated, func(present string) bool {
		return strings.Contains(present, strconv.Itoa(apiPort)) // the package's sample does not
	})
}

// Edited reports whether the host's haproxy.cfg differs from the one that HAProxy would write.
func Edited(ctx context.Context, h *host.Host, inv *inventory.Cluster, planes []inventory.Node) (bool, error) {
	wanted, err := wantedHAProxy(h.Node, inv, planes)
	if err != nil {
		return false, err
	}
	present, err := h.ReadFile(ctx, haproxyConfig)
	return err == nil && present != wanted, err
}

var revisionLine = regexp.MustCompile(`(?m)^\tdescription (revision-\w+)$`)

// awaitLoaded waits until haproxy answers with the revision of the file on disk, which after a failure is the
// old one again. A user's own file has none, and there the hook's sight of a new worker is all the proof.
func awaitLoaded(ctx context.Context, h *host.Host) error {
	config, err := h.ReadFile(ctx, haproxyConfig)
	if err != nil {
		return err
	}
	revision := revisionLine.FindStringSubmatch(config)
	if revision == nil {
		return nil
	}
	return engine.Await(ctx, "haproxy to load its configuration", 20*time.Second, func(ctx context.Context) error {
		info, err := runtime{h, haproxySocket}.ask(ctx, "show info")
		if err == nil && !strings.Contains(info, revision[1]) {
			return errors.New("it still runs the old one")
		}
		return err
	})
}

func wantedHAProxy(node inventory.Node, inv *inventory.Cluster, planes []inventory.Node) (string, error) {
	config, err := suppliedConfig(inv.Services.LoadBalancer.HAProxy.OwnConfig)
	if err == nil && config == "" {
		config, err = renderHAProxy(node, inv, planes)
	}
	if err != nil {
		return "", fmt.Errorf("haproxy configuration: %w", err)
	}
	return config, nil
}

func renderHAProxy(node inventory.Node, inv *inventory.Cluster, planes []inventory.Node) (string, error) {
	settings := inv.Services.LoadBalancer.HAProxy
	var c configText
	c.line("global")
	c.line("\tdescription revision")
	c.line("\tlog /dev/log local0 notice")
	c.line("\tuser haproxy")
	c.line("\tgroup haproxy")
	c.line("\tmaxconn %d", settings.Global.MaxConn)
	c.line("\tno strict-limits") // a host whose limit on open files is just short of maxconn still gets a balancer
	c.line("\tstats socket " + haproxySocket + " mode 600 level admin expose-fd listeners")
	c.line("\tserver-state-file " + haproxyState)
	c.line("\tmax-spread-checks 100ms")

	c.line("\ndefaults")
	c.line("\tmode tcp")
	c.line("\tlog global")
	c.line("\tmaxconn %d", settings.Defaults.MaxConn)
	c.line("\ttimeout connect %s", settings.Defaults.TimeoutConnect)
	c.line("\ttimeout client %s", settings.Defaults.TimeoutClient)
	c.line("\ttimeout server %s", settings.Defaults.TimeoutServer)
	c.line("\ttimeout tunnel %s", settings.Defaults.TimeoutTunnel)
	c.line("\ttimeout client-fin %s", settings.Defaults.TimeoutClientFin)
	c.line("\ttimeout check 3s")

	c.line("\nlisten " + proxyName)
	if err := bind(&c, node, vipsOf(node, inv)); err != nil {
		return "", err
	}
	c.line("\tbalance roundrobin")
	c.line("\tretries %d", max(3, len(planes)))
	c.line("\toption redispatch 1")
	c.line("\tload-server-state-from-file global")
	c.line("\toption httpchk GET /readyz")
	// An API server that is still loading its RBAC rules also says 403, and then says it to every client.
	if restrictsAnonymous(inv) {
		c.line("\thttp-check expect rstatus ^(200|401|403)$")
	} else {
		c.line("\thttp-check expect rstatus ^(200|401)$")
	}
	c.line("\tdefault-server inter 1s fastinter 250ms downinter 300ms rise 1 fall 2 tcp-ut 10s")
	for _, plane := range slices.SortedFunc(slices.Values(planes), func(a, b inventory.Node) int { return strings.Compare(a.Name, b.Name) }) {
		c.line("\tserver %s "+endpoint(plane.InternalAddress)+" check check-ssl verify none", plane.Name)
	}

	config, err := c.result()
	digest := sha256.Sum256([]byte(config))
	return strings.Replace(config, "description revision", fmt.Sprintf("description revision-%x", digest[:6]), 1), err
}

// bind leaves the node's own address to its API server if it has another role, and stays off a VIP that is marked "not bind".
func bind(c *configText, node inventory.Node, held []inventory.VIP) error {
	vips := slices.DeleteFunc(slices.Clone(held), func(vip inventory.VIP) bool { return vip.Params.MaintenanceType == "not bind" })
	switch {
	case node.InKubernetes() && len(vips) == 0:
		return fmt.Errorf("%s is a balancer with another role, so it needs an address in vrrp_ips to listen on", node.Name)
	case node.InKubernetes() || len(vips) < len(held):
		if !node.InKubernetes() {
			c.line("\tbind " + endpoint(node.InternalAddress))
			if outside, err := netip.ParseAddr(node.Address); err == nil && outside != node.InternalAddress {
				c.line("\tbind " + endpoint(outside) + " transparent") // it may be a router's
			}
		}
		for _, vip := range vips {
			c.line("\tbind " + endpoint(vip.IP) + " transparent") // while another host holds it, too
		}
	case node.InternalAddress.Is6() || slices.ContainsFunc(vips, func(vip inventory.VIP) bool { return vip.IP.Is6() }):
		c.line("\tbind :::%d v4v6", apiPort)
	default:
		c.line("\tbind :%d", apiPort)
	}
	return nil
}

func endpoint(ip netip.Addr) string { return netip.AddrPortFrom(ip.WithZone(""), apiPort).String() }

// restrictsAnonymous reports whether the inventory may keep a ready API server from showing /readyz to haproxy.
func restrictsAnonymous(inv *inventory.Cluster) bool {
	apiServer, _ := inv.Services.Kubeadm["apiServer"].(map[string]any)
	shared, _ := apiServer["extraArgs"].(map[string]any)
	restricts := func(flags map[string]any) bool {
		anonymous, err := strconv.ParseBool(fmt.Sprint(flags["anonymous-auth"]))
		return err == nil && !anonymous || flags["authentication-config"] != nil
	}
	return restricts(shared) || slices.ContainsFunc(inv.Services.KubeadmPatches["apiServer"], func(p inventory.Patch) bool { return restricts(p.Patch) })
}
