package federation

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"installer/internal/corefile"
)

var clusterDomain = regexp.MustCompile(`(?m)^\s*kubernetes\s+([^\s{]+)`)

func beginMark(federation string) string { return "# BEGIN federation " + federation }

func endMark(federation string) string { return "# END federation " + federation }

// forwardBlock sends a member's questions about the zone to its server. TCP alone has to be open on the way,
// and no stale UDP flow outlives a pod of that server.
func forwardBlock(r record) string {
	return fmt.Sprintf("%s\n%s:53 {\n    errors\n    forward . %s {\n        force_tcp\n    }\n}\n%s\n",
		beginMark(r.name), r.zone, strings.Join(r.servers, " "), endMark(r.name))
}

// cutBlock returns a member's Corefile before and after a federation's block. kubeadm's migration drops comments,
// so a block with no marks is known by joinedZone, the zone that the member is recorded to have joined, if any.
func cutBlock(text, federation, joinedZone string) (before, after string, err error) {
	entries, err := corefile.TopLevel(text)
	if err != nil {
		return "", "", err
	}
	lines := strings.SplitAfter(text, "\n")
	find := func(mark string) int {
		return slices.IndexFunc(lines, func(line string) bool { return strings.TrimSpace(line) == mark })
	}
	first, last := find(beginMark(federation)), find(endMark(federation))
	if first > last || first < 0 && last >= 0 {
		return "", "", fmt.Errorf("the lines %q and %q are not a pair", beginMark(federation), endMark(federation))
	}
	if first < 0 {
		i := slices.IndexFunc(entries, func(e corefile.Entry) bool { return len(e.Words) == 1 && e.Serves(joinedZone) })
		if i < 0 || joinedZone == "" {
			return text, "", nil
		}
		first, last = entries[i].First, entries[i].Last
	}
	return strings.Join(lines[:first], ""), strings.Join(lines[last+1:], ""), nil
}

// withBlock returns a member's Corefile with the federation's block, unless that would break the member's DNS.
func withBlock(text string, r record, joinedZone string) (string, error) {
	before, after, err := cutBlock(text, r.name, joinedZone)
	if err != nil {
		return "", err
	}
	others, err := corefile.TopLevel(before + after)
	if err != nil {
		return "", err
	}
	if slices.ContainsFunc(others, func(e corefile.Entry) bool { return e.Serves(r.zone) }) {
		return "", fmt.Errorf("it already has a server block for %s, which is not this federation's", r.zone)
	}
	for _, match := range clusterDomain.FindAllStringSubmatch(text, -1) {
		if domain := strings.TrimSuffix(match[1], "."); within("svc."+domain, r.zone) || within(r.zone, "svc."+domain) {
			return "", fmt.Errorf("the zone %s would hide the Services of the cluster's own domain, %s", r.zone, domain)
		}
	}
	if before != "" && !strings.HasSuffix(before, "\n") {
		before += "\n"
	}
	return before + forwardBlock(r) + after, nil
}

func within(name, zone string) bool { return strings.HasSuffix("."+name, "."+zone) }
