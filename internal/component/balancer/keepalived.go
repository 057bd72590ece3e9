package balancer

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/jinja"
	"installer/internal/remote"
	"installer/internal/resource"
)

const (
	trackScriptPath = "/etc/keepalived/haproxy-serves.sh"
	longestLabel    = 15
)

// trackScript does not ask for live backends: the VIP must be up before the first API server is.
func trackScript(h *host.Host) string {
	haproxy := h.Program("haproxy")
	return header + `if grep -qF 'stats socket ` + haproxySocket + ` ' ` + haproxy.Config + `; then
	echo 'show info' | ` + askCommand(h, haproxySocket) + ` | grep -q '^Pid:'
else
	systemctl is-active --quiet ` + haproxy.Service + `.service
fi
`
}

func keepalivedDropIn(haproxy inventory.Association) string {
	return header + `[Unit]
After=` + haproxy.Service + `.service
StartLimitIntervalSec=0

[Service]
Restart=always
RestartSec=1
ExecReload=
ExecReload=/bin/sh -c 'kill -HUP "$$0"' $MAINPID
`
}

// Keepalived has the host take part in the election of its VIPs. If it has none, what we had set up is removed.
func Keepalived(h *host.Host, inv *inventory.Cluster) engine.Action {
	if len(vipsOf(h.Node, inv)) == 0 {
		return retire(h, "keepalived", false)
	}
	own := inv.Services.LoadBalancer.Keepalived.OwnConfig
	config, err := suppliedConfig(own, func() (jinja.Scope, error) { return keepalivedScope(h, inv) })
	if err == nil && config == "" {
		config, err = renderKeepalived(h, inv)
	}
	if err != nil {
		return resource.Refused("keepalived configuration: %w", err)
	}
	keepalived, haproxy := h.Program("keepalived"), h.Program("haproxy")
	return configured(h, resource.Service{
		Unit: keepalived.Service, Reload: true,
		Files: []resource.File{
			{Path: trackScriptPath, Content: trackScript(h)},
			{Path: dropInOf(h, "keepalived"), Content: keepalivedDropIn(haproxy)},
		},
		Edited:   []resource.File{{Path: keepalived.Config, Content: config, Mode: 0o600, Secret: true}},
		Validate: validator(h, inv, config, keepalived.Executable, "--config-test", "--use-file"),
		Healthy:  keepalivedRuns(h),
	}, own.KeepConfigsUpdated, func(present string) bool { return namesVIP(present, inv) })
}

// namesVIP tells a keepalived.conf in use from RHEL's sample, which has instances of its own.
func namesVIP(config string, inv *inventory.Cluster) bool {
	return slices.ContainsFunc(inv.VIPs, func(v inventory.VIP) bool { return strings.Contains(config, v.IP.String()) })
}

func keepalivedRuns(h *host.Host) func(context.Context) error {
	return func(ctx context.Context) error {
		_, err := h.Query(ctx, remote.Command("systemctl", "is-active", unitOf(h, "keepalived")))
		return err
	}
}

func renderKeepalived(h *host.Host, inv *inventory.Cluster) (string, error) {
	var c configText
	c.line("global_defs {")
	c.line("\tscript_user root")
	c.line("\tenable_script_security")
	if refresh := inv.Services.LoadBalancer.Keepalived.Global.GARPMasterRefresh; refresh > 0 {
		c.line("\tvrrp_garp_master_refresh %d", refresh)
	}
	c.line("}")
	c.line("\nvrrp_script haproxy_serves {")
	c.line("\tscript \"/bin/sh " + trackScriptPath + "\"")
	c.line("\tinterval 1\n\ttimeout 4\n\tfall 2\n\trise 1")
	c.line("}")
	for _, vip := range vipsOf(h.Node, inv) {
		part, err := instanceOf(h, inv, vip)
		if err != nil {
			return "", err
		}
		renderInstance(&c, vip, part, "haproxy_serves")
	}
	return c.result()
}

// instance is one balancer's part in the election of one VIP. Its addresses are of the VIP's IP family.
type instance struct {
	device   string
	priority int
	source   netip.Addr
	peers    []netip.Addr
}

