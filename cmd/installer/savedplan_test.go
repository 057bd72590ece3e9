package main

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"installer/internal/history"
	"installer/internal/host/hosttest"
	"installer/internal/inventory"
	"installer/internal/remote"
	"installer/tests/sim"
)

// pipeline is a simulated cluster, and the jobs that work on it from the current folder.
type pipeline struct {
	*testing.T
	world *sim.World
}

func newPipeline(t *testing.T, hosts ...string) pipeline {
	p, folder := pipeline{t, sim.New(hosts...)}, t.TempDir()
	t.Cleanup(p.world.Close)
	t.Chdir(folder)
	t.Setenv("HOME", folder)
	t.Setenv("SSH_AUTH_SOCK", "")
	hosttest.WantEqual(t, p.world.ListenSSH(folder, 0), nil)
	p.write("cluster.yaml", p.world.Inventory("v1.30.3"))
	succeed(t, "install")
	return p
}

func (p pipeline) write(name, text string) {
	hosttest.WantEqual(p.T, os.WriteFile(name, []byte(text), 0o600), nil)
}

func (p pipeline) read(name string) string {
	text, err := os.ReadFile(name)
	hosttest.WantEqual(p.T, err, nil)
	return string(text)
}

// checkOut moves to a new folder that has only the inventory, the logins and some other files.
func (p pipeline) checkOut(names ...string) {
	folder := p.TempDir()
	for _, name := range append(names, "cluster.yaml", "id_ed25519", "known_hosts") {
		p.write(filepath.Join(folder, name), p.read(name))
	}
	p.Chdir(folder)
}

func (p pipeline) editHost(name, path, content string) {
	conn, err := p.world.Connector(p.Context())(p.Context(), inventory.Node{Name: name})
	hosttest.WantEqual(p.T, err, nil)
	hosttest.WantEqual(p.T, conn.Upload(p.Context(), remote.File{Path: path, Mode: 0o600, Content: strings.NewReader(content)}), nil)
}

// want runs a command, and looks for texts in all that it prints.
func (p pipeline) want(commandLine string, code int, texts ...string) {
	p.Helper()
	var output bytes.Buffer
	if got := run(strings.Fields("installer "+commandLine), &output, &output); got != code {
		p.Fatalf("%s: exit code %d, want %d\n%s", commandLine, got, code, &output)
	}
	hosttest.WantText(p.T, output.String(), texts...)
}

// wantRefusal also requires that nothing is changed on a host or in the API.
func (p pipeline) wantRefusal(commandLine string, texts ...string) {
	p.Helper()
	p.world.Sabotage(func(point sim.Point) sim.Blow {
		p.Errorf("%s made a change: %s", commandLine, point)
		return sim.Spare
	})
	defer p.world.Sabotage(nil)
	p.want(commandLine, 2, texts...)
}

func (p pipeline) runs() []history.Run {
	var list history.List
	hosttest.WantEqual(p.T, json.Unmarshal(succeed(p.T, "history -o json"), &list), nil)
	hosttest.WantEqual(p.T, list.Kind, "history")
	return list.Runs
}

func (p pipeline) wantHistory(want string) {
	p.Helper()
	var lines []string
	for _, r := range p.runs() {
		lines = append(lines, strings.Join(strings.Fields(r.Command+" "+r.Arguments+" "+r.Nodes+" "+string(r.Result)+" "+r.Kubernetes), " "))
	}
	hosttest.WantEqual(p.T, strings.Join(lines, "; "), want)
}

