package balancer

import (
	"cmp"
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

	"installer/internal/diag"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/jinja"
	"installer/internal/overlay"
	"installer/internal/resource"
)

const (
	haproxyHook = "/etc/haproxy/installer-hook.sh"
	// These two names have labels in the stock SELinux policy.
	haproxySocket = "/run/haproxy.sock"
	haproxyState  = "/run/haproxy.state"
	proxyName     = "kubernetes-api"
)

func haproxyDropIn(haproxy inventory.Association) string {
	hook := "/bin/sh -eu " + haproxyHook + " " + haproxy.Config + " " + haproxySocket + " " + haproxyState
	return header + `[Unit]
StartLimitIntervalSec=0

[Service]
Restart=always
RestartSec=1
ExecStartPre=-` + hook + `
ExecReload=
ExecReload=` + haproxy.Executable + ` -c -q -f ` + haproxy.Config + `
ExecReload=` + hook + ` $MAINPID
`
}

//go:embed haproxy-hook.sh
var hookScript string

// HAProxy keeps haproxy running with controlPlanes as the API's backends, and the inventory's workers as the ingress's.
// A change is validated, then reloaded. It is taken back if the API, which ready tries at an address, is lost by it.
func HAProxy(h *host.Host, inv *inventory.Cluster, controlPlanes []inventory.Node, ready Probe) engine.Action {
	inv = ownUse(h.Node, inv)
	config, err := wantedHAProxy(h.Node, inv, controlPlanes)
	if err != nil {
		return resource.Refused("%w", err)
	}
	generated := config
	config = forRelease(h, config)
	haproxy := h.Program("haproxy")
	files := append(scripts(h), resource.File{Path: dropInOf(h, "haproxy"), Content: haproxyDropIn(haproxy)})
	loadable := []string{haproxy.Config}
	if settings := inv.Services.LoadBalancer.HAProxy; settings.MaintenanceMode {
		second, err := maintenanceHAProxy(h.Node, inv, controlPlanes)
		if err != nil {
			return resource.Refused("haproxy's maintenance configuration: %w", err)
		}
		files = append(files, configFile(settings.MaintenanceConfig, forRelease(h, second)))
		loadable = append(loadable, settings.MaintenanceConfig)
	}
	paths := &apiPaths{host: h, inv: inv, ready: ready}
	return configured(h, resource.Service{
		Unit: haproxy.Service, Reload: true, Files: files,
		Edited: []resource.File{configFile(haproxy.Config, config)},
		Validate: func(ctx context.Context) error {
			if err := refuseLostIngress(ctx, h, inv, config); err != nil {
				return err
			}
			return explainExporter(ctx, h, generated, validator(h, inv, config, haproxy.Executable, "-c", "-f")(ctx))
		},
		Guard: paths.recordWorking,
		Healthy: func(ctx context.Context) error {
			if err := awaitLoaded(ctx, h, loadable...); err != nil {
				return err
			}
			return paths.await(ctx)
		},
	}, inv.Services.LoadBalancer.HAProxy.KeepConfigsUpdated, func(present string) bool {
		return strings.Contains(present, strconv.Itoa(apiPort)) // the package's sample does not
	})
}

var loginLine = regexp.MustCompile(`(?mi)^[^#\n]*\b(auth|authorization|password)\b`)

// configFile keeps a configuration with a login in it from the host's other users. haproxy reads it as root.
func configFile(path, config string) resource.File {
	file := resource.File{Path: path, Content: config}
	if loginLine.MatchString(config) {
		file.Mode = 0o600
	}
	return file
}

var webListener = regexp.MustCompile(`(?m)^\s*bind\s+\S*:(80|443)\b`)

// refuseLostIngress keeps a mere default from closing ports 80 and 443 on a balancer that somebody else set up.
func refuseLostIngress(ctx context.Context, h *host.Host, inv *inventory.Cluster, wanted string) error {
	decided := inv.Services.LoadBalancer.Ingress || inv.SetByUser["services.loadbalancer.ingress"]
	if decided || !strings.HasPrefix(wanted, header) {
		return nil
	}
	present, err := h.ReadFile(ctx, h.Program("haproxy").Config)
	if err == nil && !strings.HasPrefix(present, header) && webListener.MatchString(present) {
		return diag.Refuse("haproxy serves port 80 or 443, which the inventory would close; " +
			"set services.loadbalancer.ingress to true to keep them, or to false")
	}
	return err
}

