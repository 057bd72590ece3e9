package report

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"installer/internal/engine"
	"installer/internal/secret"
)

func samplePlan() *engine.Result {
	differs := func(name, host string, changes ...engine.Change) *engine.StepResult {
		return &engine.StepResult{Name: name, Host: host, Outcome: engine.Differs, Changes: changes}
	}
	kubelet := engine.Change{Kind: "file", Name: "/k.yaml", Before: "a\nb\n", After: "a\nc hunter2\n", Restarts: []string{"kubelet"}, Drains: true}
	return &engine.Result{Planned: true, Steps: []*engine.StepResult{
		differs("kubelet", "w1", kubelet),
		differs("host", "cp1",
			engine.Change{Kind: "sysctl", Name: "ip_forward", Before: "0", After: "1"},
			engine.Change{Kind: "label", Name: "zone", After: "a"},
			engine.Change{Kind: "label", Name: "rack", Before: "7"},
			engine.Change{Kind: "service", Name: "haproxy", Summary: "start"},
			engine.Change{Kind: "file", Name: "/auth", Before: "hunter2\n", After: "hunter3\n"}),
		differs("kubelet", "w2", kubelet),
		differs("marker", "w3", engine.Change{Kind: "file", Name: "/marker", Quiet: true}),
		{Name: "dns", Outcome: engine.Pending, Err: errors.New("no API")},
		{Name: "login", Host: "w4", Outcome: engine.Failed, Err: errors.New("hunter2 refused\ndetail")},
	}}
}

func TestPlanText(t *testing.T) {
	var out strings.Builder
	must(0, Plan(&out, samplePlan(), secret.NewRedactor("hunter2", "hunter3").Redact))
	wantText(t, out.String(), `w1, w2:
  ~ file /k.yaml
      @@ -1,2 +1,2 @@
       a
      -b
      +c ********
  restarts: kubelet
  drains the node first

cp1:
  ~ sysctl ip_forward: 0 -> 1
  + label zone: a
  - label rack: 7
  ~ service haproxy: start
  ~ file /auth: a secret value changes

cluster:
  ? dns: depends on changes not made yet

w4:
  ! login: ******** refused

Plan: 7 changes on 3 hosts, 1 to delete, restarts on 2 hosts, 2 nodes drained, 1 step not yet known, 1 step failed.
`)
	out.Reset()
	must(0, Plan(&out, &engine.Result{Steps: samplePlan().Steps[3:4]}, strings.Clone))
	wantText(t, out.String(), "No changes.\n")
}

func TestAPlanAsJSON(t *testing.T) {
	var out bytes.Buffer
	must(0, RunJSON(&out, samplePlan(), nil, secret.NewRedactor("hunter2").Redact))
	var compact bytes.Buffer
	must(0, json.Compact(&compact, out.Bytes()))
	for _, want := range []string{
		`{"version":1,"kind":"plan","differs":true,`,
		`"summary":{"changes":7,"deletions":1,"hosts":3,"restarted":["w1","w2"],"drained":["w1","w2"],` +
			`"empty_dirs":0,"pauses_api":false,"losses":[],"pending":1,"failed":1,"skipped":0}`,
		`"changes":[{"op":"modify","kind":"file","name":"/k.yaml","before":"a\nb\n","after":"a\nc ********\n","restarts":["kubelet"],"drains":true}]`,
		`{"name":"marker","host":"w3","outcome":"satisfied","seconds":0}`,
		`"error":"******** refused\ndetail"`,
	} {
		if !strings.Contains(compact.String(), want) {
			t.Errorf("%s lacks %s", &compact, want)
		}
	}
}

func TestTimings(t *testing.T) {
	var result *engine.Result
	synctest.Test(t, func(t *testing.T) {
		lasting := func(d time.Duration) engine.Action {
			return once(engine.Change{}, func(context.Context) error { time.Sleep(d); return nil })
		}
		var g engine.Graph
		g.Add("join", "w1", lasting(time.Second), g.Add("pull", "w1", lasting(3*time.Second)), g.Add("sysctl", "w1", lasting(time.Second)))
		result = must(engine.Run(t.Context(), &g, engine.Options{}))
	})

	var out bytes.Buffer
	must(0, CriticalPath(&out, result))
	wantText(t, out.String(), `Critical path, 4.0s in all:
   start     took  share  step
    0.0s     3.0s    75%  w1: pull
    3.0s     1.0s    25%  w1: join
`)

	out.Reset()
	must(0, Trace(&out, result))
	for _, want := range []string{
		`"pid":2,"tid":0,"args":{"name":"w1"}`,
		`"name":"sysctl","ph":"X","ts":0,"dur":1000000,"pid":2,"tid":2`,
		`"name":"join","ph":"X","ts":3000000,"dur":1000000,"pid":2,"tid":1`,
	} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("%s lacks %s", &out, want)
		}
	}
}

func TestAPlanShowsWhatItDestroys(t *testing.T) {
	result := &engine.Result{Subject: "k8s.example.com",
		Planned: true, Steps: []*engine.StepResult{{Name: "step", Outcome: engine.Differs, Changes: []engine.Change{
			{Op: engine.Delete, Kind: "Secret", Name: "old", Summary: "delete", PausesAPI: true},
			{Op: engine.Add, Kind: "shell", Name: "step 1", Script: "cd /srv\nlogin hunter2\n", EmptyDirs: 2, Losses: []string{"a pod goes"}},
		}}}}
	var out bytes.Buffer
	must(0, Plan(&out, result, secret.NewRedactor("hunter2").Redact))
	wantText(t, out.String(), `Cluster k8s.example.com

cluster:
  - Secret old: delete
  + shell step 1
      | cd /srv
      | login ********

The API will pause while this runs.
The drains end the emptyDir volumes of 2 pods.
Data loss: a pod goes.
Plan: 2 changes, 1 to delete.
`)
}