func TestASavedPlanAppliesOnlyAsReviewed(t *testing.T) {
	p := newPipeline(t, "cp1", "w1", "w2")
	// w2 is left out, so the plan has advice that a run lacks.
	file := p.world.Inventory("v1.30.3", "w2") + "files:\n" +
		"- {path: /etc/token, content: '{{ env.PHRASE }}', permissions: '0600', nodes: [w1]}\n- {path: /etc/motto, source: motto, nodes: [w1]}\n"
	t.Setenv("PHRASE", "hunter2hunter2")
	p.write("cluster.yaml", file)
	p.write("motto", "festina lente")
	p.editHost("w1", "/etc/token", "first")
	p.want("plan --out plan.json --exit-code", 3, "/etc/token", "remove-node w2")
	saved := p.read("plan.json")
	hosttest.WantText(t, saved, `"version": 1`, "/etc/token", "!hunter2", "!festina")

	p.checkOut("plan.json", "motto")
	t.Setenv("PHRASE", "hunter3hunter3")
	p.wantRefusal("apply --plan plan.json", "inventory: files[0].content differs", "!hunter")
	t.Setenv("PHRASE", "hunter2hunter2")
	p.write("motto", "carpe diem")
	p.wantRefusal("apply --plan plan.json", "inventory: files[1].source differs")
	p.write("motto", "festina lente")
	p.write("cluster.yaml", file+"rollout: {max_unavailable: 2}\n")
	p.wantRefusal("apply --plan plan.json", "inventory: rollout.max_unavailable is new")
	p.write("cluster.yaml", "# A comment is no edit.\n"+file)
	p.editHost("w1", "/etc/token", "second")
	p.wantRefusal("apply --plan plan.json", "on w1: the change to file /etc/token differs")
	p.wantRefusal("apply --plan plan.json --dry-run", "on w1: the change to file /etc/token differs")
	p.editHost("w1", "/etc/token", "first")
	p.wantRefusal("apply --plan plan.json --nodes w1", "made without --nodes")
	p.wantRefusal("apply --plan plan.json --ignore-disruption-budgets", "made without --ignore-disruption-budgets")

	for text, want := range map[string]string{
		saved[:len(saved)/2]: "damaged or truncated",
		strings.Replace(saved, `"upgrade": false`, `"upgrade": true`, 1): "its checksum does not match",
		strings.Replace(saved, `"version": 1`, `"version": 2`, 1):        "has format 2",
		strings.Replace(saved, `"signature": "`, `"signature": "0`, 1):   "it was edited",
		file: "is not a saved plan",
	} {
		p.write("other.json", text)
		p.wantRefusal("apply --plan other.json", want)
	}
	p.wantRefusal("plan --out cluster.yaml", "is not a saved plan, so it is not replaced")

	p.want("apply --plan plan.json", 0)
	hosttest.WantEqual(t, p.world.Files("w1", "/etc")["/etc/token"], "hunter2hunter2")
	p.wantRefusal("apply --plan plan.json", "on w1: the change to file /etc/motto is gone")
	p.wantHistory("install succeeded v1.30.3; apply --plan plan.json succeeded v1.30.3")

	p.write("cluster.yaml", p.world.Inventory("v1.30.3"))
	p.want("plan --out plan.json --nodes w1", 0)
	p.wantRefusal("apply --plan plan.json --nodes w2", "made with --nodes=w1")
	p.want("apply --plan plan.json", 0)
	hosttest.WantEqual(t, p.runs()[2].Nodes, "w1")

	other := newPipeline(t, "cp1")
	other.write("plan.json", saved)
	other.wantRefusal("apply --plan plan.json", "it is for another cluster")
}

func TestASavedPlanRunsAnUpgrade(t *testing.T) {
	p := newPipeline(t, "cp1")
	p.write("cluster.yaml", p.world.Inventory("v1.31.4")+"files: [{path: /etc/motto, content: later}]\n")
	p.want("plan --exit-code --out plan.json", 3, "Upgrade from v1.30.3 to v1.31.4", "Other edits follow with a later apply", "!/etc/motto")
	hosttest.WantText(t, string(succeed(t, "plan -o json")), `"to": "v1.31.4"`, `"notes": [`)
	p.wantRefusal("apply --yes", "`installer upgrade`")
	p.checkOut("plan.json")
	p.want("apply --plan plan.json", 0)
	p.wantRefusal("apply --plan plan.json", "is gone")
	p.want("plan --exit-code", 3, "/etc/motto", "!Upgrade")
	p.wantHistory("install succeeded v1.30.3; upgrade --plan plan.json succeeded v1.31.4")
}

func TestHistoryHasTheRunsThatChangeTheCluster(t *testing.T) {
	p := newPipeline(t, "cp1", "w1")
	first := p.read("cluster.yaml")
	p.checkOut()
	for _, unrecorded := range []string{"apply --yes", "reboot --dry-run", "backup --output b.tar.gz"} {
		succeed(t, unrecorded)
	}
	p.wantHistory("install succeeded v1.30.3")

	p.write("cluster.yaml", first+"files: [{path: /etc/motto, content: new, nodes: [w1]}]\n")
	atMotto := func(strike func() sim.Blow) {
		p.world.Sabotage(func(point sim.Point) sim.Blow {
			if point.Moment == sim.Before && strings.Contains(point.Command, "/etc/motto") {
				return strike()
			}
			return sim.Spare
		})
	}
	atMotto(func() sim.Blow { return sim.CutLink })
	p.want("apply --yes", 1)
	process, kill := context.WithCancel(t.Context())
	defer kill()
	atMotto(func() sim.Blow {
		kill()
		return sim.CutLink
	})
	app := newApp()
	app.Writer, app.ErrWriter = io.Discard, io.Discard
	hosttest.WantError(t, app.RunContext(process, []string{"installer", "apply", "--yes"}))
	p.world.Sabotage(nil)
	p.want("apply --yes", 0, "!applied before")
	p.wantHistory("install succeeded v1.30.3; apply failed v1.30.3; apply unfinished v1.30.3; apply succeeded v1.30.3")
	runs := p.runs()
	if runs[0].Inventory == runs[1].Inventory || runs[1].Inventory != runs[2].Inventory || runs[0].Who != operator() {
		t.Errorf("want two inventories and this operator, got %+v", runs)
	}
	p.want("history", 0, "COMMAND", "failed", runs[2].Inventory[:12])

	p.write("cluster.yaml", first)
	p.want("plan", 0, "This inventory was applied before", "then replaced")
	p.want("apply --yes", 0, "This inventory was applied before")
	p.want("plan", 0, "!applied before")
	succeed(t, "reset --yes")
}