// Edited reports whether the host's haproxy.cfg differs from the one that AnyHAProxy would leave.
func Edited(ctx context.Context, h *host.Host, inv *inventory.Cluster, controlPlanes []inventory.Node) (bool, error) {
	wanted, err := wantedHAProxy(h.Node, inv, controlPlanes)
	if err != nil {
		return false, err
	}
	path := h.Program("haproxy").Config
	present, err := h.ReadFile(ctx, path)
	if err != nil || present == forRelease(h, wanted) {
		return false, err
	}
	other := haproxyTakeover(h, inv, Members{ControlPlanes: controlPlanes}, nil)
	if strings.HasPrefix(present, header) || !strings.HasPrefix(wanted, header) || !other.inService(present) {
		return !sameWords(present, wanted), nil
	}
	spec, _, err := other.amend(ctx, present)
	return len(spec.Edited) > 0, err
}

var revisionLine = regexp.MustCompile(`(?m)^\tdescription (revision-\w+)$`)

// awaitLoaded waits until haproxy answers with the revision of one of the files on disk, which after a failure are the
// old ones again. A user's own file has none, and there the hook's sight of a new worker is all the proof.
func awaitLoaded(ctx context.Context, h *host.Host, paths ...string) error {
	var revisions []string
	for _, path := range paths {
		config, err := h.ReadFile(ctx, path)
		if err != nil {
			return err
		}
		if revision := revisionLine.FindStringSubmatch(config); revision != nil {
			revisions = append(revisions, revision[1])
		} else if path == paths[0] {
			return nil
		}
	}
	return engine.Await(ctx, "haproxy to load its configuration", 20*time.Second, func(ctx context.Context) error {
		info, err := runtime{h, haproxySocket}.ask(ctx, "show info")
		loaded := func(revision string) bool { return strings.Contains(info, revision) }
		if err == nil && !slices.ContainsFunc(revisions, loaded) {
			return errors.New("it still runs the old one")
		}
		return err
	})
}

func wantedHAProxy(node inventory.Node, inv *inventory.Cluster, controlPlanes []inventory.Node) (string, error) {
	own := inv.Services.LoadBalancer.HAProxy.OwnConfig
	config, err := suppliedConfig(own, func() (jinja.Scope, error) { return haproxyScope(node, inv, controlPlanes) })
	if err == nil && config == "" {
		config, err = renderHAProxy(node, inv, controlPlanes)
	}
	if err != nil {
		return "", fmt.Errorf("haproxy configuration: %w", err)
	}
	return config, nil
}

// maintenanceHAProxy is the file that an operator starts haproxy with to close the VIPs marked "not bind".
// Those are what the generated file closes when there is no such mode.
func maintenanceHAProxy(node inventory.Node, inv *inventory.Cluster, controlPlanes []inventory.Node) (string, error) {
	return wantedHAProxy(node, duringMaintenance(inv), controlPlanes)
}

func duringMaintenance(inv *inventory.Cluster) *inventory.Cluster {
	closed := *inv
	closed.Services.LoadBalancer.HAProxy.MaintenanceMode, closed.Services.LoadBalancer.HAProxy.ConfigFile = false, ""
	return &closed
}

func renderHAProxy(node inventory.Node, inv *inventory.Cluster, controlPlanes []inventory.Node) (string, error) {
	addresses, err := bindings(node, inv)
	if err != nil {
		return "", err
	}
	settings := inv.Services.LoadBalancer.HAProxy
	var c configText
	c.line("global")
	c.line("\tdescription revision")
	c.line("\tlog /dev/log local0 notice")
	c.line("\tuser haproxy")
	c.line("\tgroup haproxy")
	c.line("\tmaxconn %d", settings.Global.MaxConn)
	c.line(lenientLimits)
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

	forwardAPI(&c, node, inv, addresses, controlPlanes, "\tload-server-state-from-file global")
	if inv.Services.LoadBalancer.Ingress {
		forwardIngress(&c, node, inv, addresses)
	}
	if inv.Services.Metrics {
		serveMetrics(&c, node)
	}

	config, err := c.result()
	digest := sha256.Sum256([]byte(config))
	return strings.Replace(config, "description revision", fmt.Sprintf("description revision-%x", digest[:6]), 1), err
}

// forwardAPI writes the API's section, with more lines that depend on the rest of the file.
func forwardAPI(
	c *configText, node inventory.Node, inv *inventory.Cluster, addresses []netip.Addr, controlPlanes []inventory.Node,
	more string,
) {
	c.line("\nlisten " + proxyName)
	if node.Is(inventory.Balancer) {
		bind(c, node, inv, addresses, apiPort)
	}
	if inv.HasLocalProxy(node) {
		c.line("\tbind " + localAddress(node))
	}
	c.line("\tbalance roundrobin")
	c.line("\tretries %d", max(3, len(controlPlanes)))
	c.line("\toption redispatch 1")
	c.line(more)
	c.line("\toption httpchk GET /readyz")
	// An API server that is still loading its RBAC rules also says 403, and then says it to every client.
	if restrictsAnonymous(inv) {
		c.line("\thttp-check expect rstatus ^(200|401|403)$")
	} else {
		c.line("\thttp-check expect rstatus ^(200|401)$")
	}
	options := watchServers(c, node, inv)
	for _, cp := range byName(controlPlanes) {
		c.line("\tserver %s "+endpoint(cp.InternalAddress, apiPort)+" check check-ssl verify none"+options, cp.Name)
	}
}

