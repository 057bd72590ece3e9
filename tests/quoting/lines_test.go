package quoting_test

import (
	"context"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"installer/internal/component/balancer"
	"installer/internal/component/system"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/layout"
	"installer/internal/remote"
	"installer/internal/resource"
)

// emptyHost has no files, agrees to every command and keeps what is uploaded.
type emptyHost struct {
	remote.Conn
	files map[string]string
}

// probeEnd is how each command of a batch reports its exit status.
var probeEnd = regexp.MustCompile(`(?m)printf '(\w+)%d\w+' \$\?$`)

func (emptyHost) Run(_ context.Context, cmd remote.Cmd) (output []byte, _ error) {
	for _, end := range probeEnd.FindAllSubmatch(cmd.Stdin, -1) {
		output = slices.Concat(output, end[1], []byte("0"), end[1])
	}
	return output, nil
}

func (e emptyHost) Upload(_ context.Context, file remote.File) error {
	content, err := io.ReadAll(file.Content)
	e.files[file.Path] = string(content)
	return err
}

type component func(*host.Host, *inventory.Cluster) engine.Action

// written returns the files that a component puts on an empty balancer.
func written(t *testing.T, inv *inventory.Cluster, build component) string {
	conn := emptyHost{files: map[string]string{}}
	h := host.New(inv.Nodes[1], conn)
	h.Facts = host.Facts{OS: "debian", OSVersion: "12", Family: host.Debian}
	ctx, cancel := context.WithCancel(t.Context())
	cancel() // a service is not waited for: its files come first, and the caller looks for them
	h.Settle(inv)
	_ = engine.Converge(ctx, build(h, inv))
	var text strings.Builder
	for _, path := range slices.Sorted(maps.Keys(conn.files)) {
		if !strings.HasPrefix(path, layout.State) {
			text.WriteString(conn.files[path])
		}
	}
	return text.String()
}

var lineEnd = regexp.MustCompile(`[\n\r\x00]`)

// A value changes the lines that hold it, and adds, joins or changes no other.
func TestAValueStaysOnItsLine(t *testing.T) {
	services := func(h *host.Host, inv *inventory.Cluster) engine.Action { return system.Services(h, inv, nil) }
	haproxy := func(h *host.Host, inv *inventory.Cluster) engine.Action {
		return balancer.HAProxy(h, inv, inv.Nodes[:1], nil)
	}
	for name, c := range map[string]struct {
		setting string
		build   component
		// word is what the value must be where the file splits lines into words. Otherwise it is free text.
		word bool
		// continues says that the file's reader joins a line that ends in a backslash with the next.
		continues bool
	}{
		"hosts":            {setting: `services: {etc_hosts: {192.0.2.9: ["mark§"]}}`, build: system.Hosts, word: true},
		"resolv.conf":      {setting: `services: {resolv.conf: {search: "mark§", nameservers: [192.0.2.9]}}`, build: system.Resolver},
		"chrony":           {setting: `services: {ntp: {chrony: {servers: ["mark§"]}}}`, build: services},
		"timesyncd server": {setting: `services: {ntp: {timesyncd: {Time: {NTP: ["mark§"]}}}}`, build: services, word: true},
		"timesyncd field":  {setting: `services: {ntp: {timesyncd: {Time: {NTP: [a], ConnectionRetrySec: "mark§"}}}}`, build: services, continues: true},
		"timesyncd other":  {setting: `services: {ntp: {timesyncd: {Time: {NTP: [a], Later: "mark§"}}}}`, build: services, continues: true},
		"apt":              {setting: `services: {packages: {package_manager: {repositories: ["deb http://a.invalid b mark§"]}}}`, build: repositoryFile},
		"dnf id":           {setting: `services: {packages: {package_manager: {repositories: {"mark§": {enabled: 1}}}}}`, build: repositoryFile, word: true},
		"dnf option":       {setting: `services: {packages: {package_manager: {repositories: {a: {baseurl: "mark§", cost: "mark§"}}}}}`, build: repositoryFile},
		"a unit's file":    {setting: `services: {packages: {associations: {haproxy: {config_location: "/etc/mark§"}}}}`, build: haproxy, word: true},
		"a unit's program": {setting: `services: {packages: {associations: {haproxy: {executable_name: "/bin/mark§"}}}}`, build: haproxy, word: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			plain := lineEnd.Split(written(t, load(t, c.setting, "a"), c.build), -1)
			if !slices.ContainsFunc(plain, func(line string) bool { return strings.Contains(line, "marka") }) {
				t.Fatalf("the value is not in %q", plain)
			}
			accepted(t, c.setting, 30, func(inv *inventory.Cluster, text string) {
				lines := lineEnd.Split(written(t, inv, c.build), -1)
				same := slices.EqualFunc(plain, lines, func(before, after string) bool {
					start, _, holds := strings.Cut(before, "marka")
					return before == after || holds && strings.HasPrefix(after, start+"mark") && (!c.continues || !strings.HasSuffix(strings.TrimSpace(after), `\`))
				})
				if !same || c.word && strings.ContainsAny(text, " \t\"'\\#;$%[]") {
					t.Errorf("%q gives %q", text, lines)
				}
			})
		})
	}
}

func repositoryFile(h *host.Host, inv *inventory.Cluster) engine.Action {
	file, _, err := system.Repositories(inv)
	return resource.Later(func(context.Context) (engine.Action, error) { return resource.NewFiles(h, "", file), err })
}
