package system

import (
	"context"
	_ "embed"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/layout"
	"installer/internal/overlay"
	"installer/internal/remote"
	"installer/internal/resource"
)

//go:embed sysctl_write.sh
var writeSysctlsScript string

const (
	// Files apply in the order of their names, and distributions go up to 99-sysctl.conf.
	sysctlFile      = "/etc/sysctl.d/zz-installer.conf"
	sysctlOriginals = layout.State + "/sysctl-originals"

	sysctlAdvice = "correct it, or set install: false for it under services.sysctl"

	readSysctls = `grep --with-filename --null --no-messages '' "$@" </dev/null || true`
)

// settings are kernel settings by name.
type settings map[string]string

type sysctl struct {
	host            *host.Host
	wanted          settings
	live, originals *host.Probe
	// known is what Check found of the originals, with the live value of each key that is new to us.
	known settings
	// conntrack is that section of kube-proxy's configuration.
	conntrack overlay.Document
}

// Sysctl sets the node's kernel settings, now and at boot. A key that leaves the inventory gets back
// the value that it had before we first set it.
func Sysctl(h *host.Host, inv *inventory.Cluster) engine.Action {
	s := &sysctl{host: h, wanted: settings{}, originals: h.Probe(host.Cat(sysctlOriginals))}
	for key, value := range h.Sees(inv).SysctlOf(h.Node) {
		s.wanted[key] = oneLine(value)
	}
	s.conntrack = overlay.Get[overlay.Document](inv.Services.KubeProxy, "conntrack")
	s.live = h.Probe(s.wanted.reader())
	var files []resource.File
	if len(s.wanted) > 0 {
		files = append(files, resource.File{Path: sysctlFile, Content: managedHeader + s.wanted.String()})
	}
	// The kernel goes first, so that a value which it refuses is never kept for the next boot.
	return engine.Sequence{s, resource.NewFiles(h, "sysctl", files...)}
}

func (s *sysctl) Check(ctx context.Context) ([]engine.Change, error) {
	found, err := s.host.ReadAll(ctx, s.originals, s.live)
	if err != nil {
		return nil, err
	}
	record, output := found[0], found[1]
	s.known = parseSettings(record)
	left := maps.Clone(s.known)
	maps.DeleteFunc(left, func(key, _ string) bool { return s.wanted.has(key) })
	if len(left) > 0 {
		more, err := s.host.Query(ctx, left.reader())
		if err != nil {
			return nil, err
		}
		output += more
	}
	live := settings{}
	for line := range strings.Lines(output) {
		path, value, _ := strings.Cut(line, "\x00")
		live[path] = oneLine(live[path] + " " + value)
	}

	var changes []engine.Change
	for _, key := range s.wanted.keys() {
		value, exists := live[sysctlPath(key)]
		if !exists { // or it only cannot be read
			test := remote.Script("missing-sysctl", `[ -e "$1" ] || echo missing`, sysctlPath(key))
			if missing, err := s.host.Query(ctx, test); err != nil {
				return nil, err
			} else if missing != "" {
				return nil, fmt.Errorf("%s: this kernel has no such setting\n%s", key, sysctlAdvice)
			}
		}
		if exists && !s.known.has(key) {
			s.known[key] = value
		}
		if !exists || value != s.wanted[key] && !s.raisedByKubeProxy(key, value) {
			changes = append(changes, engine.Change{Kind: "sysctl", Name: key, Before: value, After: s.wanted[key]})
		}
	}
	for _, key := range left.keys() {
		if value, exists := live[sysctlPath(key)]; exists && value != left[key] {
			changes = append(changes,
				engine.Change{Kind: "sysctl", Name: key, Summary: "restore", Before: value, After: left[key]})
		}
	}
	if len(left) > 0 || s.known.String() != record {
		changes = append(changes, engine.Change{Kind: "record", Name: sysctlOriginals, Quiet: true})
	}
	return changes, nil
}

// raisedByKubeProxy reports whether a value is a larger connection table that kube-proxy sets at each start: its
// minimum, a share for each processor, or in newer releases the cap on those shares.
func (s *sysctl) raisedByKubeProxy(key, value string) bool {
	const defaultPerCore, limit = 32768, 1 << 20
	number := func(value any) int {
		parsed, _ := strconv.ParseFloat(fmt.Sprint(value), 64)
		return int(parsed)
	}
	size, perCore := number(value), defaultPerCore
	if set, found := s.conntrack["maxPerCore"]; found {
		perCore = number(set)
	}
	if key != "net.netfilter.nf_conntrack_max" || !s.host.InKubernetes() || perCore == 0 || size <= number(s.wanted[key]) {
		return false
	}
	shares := perCore * s.host.Facts.CPUs
	return size == max(shares, number(s.conntrack["min"])) || size == limit && shares > limit
}

// Apply records an original before it is overwritten, and forgets it only once it is restored.
func (s *sysctl) Apply(ctx context.Context, changes []engine.Change) error {
	var args, undo []string
	for _, change := range changes {
		if change.Kind == "sysctl" {
			args = append(args, change.Name, sysctlPath(change.Name), change.After)
			undo = append(undo, change.Name, sysctlPath(change.Name), change.Before)
		} else if err := s.host.Write(ctx, sysctlOriginals, 0o600, s.known.String()); err != nil {
			return err
		}
	}
	if len(args) > 0 {
		cmd := remote.Script("sysctl", writeSysctlsScript, args...)
		cmd.Name = "sysctl"
		if err := s.host.Do(ctx, cmd); err != nil {
			// What the kernel did take goes back. A key that it has refused may refuse its old value too.
			_ = s.host.Do(ctx, remote.Script("sysctl", writeSysctlsScript, undo...))
			return fmt.Errorf("%w\n%s", err, sysctlAdvice)
		}
	}
	count := len(s.known)
	maps.DeleteFunc(s.known, func(key, _ string) bool { return !s.wanted.has(key) })
	if len(s.known) == count {
		return nil
	}
	return s.host.Write(ctx, sysctlOriginals, 0o600, s.known.String())
}

func parseSettings(text string) settings {
	parsed := settings{}
	for line := range strings.Lines(text) {
		if key, value, found := strings.Cut(line, " = "); found {
			parsed[key] = oneLine(value)
		}
	}
	return parsed
}

func (s settings) has(key string) bool {
	_, found := s[key]
	return found
}

func (s settings) keys() []string { return slices.Sorted(maps.Keys(s)) }

func (s settings) String() string {
	var text strings.Builder
	for _, key := range s.keys() {
		text.WriteString(key + " = " + s[key] + "\n")
	}
	return text.String()
}

func (s settings) reader() remote.Cmd {
	var paths []string
	for _, key := range s.keys() {
		paths = append(paths, sysctlPath(key))
	}
	return remote.Script("read-sysctls", readSysctls, paths...)
}

// sysctlPath follows sysctl.d(5): if the first separator is a dot, dots and slashes swap.
func sysctlPath(key string) string {
	if first := strings.IndexAny(key, "./"); first >= 0 && key[first] == '.' {
		key = strings.NewReplacer(".", "/", "/", ".").Replace(key)
	}
	return "/proc/sys/" + key
}

// oneLine evens out white space, since the kernel prints tabs between the parts of a value.
func oneLine(value string) string { return strings.Join(strings.Fields(value), " ") }
