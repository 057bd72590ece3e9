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
	"installer/internal/kube"
	"installer/internal/kube/object"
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
func (c *calicoConfig) settleRouting(inv *inventory.Cluster, running *calicoRouting) {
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

// keepRouting makes Calico's steps anew, for a cluster that runs it.
func (s *Set) keepRouting(running *calicoRouting) {
	s.routing = running
	for i, p := range s.plugins {
		if p.routing != nil {
			s.plugins[i] = newPlugin(s, p.Plugin)
		}
	}
}

// readCalicoRouting prefers the record to the objects, so that an edit by hand is drift and not a new setting.
func readCalicoRouting(ctx context.Context, p *plugin) (err error) {
	if p.routing == nil { // the user's steps have replaced ours
		return nil
	}
	s, last := p.set, p.record()
	if err := s.connect(ctx); err != nil {
		return err
	}
	running := last.Routing
	if running == nil {
		if running, err = s.liveRouting(ctx); running == nil {
			return err
		}
	}
	if config := newCalicoConfig(s.inv, running); running.BIRD && config.NoBIRD && config.Env[backendVariable] == nil {
		users, err := s.otherBGPUsers(ctx, last)
		if err != nil {
			return err
		}
		if running.othersNeedBIRD = len(users) > 0; running.othersNeedBIRD {
			engine.Warn(ctx, "Calico keeps BIRD for %s; set plugins.calico.env.%s to bird or to vxlan to settle it",
				strings.Join(users, ", "), backendVariable)
		}
	}
	s.keepRouting(running)
	return nil
}

// liveRouting returns nil unless the cluster has Calico's settings and a pool.
func (s *Set) liveRouting(ctx context.Context) (*calicoRouting, error) {
	config, err := s.api.Named("v1", "ConfigMap", metav1.NamespaceSystem, "calico-config").Get(ctx)
	if config == nil {
		return nil, err
	}
	pools, err := s.api.Named(calicoCRDs, "IPPool", "", "").List(ctx, "")
	if len(pools) == 0 {
		return nil, kube.IgnoreNotFound(err)
	}
	// A pool that a variable has its say in tells least about the mode.
	families, env := []string{"ipv4", "ipv6"}, s.inv.Plugins.Calico.Env
	if env[poolVariable("ipv4", "IPIP")] != nil || env[poolVariable("ipv4", "VXLAN")] != nil {
		slices.Reverse(families)
	}
	for _, family := range families {
		if i := slices.IndexFunc(pools, func(pool object.Object) bool { return pool.Name() == poolName(family) }); i >= 0 {
			return routingOf(config, pools[i]), nil
		}
	}
	return routingOf(config, pools[0]), nil // the pods have been moved to a pool of the user's
}

func routingOf(config, pool object.Object) *calicoRouting {
	running := &calicoRouting{Mode: "none", CrossSubnet: true, BIRD: config.Text("data", "calico_backend") == "bird"}
	running.MTU, _ = strconv.Atoi(config.Text("data", "veth_mtu")) // with none, Calico detects it
	for _, mode := range []string{"ipip", "vxlan"} {
		if when := pool.Text("spec", mode+"Mode"); encapsulates(when) {
			running.Mode, running.CrossSubnet = mode, when == "CrossSubnet"
		}
	}
	return running
}

// otherBGPUsers names the peers, and the pools without VXLAN, that are not the plugin's own.
func (s *Set) otherBGPUsers(ctx context.Context, last *record) (users []string, err error) {
	for _, kind := range []string{"BGPPeer", "IPPool"} {
		target := owned{Ref: s.api.Named(calicoCRDs, kind, "", "").Ref}
		objects, err := s.api.At(target.Ref).List(ctx, "")
		if kube.IgnoreNotFound(err) != nil {
			return nil, fmt.Errorf("listing Calico's %w", err)
		}
		for _, o := range objects {
			target.Name = o.Name()
			ours := last.find(target) != nil || o.Name() == poolName("ipv4") || o.Name() == poolName("ipv6")
			if !ours && !encapsulates(o.Text("spec", "vxlanMode")) {
				users = append(users, target.String())
			}
		}
	}
	return users, nil
}
