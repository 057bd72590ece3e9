package enrichment_test

import (
	"os"
	"path/filepath"
	"testing"

	"installer/enrichment"
	"installer/internal/host/hosttest"
)

const withLists = `
cluster_name: k8s.example.com
node_defaults: {labels: {on: yes, number: 0x10}, taints: ['a=b:NoSchedule']}
nodes:
- {internal_address: 192.0.2.11, roles: [control-plane]}
- {internal_address: 192.0.2.12, roles: [worker], pool: edge, taints: [{'<<': merge}, 'c=d:NoSchedule']}
pools: {edge: {hooks: {pre_kubeadm: [second, {'<<': merge}]}, services: {packages: {install: [jq]}}}}
hooks: {pre_kubeadm: [first]}
services:
  etc_hosts: {192.0.2.77: printer scanner}
  modprobe: {debian: [dummy, {'<<': merge}]}
  audit: {cluster_policy: {rules: [{level: None, users: [robot]}, {'<<': merge}]}}
  kubeadm: {kubernetesVersion: 1.30, apiServer: {certSANs: [api.example.com], extraArgs: {event-ttl: 3h}}}
`

// import prints the copy, and an apply of that must change nothing.
func TestTheCopyWithoutLoginsGivesTheSameInventory(t *testing.T) {
	texts := []string{withLists}
	examples, _ := filepath.Glob("../examples/*.yaml")
	for _, path := range examples {
		text, err := os.ReadFile(path)
		hosttest.WantEqual(t, err, nil)
		texts = append(texts, string(text))
	}
	shown := func(text string) (config, copied string) {
		loaded, err := enrichment.Parse("cluster.yaml", []byte(text), enrichment.Options{})
		if err != nil {
			t.Fatalf("%v in\n%s", err, text)
		}
		printed, err := loaded.YAML()
		hosttest.WantEqual(t, err, nil)
		return string(printed), loaded.Cluster.WithoutLogins()
	}
	for _, text := range texts {
		want, copied := shown(text)
		got, again := shown(copied)
		hosttest.WantEqual(t, got, want)
		hosttest.WantEqual(t, again, copied)
	}
}
