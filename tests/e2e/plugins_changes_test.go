//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"installer/internal/diag"
	"installer/internal/host"
	"installer/internal/host/hosttest"
	"installer/internal/inventory"
	"installer/internal/sshtest"
	"installer/ssh"
)

// TestPluginChanges needs no lab, like TestPluginRemoval. Its hosts are a folder, and an SSH server on loopback.
func TestPluginChanges(t *testing.T) {
	s := startPluginSite(t)
	s.run("only a first installation adds", markChanges)
	s.run("refusals are in the plan", refuseInPlan)
	s.run("a Job with a new template", replaceJob)
	s.run("a file that was there", restoreFile)
	s.run("a shell step that hangs", endHungStep)
}

func (s *pluginSite) withMachine() *hosttest.Machine {
	m := hosttest.New(s.T)
	m.Node.Name, m.Node.Roles = "a", []inventory.Role{inventory.ControlPlane}
	s.must(os.Symlink("/bin/bash", m.Path("/bin/bash")))
	s.hosts = []*host.Host{m.Host()}
	return m
}

func markChanges(s pluginSite) {
	m := s.withMachine()
	shell := `{shell: {command: ['echo one', 'test -e "$ROOT/ready"']}}`
	const script = "command echo ... echo one\ntest -e \"$ROOT/ready\""
	chart, first := s.chartOf("marks", configMapNamed("k1")), configMapNamed("k2")
	plan, err := s.try(s.Context(), ownPlugin("marks", chart, manifestOf(first), shell))
	want := fmt.Sprint([]string{"+ release default/marks", "+ ConfigMap default/k1", "+ ConfigMap default/k2",
		"+ " + script})
	if err == nil || fmt.Sprint(plan) != want {
		s.Errorf("got %q, %v", plan, err)
	}
	m.Write("/ready", "")
	corrected := strings.Replace(first, "a: b", "a: c", 1)
	s.apply(ownPlugin("marks", chart, manifestOf(corrected), shell), "+ release default/marks",
		"+ ConfigMap default/k2", "+ "+script)
	s.apply(ownPlugin("marks", chart, manifestOf(first), shell), "~ release default/marks", "~ ConfigMap default/k2",
		"~ "+script)
	s.apply("")

	s.create(configMaps, configMapNamed("theirs"))
	theirs := strings.Replace(configMapNamed("theirs"), "a: b", "a: b, c: d", 1)
	s.apply(ownPlugin("grows", manifestOf(theirs)), "~ ConfigMap default/theirs")
	s.apply(ownPlugin("grows", manifestOf(theirs, configMapNamed("k3"))), "+ ConfigMap default/k3", "~ plugin grows")
}

func jobWith(name, image string) string {
	return "{apiVersion: batch/v1, kind: Job, metadata: {name: " + name + "}, spec: {template: {spec: " +
		"{restartPolicy: Never, containers: [{name: a, image: " + image + "}]}}}}"
}

func refuseInPlan(s pluginSite) {
	s.apply(ownPlugin("p", manifestOf(setNamed("pair", 2))))
	s.create("apis/batch/v1/namespaces/default/jobs", jobWith("theirs", "a"))
	for step, want := range map[string]string{
		manifestOf(setNamed("pair", 1)):                                              "whenScaled",
		manifestOf(strings.ReplaceAll(setNamed("pair", 2), "app: ", "other: ")):      "is invalid",
		manifestOf(strings.Replace(configMapNamed("x"), " data:", " date:", 1)):      "date",
		manifestOf("{apiVersion: example.test/v1, kind: Typo, metadata: {name: x}}"): "does not know this kind",
		manifestOf(jobWith("theirs", "b")):                                           "not the plugin's own",
		s.chartOf("needy", `{{ required "give a domain" .Values.domain }}`):          "give a domain",
		"{shell: {command: date, nodes: [a]}}":                                       "not all of them answer",
	} {
		if _, err := s.planOf(s.steps(ownPlugin("p", step))); !diag.IsRefusal(err) ||
			!strings.Contains(err.Error(), want) {
			s.Errorf("want a refusal with %q, got %v", want, err)
		}
	}
	// An earlier plugin may be what defines a kind.
	later := ownPlugin("q", manifestOf("{apiVersion: example.test/v1, kind: Later, metadata: {name: x}}"))
	_, err := s.planOf(s.steps(ownPlugin("p", manifestOf(configMapNamed("operator"))) + later))
	s.must(err)
}

