package ssh

import (
	"cmp"
	"fmt"
	"net/netip"
	"path"
	"slices"
	"strings"
)

// query is what the inventory or a ProxyJump line says of a host.
type query struct {
	alias   string
	user    string
	port    int
	proxied bool // its route is already chosen
}

// criterion is one condition of a Match line, or the whole of a Host line.
type criterion struct {
	subject  string
	negated  bool
	patterns []string
}

const hostLine = "Host" // no Match criterion has a capital

func matchCriteria(words []string) (criteria []criterion) {
	for len(words) > 0 {
		var c criterion
		c.subject, c.negated = strings.CutPrefix(strings.ToLower(words[0]), "!")
		words = words[1:]
		if len(words) > 0 && !slices.Contains([]string{"all", "final", "canonical"}, c.subject) {
			list := words[0]
			if strings.HasSuffix(c.subject, "host") {
				list = strings.ToLower(list)
			}
			c.patterns, words = strings.Split(list, ","), words[1:]
		}
		criteria = append(criteria, c)
	}
	return criteria
}

// Only * and ? are special in a pattern, and they match a slash too.
var literal = strings.NewReplacer(`\`, `\\`, "[", `\[`, "/", "\x00")

func (c criterion) matches(name string) (matched bool) {
	for _, pattern := range c.patterns {
		pattern, negated := strings.CutPrefix(pattern, "!")
		if fits(name, pattern) {
			if negated {
				return false
			}
			matched = true
		}
	}
	return matched
}

func fits(name, pattern string) bool {
	if !strings.Contains(pattern, "*") && !strings.Contains(pattern, "?") {
		return name == pattern // a file with a block for each host has each of them compared with all
	}
	ok, _ := path.Match(literal.Replace(pattern), strings.ReplaceAll(name, "/", "\x00"))
	return ok
}

// reading is our own pass over the configuration for one host.
type reading struct {
	query
	settings
	// guess applies the blocks that only ssh can judge. Otherwise they are skipped.
	guess bool
	// finalName is the name that the second pass matches. It is worked out unless ssh has told it.
	finalName string
	final     bool

	applied []string      // where each line in settings is, and in which pass it applied
	beyond  []*configLine // lines that bear on this login, and that only ssh can follow
	byUser  bool          // a Match line looks at the remote user
}

func (c *config) lookup(r reading) *reading {
	r.settings = settings{}
	r.collect(c.lines)
	if c.finalPass || r.enabled("canonicalizehostname") {
		r.finalName, r.final = cmp.Or(r.finalName, r.hostname(r.alias)), true
		r.collect(c.lines)
	}
	return &r
}

func (r *reading) collect(lines []*configLine) {
	active := true
	for _, line := range lines {
		if line.criteria != nil {
			possible, sure := r.judge(line)
			if active = possible && (sure || r.guess); !sure {
				r.beyond = append(r.beyond, line) // even with an empty block, as a Match exec may fetch a certificate
			}
			continue
		}
		if !active {
			continue
		}
		if needsSSH(line) {
			r.beyond = append(r.beyond, line)
		}
		if tooLate := r.final && line.keyword == "hostname"; !tooLate && line.keyword != "include" {
			r.add(line)
			r.applied = append(r.applied, fmt.Sprint(line.place, r.final))
		}
		for _, file := range line.included {
			r.collect(file)
		}
	}
}

func needsSSH(line *configLine) bool {
	switch line.keyword {
	case "include", "user":
		return strings.Contains(line.text, "%") || strings.Contains(line.text, "${") || strings.Contains(line.text, "[!")
	case "canonicalizehostname", "canonicalizepermittedcnames", "refuseconnection":
		return !isOff(line.words[0])
	}
	return false
}

// judge says whether a block may apply, and whether that is certain.
func (r *reading) judge(line *configLine) (possible, sure bool) {
	sure = true
	for _, c := range line.criteria {
		var holds bool
		switch c.subject {
		case hostLine:
			holds = c.matches(r.name(r.alias))
		case "all":
			holds = true
		case "final", "canonical":
			holds = r.final
		case "host":
			holds = c.matches(r.name(r.hostname(r.alias)))
		case "originalhost":
			holds = c.matches(strings.ToLower(r.alias))
		case "user":
			holds, r.byUser = c.matches(cmp.Or(r.user, r.first("user"), localUser().Username)), true
		case "localuser":
			holds = c.matches(localUser().Username)
		default:
			sure, r.byUser = false, r.byUser || strings.Contains(line.text, "%r")
			continue
		}
		if holds == c.negated {
			return false, true
		}
	}
	return true, sure
}

func (r *reading) name(inFirstPass string) string {
	if r.final {
		return r.finalName
	}
	return inFirstPass
}

// hostname returns the name to connect to, spelt as ssh spells it.
func (s settings) hostname(alias string) string {
	name := alias
	if written := s.first("hostname"); written != "" {
		name = strings.Trim(strings.NewReplacer("%h", alias, "%%", "%").Replace(written), "[]")
	}
	if address, err := netip.ParseAddr(name); err == nil {
		return address.String()
	}
	return strings.ToLower(name)
}
