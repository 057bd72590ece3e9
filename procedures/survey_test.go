package procedures

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"installer/enrichment"
	"installer/internal/catalog"
	"installer/internal/cluster"
	"installer/internal/host/hosttest"
	"installer/internal/inventory"
	"installer/internal/remote"
)

const fiveHosts = `cluster_name: k8s.example.com
nodes:
  - {name: cp1, internal_address: 192.0.2.1, roles: [control-plane]}
  - {name: cp2, internal_address: 192.0.2.2, roles: [control-plane]}
  - {name: cp3, internal_address: 192.0.2.3, roles: [control-plane]}
  - {name: w1, internal_address: 192.0.2.4, roles: [worker]}
  - {name: w2, internal_address: 192.0.2.5, roles: [worker]}
control_plain: {internal: 192.0.2.250}
plugins: {routed: {install: true}}
`

const (
	soundFacts = "time 0\nos rocky\nos-like rhel\nos-version 9.4\nmachine x86_64\nkernel 6.1.0\ncpus 2\nmemory-kb 4000000\nfree-kb 40000000\nsystemd\nprogram ip\n"
	// What a host adds to its facts, or the word for one that does not answer.
	joinedWorker = "cluster k8s.example.com\nca A\nkubelet-conf\n"
	joinedPlane  = joinedWorker + "admin-conf\netcd-data\n"
	halfFounded  = joinedPlane + "joining init\n"
	unanswering  = "down"
)

var errOnlyFacts = errors.New("this host tells only its facts")

type factsOnly struct {
	remote.Conn
	facts string
}

func (c factsOnly) Run(_ context.Context, cmd remote.Cmd) ([]byte, error) {
	if strings.HasPrefix(cmd.Name, "facts ") {
		return []byte(c.facts), nil
	}
	return nil, errOnlyFacts
}

// openHosts opens an inventory whose hosts are sound, and bare unless states says otherwise.
func openHosts(t *testing.T, text string, states map[string]string) *cluster.Cluster {
	t.Helper()
	at := func(passing bool) func(catalog.Version) (*inventory.Cluster, error) {
		return func(version catalog.Version) (*inventory.Cluster, error) {
			loaded, err := enrichment.Parse("cluster.yaml", []byte(text), enrichment.Options{Version: &version, Passing: passing})
			if err != nil {
				return nil, err
			}
			return loaded.Cluster, nil
		}
	}
	loaded, err := enrichment.Parse("cluster.yaml", []byte(text), enrichment.Options{Provisional: true})
	if err != nil {
		t.Fatal(err)
	}
	c, err := cluster.Open(t.Context(), cluster.Source{
		Inventory: loaded.Cluster, At: at(false), Passing: at(true),
		Connect: func(_ context.Context, node inventory.Node) (remote.Conn, error) {
			if states[node.Name] == unanswering {
				return nil, remote.ErrUnreachable
			}
			return factsOnly{facts: fmt.Sprintf("%saddress eth0 %s/24\n%s", soundFacts, node.InternalAddress, states[node.Name])}, nil
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestTheFounder(t *testing.T) {
	for want, states := range map[string]map[string]string{"cp1": nil, "cp2": {"cp2": halfFounded}} {
		procedure, err := Install(t.Context(), openHosts(t, fiveHosts, states), "")
		if err != nil {
			t.Fatal(err)
		}
		var founders, joiners []string
		for _, step := range procedure.Graph.Steps {
			switch step.Name {
			case "init":
				founders = append(founders, step.Host)
			case "join":
				joiners = append(joiners, step.Host)
			}
		}
		hosttest.WantEqual(t, strings.Join(founders, " "), want)
		hosttest.WantEqual(t, len(joiners), 4)
	}
}

func TestInitIsNeverChosenWhileAnyHostMayHoldACluster(t *testing.T) {
	const orphaned = ": is part of a cluster, but no control plane that answers is"
	for _, test := range []struct {
		states map[string]string
		want   string
	}{
		{map[string]string{"w2": joinedWorker}, "w2" + orphaned},
		{map[string]string{"cp3": joinedPlane + "joining join\n"}, "cp3" + orphaned},
		{map[string]string{"cp1": joinedPlane + "joining join\n"}, "cp1" + orphaned},
		{map[string]string{"cp1": halfFounded, "w1": joinedWorker}, "w1" + orphaned},
		{map[string]string{"cp1": halfFounded, "cp2": halfFounded}, "cp2" + orphaned},
		{map[string]string{"cp1": "etcd-data\n"}, "cp1: holds what is left of a cluster"},
		{map[string]string{"cp2": unanswering, "w2": unanswering}, "cp2, w2: host is unreachable"},
		{map[string]string{"cp1": unanswering, "cp2": unanswering, "cp3": unanswering}, "cp1, cp2, cp3: host is unreachable"},
		// The survey goes on to ask the member, which this one does not answer.
		{map[string]string{"cp3": joinedPlane}, "cp3: " + errOnlyFacts.Error()},
	} {
		for _, build := range []func(context.Context, *cluster.Cluster, string) (*Procedure, error){Install, Apply} {
			_, err := build(t.Context(), openHosts(t, fiveHosts, test.states), "")
			hosttest.WantError(t, err, test.want)
		}
	}
}

func TestAnotherVersionPointsToUpgrade(t *testing.T) {
	for typed, refused := range map[string]bool{"": false, "v1.33.4": false, "v1.33": false, "v1.33.5": true, "v1.34": true} {
		text := fiveHosts
		if typed != "" {
			text += "services: {kubeadm: {kubernetesVersion: " + typed + "}}"
		}
		c := openHosts(t, text, nil)
		if err := useRunningVersion(c, catalog.Version{Minor: 33, Patch: 4}); refused {
			hosttest.WantError(t, err, "the cluster runs v1.33.4", "`installer upgrade`")
		} else {
			hosttest.WantEqual(t, fmt.Sprint(c.Inventory.Version, err), "v1.33.4 <nil>")
		}
	}
}