func forwardIngress(c *configText, node inventory.Node, inv *inventory.Cluster, binds []netip.Addr, more ...string) {
	forward := func(name string, port, target int) {
		c.line(strings.Join(append([]string{"\nlisten " + name}, more...), "\n"))
		bind(c, node, inv, binds, port)
		forwardToWorkers(c, inv, target)
	}
	http, https := inv.Services.LoadBalancer.Targets()
	forward("ingress-http", 80, http)
	forward("ingress-https", 443, https)
}

// serveMetrics writes the last section, which forRelease may cut off.
func serveMetrics(c *configText, node inventory.Node) {
	c.line(metricsSection)
	c.line("\tbind " + endpoint(node.InternalAddress, inventory.HAProxyMetricsPort))
	c.line("\tmode http")
	c.line("\tmaxconn 32") // the API shares the global limit
	c.line("\ttimeout http-request 5s")
	c.line("\thttp-request deny unless { path /metrics }")
	c.line("\thttp-request use-service " + exporter)
}

func forwardToWorkers(c *configText, inv *inventory.Cluster, port int) {
	c.line("\tbalance source")
	c.line("\thash-type consistent") // a worker that joins or leaves moves only its own share of the clients
	c.line("\toption redispatch 1")
	c.line("\tdefault-server inter 2s fall 2 rise 3")
	options := " check"
	if inv.Services.LoadBalancer.ProxyProtocol {
		options += " send-proxy"
	}
	for _, node := range byName(inv.Nodes) {
		if node.Is(inventory.Worker) {
			c.line("\tserver %s "+endpoint(node.InternalAddress, port)+options, node.Name)
		}
	}
}

func byName(nodes []inventory.Node) []inventory.Node {
	return slices.SortedFunc(slices.Values(nodes), func(a, b inventory.Node) int { return cmp.Compare(a.Name, b.Name) })
}

// bindings returns where haproxy listens, or nothing for everywhere. On a Kubernetes node it leaves the node's address
// to the API server. It stays off a VIP marked "not bind", unless a maintenance configuration is there to do so.
func bindings(node inventory.Node, inv *inventory.Cluster) ([]netip.Addr, error) {
	held := vipsOf(node, inv)
	var vips []netip.Addr
	for _, vip := range held {
		if vip.Params.MaintenanceType != "not bind" || inv.Services.LoadBalancer.HAProxy.MaintenanceMode {
			vips = append(vips, vip.IP)
		}
	}
	switch {
	case inv.HasLocalProxy(node) && !node.Is(inventory.Balancer):
		return nil, nil
	case node.InKubernetes() && len(vips) == 0:
		return nil, fmt.Errorf("%s is a balancer with another role, and needs an address in vrrp_ips to listen on", node.Name)
	case node.InKubernetes():
		return vips, nil
	case len(vips) == len(held):
		return nil, nil
	}
	own := node.Addresses()
	if outside, err := netip.ParseAddr(node.Address); err == nil && !slices.Contains(own, outside) {
		own = append(own, outside)
	}
	return append(own, vips...), nil
}

func bind(c *configText, node inventory.Node, inv *inventory.Cluster, addresses []netip.Addr, port int) {
	for _, address := range addresses {
		if address == node.InternalAddress {
			c.line("\tbind " + endpoint(address, port))
		} else {
			c.line("\tbind " + endpoint(address, port) + " transparent") // also while it is another host's, or a router's
		}
	}
	switch {
	case len(addresses) > 0:
	case inv.DualStack() || slices.ContainsFunc(node.Addresses(), netip.Addr.Is6):
		c.line("\tbind :::%d v4v6", port)
	default:
		c.line("\tbind :%d", port)
	}
}

func endpoint(ip netip.Addr, port int) string {
	return netip.AddrPortFrom(ip.WithZone(""), uint16(port)).String()
}

// restrictsAnonymous reports whether the inventory may keep a ready API server from showing /readyz to haproxy.
func restrictsAnonymous(inv *inventory.Cluster) bool {
	shared := overlay.Get[overlay.Document](inv.Services.Kubeadm, "apiServer", "extraArgs")
	restricts := func(flags map[string]any) bool {
		anonymous, err := strconv.ParseBool(fmt.Sprint(flags["anonymous-auth"]))
		return err == nil && !anonymous || flags["authentication-config"] != nil
	}
	return restricts(shared) || slices.ContainsFunc(inv.Services.KubeadmPatches["apiServer"],
		func(p inventory.Patch) bool { return restricts(p.Patch) })
}
