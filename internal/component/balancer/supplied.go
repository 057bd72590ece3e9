package balancer

import (
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strings"

	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/jinja"
)

// suppliedConfig returns the whole configuration file if the user gave one, and nothing otherwise.
func suppliedConfig(own inventory.OwnConfig, variables func() (jinja.Scope, error)) (text string, err error) {
	if text = own.Config; text == "" && own.ConfigFile != "" {
		if text, err = renderFile(own.ConfigFile, variables); err != nil {
			return "", fmt.Errorf("config_file %s: %w", own.ConfigFile, err)
		}
		if strings.TrimSpace(text) == "" {
			return "", fmt.Errorf("config_file %s is empty", own.ConfigFile)
		}
	}
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n" // haproxy takes a last line without one for a truncated file
	}
	return text, nil
}

func renderFile(path string, variables func() (jinja.Scope, error)) (string, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	template, err := jinja.New().Parse(string(content))
	if err != nil {
		return "", err
	}
	scope, err := variables()
	if err != nil {
		return "", err
	}
	return template.Render(scope)
}

// haproxyScope has the names that KubeMarine gives a template of haproxy.cfg.
func haproxyScope(node inventory.Node, inv *inventory.Cluster, controlPlanes []inventory.Node) (jinja.Scope, error) {
	addresses, err := bindings(node, inv)
	if len(addresses) == 0 {
		addresses = []netip.Addr{netip.IPv4Unspecified(), netip.IPv6Unspecified()}
	}
	var nodes []any
	listed := map[string]bool{}
	for _, n := range slices.Concat(inv.Nodes, controlPlanes) {
		serves := slices.ContainsFunc(controlPlanes, func(cp inventory.Node) bool { return cp.Name == n.Name })
		if !listed[n.Name] && (serves || !n.Is(inventory.ControlPlane)) {
			nodes, listed[n.Name] = append(nodes, nodeVariables(n)), true
		}
	}
	settings := inv.Services.LoadBalancer.HAProxy
	http, https := inv.Services.LoadBalancer.Targets()
	return jinja.Scope{
		"nodes": nodes, "bindings": texts(addresses), "target_ports": map[string]any{"http": http, "https": https},
		"config_options": map[string]any{
			"global": map[string]any{"maxconn": settings.Global.MaxConn},
			"defaults": map[string]any{
				"timeout_connect": settings.Defaults.TimeoutConnect, "timeout_client": settings.Defaults.TimeoutClient,
				"timeout_server": settings.Defaults.TimeoutServer, "timeout_tunnel": settings.Defaults.TimeoutTunnel,
				"timeout_client_fin": settings.Defaults.TimeoutClientFin, "maxconn": settings.Defaults.MaxConn,
			},
			"keep_configs_updated": settings.KeepConfigsUpdated, "config_file": settings.ConfigFile,
			"maintenance_mode": settings.MaintenanceMode, "mntc_config_location": settings.MaintenanceConfig,
		},
	}, err
}

func nodeVariables(node inventory.Node) map[string]any {
	variables := map[string]any{
		"name": node.Name, "internal_address": node.InternalAddress.String(), "connect_to": node.ConnectTo,
		"roles": texts(node.Roles), "labels": node.Labels, "taints": texts(node.Taints),
	}
	if node.Address != "" {
		variables["address"] = node.Address
	}
	if node.SecondaryAddress.IsValid() {
		variables["secondary_address"] = node.SecondaryAddress.String()
	}
	return variables
}

// keepalivedScope has the names that KubeMarine gives a template of keepalived.conf.
func keepalivedScope(h *host.Host, inv *inventory.Cluster) (jinja.Scope, error) {
	var vips []any
	for _, vip := range vipsOf(h.Node, inv) {
		part, err := instanceOf(h, inv, vip)
		if err != nil {
			return nil, err
		}
		vips = append(vips, map[string]any{
			"id": vip.ID, "router_id": vip.RouterID, "ip": vip.IP.String(), "password": vip.Password.Reveal(),
			"interface": part.device, "priority": part.priority, "source": part.source.String(), "peers": texts(part.peers),
		})
	}
	globals := map[string]any{}
	if refresh := inv.Services.LoadBalancer.Keepalived.Global.GARPMasterRefresh; refresh > 0 {
		globals["vrrp_garp_master_refresh"] = refresh
	}
	return jinja.Scope{"vrrp_ips": vips, "globals": globals}, nil
}

func texts[T any](values []T) []any {
	list := []any{}
	for _, value := range values {
		list = append(list, fmt.Sprint(value))
	}
	return list
}
