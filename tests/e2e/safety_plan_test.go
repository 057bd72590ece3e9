//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
)

const labClusterName = labName + ".example.com"

// planDocument holds the fields of a plan or dry run in JSON that the cases read.
type planDocument struct {
	Cluster json.RawMessage
	Summary struct {
		Deletions int
		Drained   []string
	}
	Steps []struct {
		Name, Host, Outcome string
		Changes             []struct{ Op, Name string }
	}
}

func (s *scenario) planAsJSON() (plan planDocument) {
	s.Helper()
	s.must(json.Unmarshal([]byte(s.installer("plan", "-o", "json").stdout.String()), &plan))
	return plan
}

func planMarksChanges(s *scenario) {
	s.set("files", "[{path: /etc/motto, content: new, nodes: [w1]}, {path: /etc/added, content: more, nodes: [w1]}]")
	for _, command := range [][]string{{"plan"}, {"apply", "--dry-run"}} {
		text := s.installer(command...).stdout.String()
		s.wantText("the plan", text, labClusterName)
		for _, line := range []string{`^ *\+ .*/etc/added`, `^ *~ .*/etc/motto`, `^ *- .*/etc/site`, `\b1 to delete`} {
			s.wantMatch("the plan", text, "(?m)"+line)
		}
	}
	s.wantText("the dry run", s.installer("reboot", "--dry-run", "w1").stdout.String(), labClusterName)

	plan, ops := s.planAsJSON(), map[string]string{}
	s.wantText("the JSON's cluster", string(plan.Cluster), labClusterName)
	s.wantSame("summary.deletions", fmt.Sprint(plan.Summary.Deletions), "1")
	for _, step := range plan.Steps {
		for _, change := range step.Changes {
			ops[change.Name] = change.Op
			if !slices.Contains([]string{"add", "modify", "delete"}, change.Op) {
				s.Errorf("the change of %s has the op %q", change.Name, change.Op)
			}
		}
	}
	for path, want := range map[string]string{"/etc/added": "add", "/etc/motto": "modify", "/etc/site": "delete"} {
		s.wantSame("the op of "+path, ops[path], want)
	}
}

// pluginOf returns a plugin with one step.
func pluginOf(step string) string {
	return "{install: true, installation: {procedures: [" + step + "]}}"
}

// setShellPlugin adds a plugin with one shell step for w1, which has these keys too.
func (s *scenario) setShellPlugin(keys string) {
	s.set("plugins.chores", pluginOf("{shell: {sudo: true, nodes: [w1], "+keys+"}}"))
}

func planShowsShellStep(s *scenario) {
	const first, second = "echo tidying up && rm -f /run/chores/old", "mkdir -p /run/chores/new"
	s.setShellPlugin(fmt.Sprintf("command: [%q, %q]", first, second))
	s.wantText("the plan", s.installer("plan").stdout.String(), first, second)
}

func planCountsEmptyDirs(s *scenario) {
	const counted = `\b3\b.*emptyDir|emptyDir.*\b3\b`
	s.deploy("pinned")
	s.wantMatch("the dry run", s.installer("reboot", "--dry-run", "w1").output(), counted)
	s.editContainerd("w1")
	s.wantMatch("the plan", s.installer("plan").output(), counted)
}

func installOnlyAdds(s *scenario) {
	pods := s.podIdentities()
	s.set("rbac.accounts", "[{name: newcomer, role: view}]")
	s.set("files", "[]")
	s.setOnNode("w1", "taints: ['reserved=yes:NoExecute']")
	s.installer("install")
	seen, err := s.observe()
	if err != nil {
		s.Error(err)
	}
	s.must(seen.hold([]string{
		"ServiceAccount kube-system/newcomer", "ClusterRoleBinding newcomer role=view",
		"ServiceAccount kube-system/veteran", "ClusterRoleBinding veteran role=view",
		"Secret kube-system/veteran-token", "w1 file /etc/site", "w1 file /etc/motto",
	}, []string{"w1 taint reserved=yes:NoExecute"}))
	s.wantUnchanged(pods, s.podIdentities())
	s.must(s.revert().hold(nil, []string{"ServiceAccount kube-system/newcomer"}))
}
