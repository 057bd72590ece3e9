//go:build e2e && linux

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"text/tabwriter"
	"time"
)

const (
	dataArchive = "data.tar.gz"
	// dataDigest is the file that says what the cluster held at the backup.
	dataDigest = "data.txt"

	// toolsFolder is the same on cp1 and in its etcd's container, whose image has etcdctl and etcdutl.
	toolsFolder   = "/var/lib/etcd/bench"
	toolsSnapshot = toolsFolder + "/snapshot.db"
	toolsExec     = "crictl exec $(crictl ps -q --name '^etcd$') "
	toolsEtcdctl  = toolsExec + "etcdctl --cacert " + etcdPKI + "/ca.crt --cert " + etcdPKI + "/healthcheck-client.crt" +
		" --key " + etcdPKI + "/healthcheck-client.key --command-timeout 4m "
)

// TestBenchData times the commands that grow with etcd's data, beside etcd's own tools. It reports, and judges no time.
// ROUNDS says how often backup, verify and extract run. What disturbs the cluster runs once.
func TestBenchData(t *testing.T) {
	if os.Getenv("ROUNDS") == "" {
		t.Skip("run make bench")
	}
	s := newScenario(t, "1.31.4", "lb", "cp1", "cp2", "cp3", "w1")
	table := &dataTable{}
	defer table.report(s)
	s.step("install", func(s *scenario) {
		s.set("services.encryption_at_rest", "true")
		s.install()
	})
	for _, b := range []dataBench{{table, "small", 10, 0}, {table, "large", 10_000, 1e9}} {
		s.step(b.input+"_fill", b.fill)
		s.step(b.input+"_defrag", b.defrag)
		s.step(b.input+"_rotate", b.rotate) // before the backup, whose key it would revoke
		s.step(b.input+"_backup", b.backUp)
		s.step(b.input+"_restore", b.restore)
	}
}

// dataBench has the steps for one input.
type dataBench struct {
	table     *dataTable
	input     string
	secrets   int
	etcdBytes int64
}

func (b dataBench) fill(s *scenario) {
	data := s.openData()
	// The many small writes come last, so that etcd drops the large ones from its log and its memory.
	s.eventually(5*time.Minute, "etcd to be filled", func() error { return data.fillEtcd(s.Context(), b.etcdBytes) })
	s.eventually(5*time.Minute, "the Secrets", func() error { return data.fillSecrets(s.Context(), b.secrets) })
	s.awaitControlPlane()
}

func (b dataBench) defrag(s *scenario) {
	ours := s.watchedInstaller("etcd", "defrag", "--yes")
	tools := secondsOf(func() { s.on("cp1", toolsEtcdctl+"defrag --cluster") })
	b.table.add(s, b.input, "etcd defrag", ours, toolsTime{alone: tools})
	s.awaitControlPlane()
}

func (b dataBench) rotate(s *scenario) {
	trace := filepath.Join(s.logs, b.input+"-rotate.trace.json")
	ours := s.watchedInstaller("rotate", "encryption-key", "--yes", "--trace", trace)
	b.table.add(s, b.input, "rotate encryption-key", ours, toolsTime{})
	took, _ := s.tracedStep(trace, "switch: Secrets")
	b.table.add(s, b.input, "  storing the Secrets again", dataCost{seconds: took}, toolsTime{})
	// The disk is short, and nothing here reads the rotation's own backups.
	s.must(os.RemoveAll(filepath.Join(s.dir, ".installer/snapshots")))
	for _, host := range s.hosts(controlPlane) {
		s.on(host, "rm -f /var/lib/installer-backups/*/*")
	}
	s.awaitControlPlane()
}

