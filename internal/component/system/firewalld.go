package system

import (
	"context"
	_ "embed"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/remote"
	"installer/internal/resource"
)

//go:embed firewalld_reload.sh
var reloadFirewalldScript string

const (
	printPolicies = `
systemctl is-active --quiet firewalld.service || exit 0
echo running
firewall-cmd --get-policies || { echo 'firewalld 0.9 or later is needed; upgrade the package' >&2; exit 1; }
firewall-cmd --get-zones`

	// firewalld passes over an ANY to ANY policy between two interfaces that are in no zone. This zone gives it one end.
	podZone         = "installer-pods"
	podZonePath     = "/etc/firewalld/zones/" + podZone + ".xml"
	printOtherZones = `for zone in "${1%/*}"/*.xml; do [ "$zone" = "$1" ] || [ ! -e "$zone" ] || cat -- "$zone"; done`

	xmlHeader       = `<?xml version="1.0" encoding="utf-8"?>` + "\n"
	rulesPerCommand = 200
)

// policy holds in every zone, and so moves no node or interface out of the one it is in.
type policy struct {
	name, egress          string
	sources, destinations []netip.Prefix
	ports                 []string
}

// firewalld keeps our policies on disk and in the running firewall.
func firewalld(h *host.Host, o allowList) engine.Action {
	input := policy{name: "installer-in", egress: "HOST", sources: o.trusted, ports: o.ports}
	forward := policy{name: "installer-fwd", egress: "ANY"}
	if len(o.pods) > 0 {
		forward.sources, forward.destinations = o.trusted, o.pods
	}
	zones := h.Probe(remote.Script("zones", printOtherZones, podZonePath))
	return resource.Later(func(ctx context.Context) (engine.Action, error) {
		others, err := zones.Read(ctx)
		var pods []string
		for _, subnet := range o.pods {
			// A source is in one zone, and the host's serves as well.
			if !strings.Contains(others, fmt.Sprintf("\n  <source address=%q", subnet)) {
				pods = append(pods, subnet.String())
			}
		}
		var files []resource.File
		for _, p := range []policy{input, forward} {
			if p.used() {
				files = append(files, p.file())
			}
		}
		if len(pods) > 0 {
			files = append(files, zoneFile(pods))
		}
		change := engine.Change{Kind: "service", Name: "firewalld", Summary: "update"}
		load := func(ctx context.Context) error { return loadPolicies(ctx, h, pods, input, forward) }
		return notifying(h, resource.NewFiles(h, "firewalld", files...), change, load), err
	})
}

func zoneFile(sources []string) resource.File {
	var body string
	for _, source := range sources {
		body += fmt.Sprintf("  <source address=%q/>\n", source)
	}
	return resource.File{Path: podZonePath, Content: xmlHeader + "<zone>\n" + body + "</zone>\n"}
}

// loadPolicies reloads firewalld only for a new policy or zone, since that drops every rule that is not permanent.
func loadPolicies(ctx context.Context, h *host.Host, pods []string, policies ...policy) error {
	output, err := h.Query(ctx, remote.Script("firewall-cmd", printPolicies))
	if err != nil || output == "" {
		return err
	}
	unknown := func(p policy) bool { return !slices.Contains(strings.Fields(output), p.name) }
	hasZone := slices.Contains(strings.Fields(output), podZone)
	if len(pods) > 0 && !hasZone || slices.ContainsFunc(policies, func(p policy) bool { return p.used() && unknown(p) }) {
		cmd := remote.Script("reload firewalld", reloadFirewalldScript)
		cmd.Job = "reload-firewalld"
		return h.Do(ctx, cmd)
	}
	for _, p := range slices.DeleteFunc(policies, unknown) {
		rules := p.rules(`rule family=%q %s address=%q accept`)
		if err := syncItems(ctx, h, "--policy="+p.name, "rich-rule", "\n", rules); err != nil {
			return err
		}
		if err := syncItems(ctx, h, "--policy="+p.name, "port", " ", p.ports); err != nil {
			return err
		}
	}
	if !hasZone {
		return nil
	}
	return syncItems(ctx, h, "--zone="+podZone, "source", " ", pods)
}

// syncItems gives a running policy or zone the wanted items of one kind, which firewall-cmd lists with a separator.
func syncItems(ctx context.Context, h *host.Host, target, kind, separator string, wanted []string) error {
	command := []string{"firewall-cmd", target}
	listing, err := h.Query(ctx, remote.Command(append(command, "--list-"+kind+"s")...))
	if err != nil {
		return err
	}
	present := strings.Split(strings.TrimSpace(listing), separator)
	options := func(verb string, items, except []string) (options []string) {
		for _, item := range items {
			if item != "" && !slices.Contains(except, item) {
				options = append(options, "--"+verb+"-"+kind+"="+item)
			}
		}
		return options
	}
	// Removals go first, as firewalld merges port ranges that overlap.
	for _, all := range [][]string{options("remove", present, wanted), options("add", wanted, present)} {
		for some := range slices.Chunk(all, rulesPerCommand) {
			if err := h.Do(ctx, remote.Command(slices.Concat(command, some)...)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p policy) used() bool { return len(p.sources)+len(p.ports) > 0 }

// rules writes each rule in a format that takes its IP family, its end and its subnet.
func (p policy) rules(format string) []string {
	var rules []string
	for i, subnet := range slices.Concat(p.sources, p.destinations) {
		family, end := "ipv6", "source"
		if subnet.Addr().Is4() {
			family = "ipv4"
		}
		if i >= len(p.sources) {
			end = "destination"
		}
		rules = append(rules, fmt.Sprintf(format, family, end, subnet))
	}
	return rules
}

func (p policy) file() resource.File {
	body := strings.Join(p.rules("  <rule family=%q><%s address=%q/><accept/></rule>\n"), "")
	for _, port := range p.ports {
		number, protocol, _ := strings.Cut(port, "/")
		body += fmt.Sprintf("  <port port=%q protocol=%q/>\n", number, protocol)
	}
	path := "/etc/firewalld/policies/" + p.name + ".xml"
	return resource.File{Path: path, Content: xmlHeader + `<policy target="CONTINUE" priority="-100">
  <description>` + strings.Trim(managedHeader, "# \n") + `</description>
  <ingress-zone name="ANY"/>
  <egress-zone name="` + p.egress + "\"/>\n" + body + "</policy>\n"}
}
