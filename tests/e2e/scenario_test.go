//go:build e2e

// Package e2e drives the installer's binary against real clusters in the lab. See docs/testing.md.
package e2e

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// labName is shared by all scenarios, so each replaces whatever lab the last one left.
const labName = "e2e"

const timeMilli = "15:04:05.000"

// A scenario is a chain of steps on one lab. Steps share nothing but the lab and the working
// folder, so a later run can continue at any of them.
type scenario struct {
	*testing.T
	root    string // the repository
	cache   string
	dir     string // the working folder: the installer runs here
	logs    string
	binary  string
	steps   int
	started time.Time
}

// newScenario boots the hosts and writes the cluster.yaml that the lab prints for them.
func newScenario(t *testing.T, version string, hosts ...string) *scenario {
	s := &scenario{T: t, started: time.Now()}
	s.root = s.abs("../..")
	s.cache = s.abs(cmp.Or(os.Getenv("LAB_CACHE"), "/var/cache/installer-lab"))
	s.dir = filepath.Join(s.cache, "e2e", t.Name())
	s.logs = s.dir + ".logs"
	s.binary = cmp.Or(os.Getenv("INSTALLER"), "bin/installer")
	if !filepath.IsAbs(s.binary) {
		s.binary = filepath.Join(s.root, s.binary)
	}
	if os.Geteuid() != 0 {
		s.Fatal("the lab needs root")
	}
	for path, remedy := range map[string]string{s.binary: "make build", s.kubectlFor(version): "tests/lab/lab build " + version} {
		if _, err := os.Stat(path); err != nil {
			s.Fatalf("%v: run %s", err, remedy)
		}
	}

	owner := filepath.Join(s.cache, "run", labName, "scenario")
	if os.Getenv("E2E_REUSE") == "1" {
		if name, _ := os.ReadFile(owner); string(name) != t.Name() {
			s.Fatalf("no lab was kept for %s: run it with E2E_KEEP=1 first", t.Name())
		}
		t.Cleanup(s.finish)
		return s
	}
	for _, dir := range []string{s.dir, s.logs} {
		s.must(os.RemoveAll(dir))
		s.must(os.MkdirAll(dir, 0o700))
	}
	t.Cleanup(s.finish)
	s.freshHosts(version, hosts...)
	s.must(os.WriteFile(owner, []byte(t.Name()), 0o600))
	return s
}

// freshHosts replaces the lab and the inventory.
func (s *scenario) freshHosts(version string, hosts ...string) {
	s.Helper()
	s.lab("down")
	s.lab(append([]string{"up"}, hosts...)...)
	s.write(inventoryFile, s.lab(append([]string{"inventory", version}, hosts...)...))
}

// sharedData returns a folder of third parties' files, which the repository does not hold, or skips the test.
func sharedData(t *testing.T, folder string) string {
	path, err := filepath.Abs(filepath.Join(cmp.Or(os.Getenv("SHARED"), "../../../shared"), "data", folder))
	if err == nil {
		_, err = os.Stat(path)
	}
	if err != nil {
		t.Skipf("%v; SHARED names the folder that holds data/%s", err, folder)
	}
	return path
}

func skipIfShort(t *testing.T) {
	if testing.Short() {
		t.Skip("not in the short set")
	}
}

// step runs the next link of the chain as a numbered subtest. A failure ends the chain.
func (s *scenario) step(name string, body func(s *scenario)) {
	if !s.attempt(name, body) {
		s.FailNow()
	}
}

// attempt is step for a link that the chain can do without. It reports whether the link held.
func (s *scenario) attempt(name string, body func(s *scenario)) bool {
	s.steps++
	return s.Run(fmt.Sprintf("%02d_%s", s.steps, name), func(t *testing.T) {
		inner := *s
		inner.T = t
		inner.say("== %s", t.Name())
		body(&inner)
	})
}

