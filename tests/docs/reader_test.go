package docs_test

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"

	"installer/tests/sim"
)

var update = flag.Bool("update", false, "rewrite the output that the README and the tutorial show, and the README's picture")

// The pages number their hosts from 192.0.2.11 and the simulator from 10.11.0.11, so addresses are translated both ways.
const pageNetwork, simNetwork = "192.0.2.", "10.11.0."

var (
	toSim  = strings.NewReplacer(pageNetwork, simNetwork)
	toPage = strings.NewReplacer(simNetwork, pageNetwork)
)

// build returns a folder with the program, for which no version's support has ended.
func build(t *testing.T) string {
	bin := t.TempDir()
	cmd := exec.Command("go", "build", "-ldflags=-s -w -X main.fixedDay=2025-03-01", "-o", bin, "installer/cmd/installer")
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	// The test cache follows the files that this process looks at, and the build is another process.
	for _, folder := range []string{"cmd", "enrichment", "internal", "procedures", "schema", "ssh"} {
		_ = filepath.Walk(filepath.Join(root, folder), func(string, os.FileInfo, error) error { return nil })
	}
	return bin
}

// reader follows a page in an empty folder, with simulated hosts that it has never logged in to.
type reader struct {
	*testing.T
	page        page
	world       *sim.World
	bin, folder string
}

func newReader(t *testing.T, path, bin string, hosts ...string) *reader {
	r := &reader{T: t, page: readPage(t, path), world: sim.New(hosts...), bin: bin, folder: t.TempDir()}
	t.Cleanup(r.world.Close)
	keys := filepath.Join(r.folder, ".ssh")
	must(t, os.Mkdir(keys, 0o700))
	must(t, r.world.ListenSSH(keys, 0))
	must(t, os.Remove(filepath.Join(keys, "known_hosts")))

	var simulated struct{ Nodes []map[string]any }
	must(t, yaml.Unmarshal([]byte(r.world.Inventory("")), &simulated))
	var config strings.Builder
	for _, node := range simulated.Nodes {
		fmt.Fprintf(&config, "Host %v\n  Port %v\n", node["internal_address"], node["connection_port"])
	}
	// An address that no simulated host has leads to a closed port, and never off this machine.
	config.WriteString("Host *\n  HostName 127.0.0.1\n  Port 1\n")
	must(t, os.WriteFile(filepath.Join(keys, "config"), []byte(config.String()), 0o600))
	return r
}

func (r *reader) inventory() string { return filepath.Join(r.folder, "cluster.yaml") }

// save makes a yaml block the inventory.
func (r *reader) save(b block) {
	must(r.T, os.WriteFile(r.inventory(), []byte(toSim.Replace(b.text)), 0o600))
}

// edit applies a diff block to the inventory.
func (r *reader) edit(b block) {
	var before, after string
	for line := range strings.Lines(b.text) {
		if line[0] != '+' {
			before += line[1:]
		}
		if line[0] != '-' {
			after += line[1:]
		}
	}
	saved, err := os.ReadFile(r.inventory())
	must(r.T, err)
	text := toPage.Replace(string(saved))
	if strings.Count(text, before) != 1 {
		r.Fatalf("%s:%d: the diff does not fit\n%s", r.page.path, b.line, text)
	}
	r.save(block{text: strings.Replace(text, before, after, 1)})
}

func (r *reader) command(line string) *exec.Cmd {
	cmd := exec.CommandContext(r.Context(), "sh", "-ec", line)
	cmd.Dir, cmd.Env = r.folder, []string{"HOME=" + r.folder, "PATH=" + r.bin, "TERM=xterm", "TZ=UTC"}
	return cmd
}

// run returns the standard output of a command line, which must succeed.
func (r *reader) run(line string) string {
	var stdout, stderr bytes.Buffer
	cmd := r.command(line)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil {
		r.Fatalf("%s: %v\n%s%s\nfaults: %q", line, err, &stdout, &stderr, r.world.Faults())
	}
	r.Logf("$ %s\n%s%s", line, &stderr, &stdout)
	return toPage.Replace(stdout.String())
}

// varying matches what differs from run to run: durations, dates, and the padding that follows from them.
var varying = regexp.MustCompile(`\b(\d+m)?[\d.]+m?s\b|\d{4}-\d\d-\d\d \(\d+d\)| +`)

// compare requires a text block to show a command's output.
func (r *reader) compare(b block, output string) {
	switch {
	case varying.ReplaceAllString(b.text, " ") == varying.ReplaceAllString(output, " "):
	case *update:
		r.page.text = strings.Replace(r.page.text, "```text\n"+b.text+"```", "```text\n"+output+"```", 1)
		must(r.T, os.WriteFile(filepath.Join(root, r.page.path), []byte(r.page.text), 0o644))
	default:
		r.Errorf("%s:%d shows other output than this; scripts/record-docs rewrites it\n%s", r.page.path, b.line, output)
	}
}
