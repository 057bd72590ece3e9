package federation

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var (
	corefileWord  = regexp.MustCompile(`"(?:\\.|[^"\\])*"|#.*|[^\s#]+`)
	clusterDomain = regexp.MustCompile(`(?m)^\s*kubernetes\s+([^\s{]+)`)
)

// entry is a server block of a Corefile, or a plugin of a fragment: the words before its brace, and its lines.
type entry struct {
	words       []string
	first, last int
}

func topLevel(text string) ([]entry, error) {
	var entries []entry
	depth := 0
	for number, line := range strings.Split(text, "\n") {
		for i, word := range corefileWord.FindAllString(line, -1) {
			if word[0] == '#' {
				break
			}
			if depth == 0 && i == 0 && (word != "{" || len(entries) == 0) {
				entries = append(entries, entry{first: number})
			}
			current := &entries[len(entries)-1]
			current.last = number
			switch {
			case word == "{":
				depth++
			case word == "}" && depth == 0:
				return nil, fmt.Errorf("line %d closes a brace that is not open", number+1)
			case word == "}":
				depth--
			case depth == 0:
				current.words = append(current.words, word)
			}
		}
	}
	if depth > 0 {
		return nil, fmt.Errorf("the brace of line %d is never closed", entries[len(entries)-1].first+1)
	}
	return entries, nil
}

func (e entry) serves(zone string) bool {
	return slices.ContainsFunc(e.words, func(key string) bool {
		key = strings.TrimSuffix(strings.TrimPrefix(strings.TrimSuffix(key, ","), "dns://"), ":53")
		return strings.EqualFold(strings.TrimSuffix(key, "."), zone)
	})
}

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
func cutBlock(corefile, federation, joinedZone string) (before, after string, err error) {
	entries, err := topLevel(corefile)
	if err != nil {
		return "", "", err
	}
	lines := strings.SplitAfter(corefile, "\n")
	find := func(mark string) int {
		return slices.IndexFunc(lines, func(line string) bool { return strings.TrimSpace(line) == mark })
	}
	first, last := find(beginMark(federation)), find(endMark(federation))
	if first > last || first < 0 && last >= 0 {
		return "", "", fmt.Errorf("the lines %q and %q are not a pair", beginMark(federation), endMark(federation))
	}
	if first < 0 {
		i := slices.IndexFunc(entries, func(e entry) bool { return joinedZone != "" && len(e.words) == 1 && e.serves(joinedZone) })
		if i < 0 {
			return corefile, "", nil
		}
		first, last = entries[i].first, entries[i].last
	}
	return strings.Join(lines[:first], ""), strings.Join(lines[last+1:], ""), nil
}

// withBlock returns a member's Corefile with the federation's block, unless that would break the member's DNS.
func withBlock(corefile string, r record, joinedZone string) (string, error) {
	before, after, err := cutBlock(corefile, r.name, joinedZone)
	if err != nil {
		return "", err
	}
	others, err := topLevel(before + after)
	if err != nil {
		return "", err
	}
	if slices.ContainsFunc(others, func(e entry) bool { return e.serves(r.zone) }) {
		return "", fmt.Errorf("it already has a server block for %s, which is not this federation's", r.zone)
	}
	for _, match := range clusterDomain.FindAllStringSubmatch(corefile, -1) {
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
