// Package clustertest opens clusters whose hosts tell only their facts, for tests of what is built from those.
package clustertest

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"installer/enrichment"
	"installer/internal/catalog"
	"installer/internal/cluster"
	"installer/internal/diag"
	"installer/internal/inventory"
	"installer/internal/remote"
)

// FiveHosts is an inventory of three control planes and two workers.
const FiveHosts = `cluster_name: k8s.example.com
nodes:
  - {name: cp1, internal_address: 192.0.2.1, roles: [control-plane]}
  - {name: cp2, internal_address: 192.0.2.2, roles: [control-plane]}
  - {name: cp3, internal_address: 192.0.2.3, roles: [control-plane]}
  - {name: w1, internal_address: 192.0.2.4, roles: [worker]}
  - {name: w2, internal_address: 192.0.2.5, roles: [worker]}
control_plain: {internal: 192.0.2.250}
plugins: {routed: {install: true}}
`

// Upgraded is an inventory of a balancer, two control planes and a worker, one minor after a backup at 1.30.
const Upgraded = `
cluster_name: k8s.example.com
node_defaults: {username: root}
nodes:
  - {name: lb, internal_address: 192.0.2.11, roles: [balancer]}
  - {name: cp1, internal_address: 192.0.2.12, roles: [control-plane]}
  - {name: cp2, internal_address: 192.0.2.13, roles: [control-plane]}
  - {name: w1, internal_address: 192.0.2.14, roles: [worker]}
plugins: {routed: {install: true}}
services:
  kubeadm: {kubernetesVersion: v1.31.4, networking: {podSubnet: 10.128.0.0/14}}
`

const soundFacts = "time 0\nos rocky\nos-like rhel\nos-version 9.4\nmachine x86_64\nkernel 6.1.0\ncpus 2\n" +
	"memory-kb 4000000\nfree-kb 40000000\nsystemd\nprogram ip\n"

// What a host adds to its facts, or the word for one that does not answer.
const (
	Worker          = "cluster k8s.example.com\nca A\nkubelet-conf\n"
	ControlPlane    = Worker + "admin-conf\netcd-data\n"
	HalfInitialised = ControlPlane + "joining init\n"
	Down            = "down"
)

// ErrOnlyFacts is the answer to any other command.
var ErrOnlyFacts = errors.New("this host tells only its facts")

// Conn is the connection of every host. Once a test sets its own Conn, that runs all other commands.
type Conn struct {
	remote.Conn
	facts string
}

// Run has a restore find nothing set up, beyond what the facts say.
func (c *Conn) Run(ctx context.Context, cmd remote.Cmd) ([]byte, error) {
	switch {
	case strings.HasPrefix(cmd.Name, "facts "):
		return []byte(c.facts), nil
	case c.Conn != nil:
		return c.Conn.Run(ctx, cmd)
	case strings.HasPrefix(cmd.Name, "set-up "), strings.HasPrefix(cmd.Name, "read in folders "):
		return nil, nil
	}
	return nil, ErrOnlyFacts
}

// Open opens an inventory whose hosts are sound, and bare unless states says otherwise.
func Open(t *testing.T, text string, states map[string]string) *cluster.Cluster {
	return OpenWith(t, enrichment.Options{}, text, states)
}

// OpenWith is Open with the loader's options.
func OpenWith(t *testing.T, options enrichment.Options, text string, states map[string]string) *cluster.Cluster {
	t.Helper()
	load := func(version *catalog.Version, passing bool) (*inventory.Cluster, error) {
		options.Version, options.Passing, options.Provisional = version, passing, version == nil
		loaded, err := enrichment.Parse("cluster.yaml", []byte(text), options)
		if err != nil {
			return nil, err
		}
		return loaded.Cluster, nil
	}
	inv, err := load(nil, false)
	if err != nil {
		t.Fatal(err)
	}
	c, err := cluster.Open(t.Context(), cluster.Source{
		Inventory: inv, Path: "cluster.yaml",
		At:      func(version catalog.Version) (*inventory.Cluster, error) { return load(&version, false) },
		Passing: func(version catalog.Version) (*inventory.Cluster, error) { return load(&version, true) },
		Connect: func(_ context.Context, node inventory.Node) (remote.Conn, error) {
			if states[node.Name] == Down {
				return nil, remote.ErrUnreachable
			}
			facts := fmt.Sprintf("%saddress eth0 %s/24\n%s", soundFacts, node.InternalAddress, states[node.Name])
			return &Conn{facts: facts}, nil
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// WantRefused requires a refusal with a text, or with none, no error.
func WantRefused(t *testing.T, err error, text string) {
	t.Helper()
	if text == "" && err == nil {
		return
	}
	if text == "" || !diag.IsRefusal(err) || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want a refusal with %q", err, text)
	}
}