func (s *scenario) finish() {
	if s.Failed() {
		s.collectLogs()
		s.say("logs are in %s", s.logs)
	}
	if os.Getenv("E2E_KEEP") == "1" || os.Getenv("E2E_REUSE") == "1" {
		s.say("kept %s and the lab; LAB=%s tests/lab/lab down removes it", s.dir, labName)
		return
	}
	s.lab("down")
	if !s.Failed() {
		s.must(os.RemoveAll(s.dir))
	}
}

// collectLogs saves what it can get: hosts may be off and the API down.
func (s *scenario) collectLogs() {
	save := func(name, text string, err error) {
		if err != nil {
			text += "\n" + err.Error()
		}
		if err := os.WriteFile(filepath.Join(s.logs, name), []byte(text), 0o600); err != nil {
			s.Log(err)
		}
	}
	dir := filepath.Join(s.cache, "run", labName, "hosts")
	hosts, _ := os.ReadDir(dir)
	for _, entry := range hosts {
		host := entry.Name()
		boot, err := os.ReadFile(filepath.Join(dir, host, "boot.log"))
		save(host+".boot.log", string(boot), err)
		text, err := s.tryOn(host, "journalctl --no-pager -o short-precise")
		save(host+".journal.log", text, err)
		if err == nil {
			text, err = s.tryOn(host, "tail -v -n 500 /var/log/pods/*/*/*.log")
			save(host+".containers.log", text, err)
		}
	}
	text, err := s.tryKubectl("", "get", "nodes,pods,events", "-A", "-o", "wide")
	save("cluster.log", text, err)
}

// say writes a line with the time of day and of the scenario to the test log and to output.log.
func (s *scenario) say(format string, args ...any) {
	line := fmt.Sprintf("%s %4.0fs %s\n", time.Now().Format(time.TimeOnly), time.Since(s.started).Seconds(), fmt.Sprintf(format, args...))
	file, err := os.OpenFile(filepath.Join(s.logs, "output.log"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err == nil {
		defer file.Close()
		_, err = io.WriteString(io.MultiWriter(s.Output(), file), line)
	}
	if err != nil {
		s.Error(err)
	}
}

// figure logs a measurement.
func (s *scenario) figure(format string, args ...any) {
	s.say("figure: %s: %s", s.Name(), fmt.Sprintf(format, args...))
}

// eventually waits until check passes.
func (s *scenario) eventually(limit time.Duration, what string, check func() error) {
	s.Helper()
	deadline := time.Now().Add(limit)
	var last string
	for {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			s.Fatalf("waited %s for %s: %v", limit, what, err)
		}
		if reason, _, _ := strings.Cut(err.Error(), "\n"); reason != last {
			s.say("waiting for %s: %s", what, reason)
			last = reason
		}
		time.Sleep(2 * time.Second)
	}
}

func (s *scenario) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *scenario) wantText(what, text string, wanted ...string) {
	s.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			s.Errorf("%s lacks %q:\n%s", what, want, text)
		}
	}
}

func (s *scenario) wantNoText(what, text, unwanted string) {
	s.Helper()
	if strings.Contains(text, unwanted) {
		s.Errorf("%s has %q:\n%s", what, unwanted, text)
	}
}

func (s *scenario) wantSame(what, got, want string) {
	s.Helper()
	if got != want {
		s.Errorf("%s is\n%s\nwant\n%s", what, got, want)
	}
}

func (s *scenario) abs(path string) string {
	path, err := filepath.Abs(path)
	s.must(err)
	return path
}

// read returns a file of the working folder.
func (s *scenario) read(name string) string {
	s.Helper()
	data, err := os.ReadFile(filepath.Join(s.dir, name))
	s.must(err)
	return string(data)
}

func (s *scenario) write(name, text string) {
	s.Helper()
	s.must(os.WriteFile(filepath.Join(s.dir, name), []byte(text), 0o600))
}
