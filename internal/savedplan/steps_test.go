package savedplan

import (
	"strings"
	"testing"

	"installer/internal/cluster"
	"installer/internal/engine"
	"installer/internal/fingerprint"
	"installer/internal/host"
	"installer/internal/host/hosttest"
	"installer/internal/inventory"
)

func TestWhatMovesByItselfIsNoDifference(t *testing.T) {
	cp1 := host.New(inventory.Node{Name: "cp1", Roles: []inventory.Role{inventory.ControlPlane}}, nil)
	subject := Subject{Cluster: &cluster.Cluster{Hosts: []*host.Host{cp1}}, Redact: func(text string) string { return text }}
	digests := func(steps ...*engine.StepResult) map[string]string {
		saved, err := subject.steps(t.Context(), fingerprint.Key{}, &engine.Result{Steps: steps})
		hosttest.WantEqual(t, err, nil)
		return byChange(saved)
	}
	drain := func(host string, emptyDirs int, losses ...string) *engine.StepResult {
		change := engine.Change{Kind: "service", Name: "containerd", Drains: true, EmptyDirs: emptyDirs, Losses: losses}
		return &engine.StepResult{Name: "runtime", Host: host, Changes: []engine.Change{change}}
	}
	absent := func(cause string) *engine.StepResult {
		return &engine.StepResult{Name: "connect", Host: "w1", Changes: []engine.Change{{Kind: "host", Name: "w1", Summary: "not checked: " + cause}}}
	}
	local := &engine.StepResult{Name: "accounts", Changes: []engine.Change{{Kind: "file", Name: "account-tokens.yaml"}, {Kind: "record", Quiet: true}}}
	canary := drain("cp1", 1)
	canary.Changes[0].Canary = true
	canary.Changes = append(canary.Changes, engine.Change{Kind: "soak", Name: "1m"})
	reviewed := digests(canary, drain("cp2", 0), absent("timeout"))
	for want, now := range map[string]map[string]string{
		"": digests(drain("cp2", 4), drain("cp1", 0), absent("no route"), local),
		`step "runtime" on cp1: the change to service containerd differs`: digests(drain("cp1", 1, "a pod"), drain("cp2", 0), absent("timeout")),
		`step "join" on w2: a change that is not known yet is new`: digests(drain("cp1", 1), drain("cp2", 0), absent("timeout"),
			&engine.StepResult{Name: "join", Host: "w2", Outcome: engine.Pending}),
	} {
		hosttest.WantEqual(t, strings.Join(compare("", reviewed, now), "\n"), want)
	}
}
