package plugins

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"installer/internal/engine"
	"installer/internal/inventory"
	"installer/internal/overlay"
)

const backendVariable = "CALICO_NETWORKING_BACKEND"

// calicoRouting is how Calico carries packets between nodes. To change it interrupts traffic, so a running cluster
// keeps each part that the inventory does not set, whatever the defaults have become.
type calicoRouting struct {
	Mode        string `json:"mode"`
	CrossSubnet bool   `json:"cross_subnet"`
	MTU         int    `json:"mtu"`
	BIRD        bool   `json:"bird"`
	// othersNeedBIRD says that the cluster uses BGP for something that is not in the inventory.
	othersNeedBIRD bool
}

// settleRouting fills in what the inventory leaves open from the running Calico, which is nil for a new one.
func (c *calicoSite) settleRouting(inv *inventory.Cluster, running *calicoRouting) {
	keeps := func(key string) bool { return running != nil && !inv.SetByUser["plugins.calico."+key] }
	if keeps("mode") {
		c.Mode = running.Mode
	}
	if keeps("crossSubnet") {
		c.CrossSubnet = running.CrossSubnet
	}
	if keeps("mtu") {
		c.MTU = running.MTU
	}
	if backend := overlay.Get[string](c.Env, backendVariable); backend != "" {
		c.NoBIRD = backend != "bird"
		return
	}
	env := c.env()
	withoutVXLAN := func(family string) bool {
		return env[poolVariable(family, "CIDR")] != nil && !encapsulates(env[poolVariable(family, "VXLAN")])
	}
	kept := running != nil && running.BIRD && (c.Mode == running.Mode || running.othersNeedBIRD)
	c.NoBIRD = !kept && !c.WantsBGP() && !withoutVXLAN("ipv4") && !withoutVXLAN("ipv6")
}

// encapsulates reads a pool's ipipMode or vxlanMode.
func encapsulates(mode any) bool {
	text, _ := mode.(string)
	return !slices.Contains([]string{"", "never", "off"}, strings.ToLower(text))
}

// keep makes Calico's steps anew, for a cluster that runs it.
func (s *Set) keep(running *calicoRouting) {
	s.routing = running
	for i, p := range s.plugins {
		if p.routing != nil {
			s.plugins[i] = newPlugin(s, p.Plugin)
		}
	}
}

// readRouting prefers the record to the objects, so that an edit by hand is drift and not a new setting.
func (s *Set) readRouting(ctx context.Context) (err error) {
	i := slices.IndexFunc(s.plugins, func(p *plugin) bool { return p.routing != nil })
	if i < 0 {
		return nil
	}
	if err := s.connect(ctx); err != nil {
		return err
	}
	last := s.plugins[i].record()
	running := last.Routing
	if running == nil {
		if running, err = s.liveRouting(ctx); running == nil {
			return err
		}
	}
	if site := newCalicoSite(s.inv, running); running.BIRD && site.NoBIRD && site.Env[backendVariable] == nil {
		users, err := s.otherBGPUsers(ctx, last)
		if err != nil {
			return err
		}
		if running.othersNeedBIRD = len(users) > 0; running.othersNeedBIRD {
			engine.Warn(ctx, "Calico keeps BIRD for %s; set plugins.calico.env.%s to bird or to vxlan to settle it",
				strings.Join(users, ", "), backendVariable)
		}
	}
	s.keep(running)
	return nil
}

func calicoResource(resource string) owned {
	group, version, _ := strings.Cut(calicoCRDs, "/")
	return owned{Group: group, Version: version, Resource: resource}
}

// liveRouting returns nil unless the cluster has Calico's settings and a pool.
func (s *Set) liveRouting(ctx context.Context) (*calicoRouting, error) {
	config, err := s.api.get(ctx, owned{Version: "v1", Resource: "configmaps", Namespace: metav1.NamespaceSystem, Name: "calico-config"})
	if config == nil {
		return nil, err
	}
	pools, err := s.api.list(ctx, calicoResource("ippools"))
	if len(pools) == 0 {
		return nil, err
	}
	// A pool that a variable has its say in tells least about the mode.
	families, env := []string{"ipv4", "ipv6"}, s.inv.Plugins.Calico.Env
	if env[poolVariable("ipv4", "IPIP")] != nil || env[poolVariable("ipv4", "VXLAN")] != nil {
		slices.Reverse(families)
	}
	for _, family := range families {
		if i := slices.IndexFunc(pools, func(pool object) bool { return pool.name() == poolName(family) }); i >= 0 {
			return routingOf(config, pools[i]), nil
		}
	}
	return routingOf(config, pools[0]), nil // the pods have been moved to a pool of the user's
}

func routingOf(config, pool object) *calicoRouting {
	running := &calicoRouting{Mode: "none", CrossSubnet: true, BIRD: config.text("data", "calico_backend") == "bird"}
	running.MTU, _ = strconv.Atoi(config.text("data", "veth_mtu")) // with none, Calico detects it
	for _, mode := range []string{"ipip", "vxlan"} {
		if when := pool.text("spec", mode+"Mode"); encapsulates(when) {
			running.Mode, running.CrossSubnet = mode, when == "CrossSubnet"
		}
	}
	return running
}

// otherBGPUsers names the peers, and the pools without VXLAN, that are not the plugin's own.
func (s *Set) otherBGPUsers(ctx context.Context, last *record) (users []string, err error) {
	for _, kind := range []string{"BGPPeer", "IPPool"} {
		place := calicoResource(strings.ToLower(kind) + "s")
		objects, err := s.api.list(ctx, place)
		if err != nil {
			return nil, fmt.Errorf("listing Calico's %s: %w", place.Resource, err)
		}
		for _, o := range objects {
			place.Kind, place.Name = kind, o.name()
			ours := last.find(place) != nil || o.name() == poolName("ipv4") || o.name() == poolName("ipv6")
			if !ours && !encapsulates(o.text("spec", "vxlanMode")) {
				users = append(users, place.String())
			}
		}
	}
	return users, nil
}