func instanceOf(h *host.Host, inv *inventory.Cluster, vip inventory.VIP) (instance, error) {
	part := instance{source: h.AddressLike(vip.IP)}
	if !part.source.IsValid() {
		return part, fmt.Errorf("VIP %s and the internal address of %s are of different IP families", vip.IP, h.Name)
	}
	for _, candidate := range vip.Hosts {
		if candidate.Name == h.Name {
			part.device, part.priority = cmp.Or(candidate.Interface, vip.Interface, "auto"), candidate.Priority
		} else if i := slices.IndexFunc(inv.Nodes, func(n inventory.Node) bool { return n.Name == candidate.Name }); i >= 0 {
			part.peers = append(part.peers, inv.Nodes[i].AddressLike(vip.IP))
		}
	}
	if part.device == "auto" {
		address, found := h.Facts.Lookup(part.source)
		if !found {
			return part, fmt.Errorf("no interface of %s has its internal address %s", h.Name, part.source)
		}
		part.device = address.Interface
	}
	return part, nil
}

// renderInstance has the VIP follow the script that is tracked, if any.
func renderInstance(c *configText, vip inventory.VIP, part instance, tracked string) {
	c.line("\nvrrp_instance balancer_%s {", vip.ID)
	c.line("\tstate BACKUP\n\tnopreempt")
	c.line("\tinterface %s", part.device)
	c.line("\tvirtual_router_id %d", vip.RouterID)
	c.line("\tpriority %d", part.priority)
	if vip.IP.Is4() {
		c.line("\tadvert_int 1")
		c.line("\tauthentication {\n\t\tauth_type PASS\n\t\tauth_pass %s\n\t}", vrrpPassword(vip))
	} else { // IPv6 needs VRRP 3, which has no passwords
		c.line("\tversion 3\n\tadvert_int 1")
	}
	if len(part.peers) > 0 {
		c.line("\tunicast_src_ip %s", part.source)
		c.line("\tunicast_peer {")
		for _, peer := range part.peers {
			c.line("\t\t%s", peer)
		}
		c.line("\t}")
	}
	c.line("\tvirtual_ipaddress {")
	if label := "vip_" + vip.ID; vip.IP.Is4() && len(label) <= longestLabel {
		c.line("\t\t%s dev %s label %s", vip.IP, part.device, label)
	} else {
		c.line("\t\t%s dev %s", vip.IP, part.device)
	}
	c.line("\t}")
	if tracked != "" {
		c.line("\ttrack_script {\n\t\t%s\n\t}", tracked)
	}
	c.line("}")
}

// vrrpPassword returns the eight bytes that VRRP carries. A password that keepalived's syntax cannot hold
// is replaced by its digest, on which all peers agree as well.
func vrrpPassword(vip inventory.VIP) string {
	password := vip.Password.Reveal()
	if !plainWord.MatchString(password) {
		password = fmt.Sprintf("%x", sha256.Sum256([]byte(password)))
	}
	return password[:min(len(password), 8)]
}

// Holders returns, for each VIP, the names of the balancers that have it now.
func Holders(ctx context.Context, balancers []*host.Host, inv *inventory.Cluster) (map[netip.Addr][]string, error) {
	holders := map[netip.Addr][]string{}
	if len(inv.VIPs) == 0 {
		return holders, nil
	}
	listings := make([]string, len(balancers))
	var group errgroup.Group
	for i, h := range balancers {
		group.Go(func() (err error) {
			listings[i], err = h.Query(ctx, remote.Command("ip", "-o", "address", "show"))
			return onHost(h, err)
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	for _, vip := range inv.VIPs {
		holders[vip.IP] = nil
		for i, h := range balancers {
			if strings.Contains(listings[i], " "+vip.IP.String()+"/") {
				holders[vip.IP] = append(holders[vip.IP], h.Name)
			}
		}
	}
	return holders, nil
}

// AwaitVIPs waits until each VIP that the balancers may hold has exactly one holder.
func AwaitVIPs(balancers []*host.Host, inv *inventory.Cluster) engine.Action {
	return resource.Until("each VIP to have one holder", time.Minute, func(ctx context.Context) error {
		holders, err := Holders(ctx, balancers, inv)
		if err != nil {
			return err
		}
		var problems []error
		for _, vip := range inv.VIPs {
			switch names := holders[vip.IP]; {
			case len(names) > 1:
				problems = append(problems, fmt.Errorf("%s is on %s at once; "+
					"they must reach each other by VRRP (IP protocol 112)", vip.IP, strings.Join(names, " and ")))
			case len(names) == 0 && len(vip.Hosts) > 0:
				problems = append(problems, fmt.Errorf("no balancer holds %s; "+
					"haproxy must be running, and router_id %d unique on the network", vip.IP, vip.RouterID))
			}
		}
		return errors.Join(problems...)
	})
}

func onHost(h *host.Host, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", h.Name, err)
}
