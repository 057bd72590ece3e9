package plugins

import (
	"fmt"
	"testing"

	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kube/object"
)

func TestWhichHostsAreToStartTheNetwork(t *testing.T) {
	node := func(name string, role inventory.Role, member bool) *host.Host {
		h := host.New(inventory.Node{Name: name, Roles: []inventory.Role{role}}, nil)
		h.Facts.State.KubeletConf = member
		return h
	}
	daemons := owned{Ref: object.Ref{Group: "apps", Version: "v1", Resource: "daemonsets", Kind: "DaemonSet", Name: "calico-node"}}
	for recorded, want := range map[string]string{"v3.30.7": "old new [r.test/calico/node:v3.32.1]", "v3.32.1": "new [live.test/node:v3.32.1]"} {
		cluster := serve(t, answers{"calico-node": string(object.Encode(agentAt("live.test/node:v3.32.1")))})
		cluster.Hosts = []*host.Host{node("old", inventory.Worker, true), node("new", inventory.Worker, false), node("lb", inventory.Balancer, false)}
		set := New(load(t, "plugins: {calico: {version: v3.32.1, installation: {registry: r.test}, source: "+sourceFile(t, calicoSource)+"}}"), cluster)
		set.records["calico"] = &record{Version: recorded, Objects: []owned{daemons}}
		if recorded == "v3.32.1" {
			set.records["calico"].Inputs, _ = set.plugins[0].inputs()
		}
		must(t, set.Prepare(t.Context()))
		needs, err := set.NetworkNeeds(t.Context())
		must(t, err)
		got := ""
		for _, h := range needs.Hosts {
			got += h.Name + " "
		}
		if got += fmt.Sprint(needs.Images); got != want {
			t.Errorf("from %s: got %s, want %s", recorded, got, want)
		}
	}
}