func (b dataBench) backUp(s *scenario) {
	s.kubectl("delete", "configmap/latecomer", "--ignore-not-found")
	s.write(dataDigest, s.describeData(s.openData()))
	s.wantText("the data", s.read(dataDigest), fmt.Sprintf("%d Secrets,", b.secrets))
	for round := range max(1, s.setting("ROUNDS", 0)) {
		s.must(os.RemoveAll(filepath.Join(s.dir, dataArchive)))
		var ours dataCost
		var saving toolsTime
		sides := []func(){
			func() { ours = s.watchedInstaller("backup", "--output", dataArchive) },
			func() { saving = s.saveWithTools() },
		}
		for i := range sides { // who goes first alternates
			sides[(i+round)%2]()
		}
		b.table.add(s, b.input, "backup", ours, saving)

		// The tools have no like job: a restore is only what they need before anything can be read.
		unpacking := toolsTime{alone: s.restoreWithTools().alone}
		b.table.add(s, b.input, "backup verify", s.watchedInstaller("backup", "verify", dataArchive), unpacking)
		ours = s.watchedInstaller("backup", "extract", dataArchive, "--namespace", dataNamespace)
		b.table.add(s, b.input, "backup extract", ours, unpacking)
		s.wantSame("the number of extracted Secrets",
			fmt.Sprint(strings.Count(s.read(watchedOutput), "\nkind: Secret\n")), fmt.Sprint(b.secrets))
	}
	for _, name := range []string{"snapshot.db", dataArchive} {
		info, err := os.Stat(filepath.Join(s.dir, name))
		s.must(err)
		s.figure("%s has %.1f MB", name, float64(info.Size())/1e6)
	}
}

func (b dataBench) restore(s *scenario) {
	tools := s.restoreWithTools()
	s.must(s.openData().damage(s.Context()))
	s.makeLatecomer()

	trace := filepath.Join(s.logs, b.input+"-restore.trace.json")
	whole := s.watchedInstaller("restore", "--from", dataArchive, "--yes", "--trace", trace)
	// Counted back from the end, since the archive is checked and the hosts are surveyed before the trace begins.
	upTo := func(step string) dataCost {
		_, rest := s.tracedStep(trace, step)
		return dataCost{seconds: whole.seconds - rest}
	}
	b.table.add(s, b.input, "restore", whole, tools)
	b.table.add(s, b.input, "  until the first API server serves", upTo("restore"), tools)
	b.table.add(s, b.input, "  until the snapshot is unpacked", upTo("unpack snapshot"), tools)

	for _, host := range s.hosts(controlPlane) {
		s.on(host, "rm -rf /var/lib/installer-set-aside/*/var/lib/etcd")
	}
	s.wantHealthy(s.version())
	s.wantLatecomer(false)
	s.wantSame("the restored data", s.describeData(s.openData()), s.read(dataDigest))
}

func (s *scenario) awaitControlPlane() {
	s.Helper()
	s.eventually(3*time.Minute, "the control plane", func() error { return s.systemReady(s.version()) })
}

// toolsTime is how long etcd's tools took, and the copy over ssh. Zero stands for no such work.
type toolsTime struct{ alone, copying float64 }

func secondsOf(work func()) float64 {
	started := time.Now()
	work()
	return time.Since(started).Seconds()
}

// saveWithTools leaves snapshot.db in the working folder.
func (s *scenario) saveWithTools() (took toolsTime) {
	s.must(os.RemoveAll(filepath.Join(s.dir, "snapshot.db")))
	defer s.makeToolsFolder()()
	took.alone = secondsOf(func() { s.on("cp1", toolsEtcdctl+"snapshot save "+toolsSnapshot) })
	took.copying = secondsOf(func() { s.redirectedLab(">snapshot.db", "on", "cp1", "cat "+toolsSnapshot).wait(0) })
	return took
}

func (s *scenario) restoreWithTools() (took toolsTime) {
	defer s.makeToolsFolder()()
	took.copying = secondsOf(func() { s.redirectedLab("<snapshot.db", "on", "cp1", "cat >"+toolsSnapshot).wait(0) })
	took.alone = secondsOf(func() {
		s.on("cp1", toolsExec+"etcdutl snapshot restore "+toolsSnapshot+" --data-dir "+toolsFolder+"/data")
	})
	return took
}

func (s *scenario) makeToolsFolder() (remove func()) {
	s.on("cp1", "rm -rf "+toolsFolder+" && mkdir "+toolsFolder)
	return func() { s.on("cp1", "rm -rf "+toolsFolder) }
}

// redirectedLab keeps what is large out of the log. The process stays the same, up to the program that the lab runs.
func (s *scenario) redirectedLab(redirection string, args ...string) *run {
	s.Helper()
	name := "lab " + strings.Join(args, " ") + " " + redirection
	return s.start(name, "sh", append([]string{"-c", `exec "$@" ` + redirection, "sh", s.labScript()}, args...)...)
}

// dataCost has megabytes at their peak. The resident ones include mapped files, such as a scratch etcd's database.
type dataCost struct{ seconds, resident, anonymous float64 }