func replaceJob(s pluginSite) {
	const job = "apis/batch/v1/namespaces/default/jobs/load"
	s.apply(ownPlugin("load", manifestOf(jobWith("load", "a"))))
	s.create(claimsPath, "{metadata: {name: loaded, ownerReferences: "+s.ownedBy(job, true)+"}, spec: "+claimSpec+"}")
	s.survive(func() {
		s.apply(ownPlugin("load", manifestOf(jobWith("load", "b"))), "- Job default/load", "+ Job default/load")
	}, claimsPath+"loaded")
	s.want(job, `"image":"b"`)
}

func restoreFile(s pluginSite) {
	m := s.withMachine()
	m.Write("/etc/theirs", "the host's own")
	s.must(os.WriteFile(filepath.Join(s.folder, "file"), []byte("ours"), 0o644))
	place := func(path string) string {
		return "{config: {source: file, apply_required: false, destination: " + path + "}}"
	}
	section := ownPlugin("files", place("/etc/theirs"), place("/etc/new"))
	plan, err := s.try(s.Context(), section)
	s.must(err)
	hosttest.WantEqual(s, fmt.Sprint(plan, m.Read("/etc/theirs")), "[~ file a:/etc/theirs + file a:/etc/new]ours")
	s.apply("", "- plugin files", "~ file a:/etc/theirs", "- file a:/etc/new")
	hosttest.WantEqual(s, m.Read("/etc/theirs"), "the host's own")
	hosttest.WantEqual(s, m.Exists("/etc/new"), false)
}

func endHungStep(s pluginSite) {
	s.Setenv("HOME", s.TempDir())
	s.Setenv("SSH_AUTH_SOCK", "")
	node, dialer := sshtest.Start(s, sshtest.Options{}).Node(), ssh.NewDialer(ssh.Options{})
	s.Cleanup(dialer.Close)
	node.Name, node.Roles = "a", []inventory.Role{inventory.ControlPlane}
	conn, err := dialer.Connect(s.Context(), node)
	s.must(err)
	s.hosts = []*host.Host{host.New(node, conn)}

	noted := filepath.Join(s.folder, "pid")
	hangs := func(more string) string {
		s.must(os.RemoveAll(noted))
		return ownPlugin("slow", fmt.Sprintf("{shell: {command: 'echo $$ >%s; while [ -e %[1]s ]; do sleep 0.2; done'%s}}", noted, more))
	}
	running := func() bool {
		pid, _ := os.ReadFile(noted)
		stat, err := os.ReadFile("/proc/" + strings.TrimSpace(string(pid)) + "/stat")
		return len(pid) > 0 && err == nil && !strings.Contains(string(stat), ") Z ")
	}
	_, err = s.try(s.Context(), hangs(", timeout: 1s"))
	hosttest.WantError(s, err, "did not end within 1s", "plugins.slow.installation.procedures[0].shell.timeout")
	hosttest.WantEqual(s, running(), false)

	for _, corrected := range []string{ownPlugin("slow", "{shell: date}"), ""} {
		ctx, kill := context.WithCancel(s.Context())
		section, ended := hangs(""), make(chan struct{})
		go func() {
			defer close(ended)
			_, _ = s.try(ctx, section) // it is killed
		}()
		s.await("the step to hang", running)
		kill()
		<-ended
		hosttest.WantEqual(s, running(), true)
		s.apply(corrected)
		hosttest.WantEqual(s, running(), false)
	}
}