// watchedOutput has the standard output of the last watchedInstaller.
const watchedOutput = "stdout.txt"

var memoryLines = regexp.MustCompile(`(?s)VmHWM:\s*(\d+) kB.*RssAnon:\s*(\d+) kB`)

// watchedInstaller runs a command that must succeed. It polls the memory, since the peak that wait reports for a child
// is never below that of the test itself.
func (s *scenario) watchedInstaller(args ...string) (cost dataCost) {
	s.Helper()
	megabytes := func(kibibytes []byte) float64 {
		number, _ := strconv.ParseFloat(string(kibibytes), 64) // it has only digits
		return number * 1024 / 1e6
	}
	started := time.Now()
	r := s.redirectedLab(">"+watchedOutput, append([]string{"run", s.binary}, args...)...)
	for {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", r.cmd.Process.Pid)) // it may just have ended
		if found := memoryLines.FindSubmatch(status); found != nil {
			cost.resident, cost.anonymous = max(cost.resident, megabytes(found[1])), max(cost.anonymous, megabytes(found[2]))
		}
		select {
		case <-time.After(20 * time.Millisecond):
		case <-r.ended:
			cost.seconds = time.Since(started).Seconds()
			if !slices.Contains(args, "extract") {
				s.say("%s", s.read(watchedOutput))
			}
			r.wait(0)
			return cost
		}
	}
}

// tracedStep returns how many seconds a step took, and how many the run went on after it.
func (s *scenario) tracedStep(file, name string) (took, rest float64) {
	s.Helper()
	text, err := os.ReadFile(file)
	s.must(err)
	var trace struct {
		TraceEvents []struct {
			Name    string
			TS, Dur float64
		}
	}
	s.must(json.Unmarshal(text, &trace))
	var stepEnd, runEnd float64
	for _, event := range trace.TraceEvents {
		runEnd = max(runEnd, event.TS+event.Dur)
		if event.Name == name {
			took, stepEnd = event.Dur, event.TS+event.Dur
		}
	}
	if stepEnd == 0 {
		s.Fatalf("%s has no step %q", file, name)
	}
	return took / 1e6, (runEnd - stepEnd) / 1e6
}

// dataTable has a row for each piece of work, with a value for each round in its columns.
type dataTable struct {
	names []string
	rows  map[string]*dataRow
}

type dataRow struct {
	ours, tools, withCopy, ratio, ratioWithCopy []float64
	resident, anonymous                         float64
}

func (t *dataTable) add(s *scenario, input, work string, ours dataCost, tools toolsTime) {
	s.figure("%s: %.1f s, %.0f MB; the tools %.1f s, their copy %.1f s",
		strings.TrimSpace(work), ours.seconds, ours.resident, tools.alone, tools.copying)
	name := input + "\t" + work
	if t.rows == nil {
		t.rows = map[string]*dataRow{}
	}
	if t.rows[name] == nil {
		t.names, t.rows[name] = append(t.names, name), &dataRow{}
	}
	row := t.rows[name]
	row.ours = append(row.ours, ours.seconds)
	row.resident, row.anonymous = max(row.resident, ours.resident), max(row.anonymous, ours.anonymous)
	if tools.alone > 0 {
		row.tools, row.ratio = append(row.tools, tools.alone), append(row.ratio, ours.seconds/tools.alone)
	}
	if both := tools.alone + tools.copying; tools.copying > 0 {
		row.withCopy, row.ratioWithCopy = append(row.withCopy, both), append(row.ratioWithCopy, ours.seconds/both)
	}
}

// report prints medians with their ranges. A ratio is taken within a round.
func (t *dataTable) report(s *scenario) {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "input\twork\tours, s\tpeak MB (anonymous)\ttools, s\tratio\ttools and copy, s\tratio")
	for _, name := range t.names {
		row, memory := t.rows[name], "-"
		if row.resident > 0 {
			memory = fmt.Sprintf("%.0f (%.0f)", row.resident, row.anonymous)
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\t%s\n", name, spread(row.ours, 1), memory,
			spread(row.tools, 1), spread(row.ratio, 2), spread(row.withCopy, 1), spread(row.ratioWithCopy, 2))
	}
	s.must(table.Flush())
	s.say("on %d cores; traces are in %s\n%s", runtime.NumCPU(), s.logs, text.String())
}
