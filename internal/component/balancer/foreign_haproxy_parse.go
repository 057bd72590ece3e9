package balancer

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// haproxyFile is a haproxy.cfg that another tool has written.
type haproxyFile struct {
	*draft
	sections []*section
}

// section is a heading and the lines below it.
type section struct {
	heading *line
	body    []*line
}

var headings = strings.Fields("global defaults frontend backend listen userlist peers resolvers mailers program " +
	"http-errors ring cache fcgi-app log-forward log-profile crt-store traces acme")

func parseHAProxy(text string) *haproxyFile {
	f := &haproxyFile{draft: newDraft(text, "#")}
	for _, l := range f.lines {
		switch {
		case slices.Contains(headings, l.word(0)):
			f.sections = append(f.sections, &section{heading: l})
		case len(f.sections) > 0 && len(l.words) > 0:
			last := f.sections[len(f.sections)-1]
			last.body = append(last.body, l)
		}
	}
	return f
}

// all returns the lines that start with some words.
func (s *section) all(words ...string) []*line {
	return slices.DeleteFunc(slices.Clone(s.body), func(l *line) bool { return !l.is(words...) })
}

func (s *section) servers() []*line {
	if !s.heading.is("backend") && !s.heading.is("listen") { // rings and peers have servers too
		return nil
	}
	return slices.DeleteFunc(s.all("server"), func(l *line) bool { return len(l.words) < 3 })
}

// hostsAt returns where a section listens on a port.
func (s *section) hostsAt(port int) (hosts []string) {
	for _, l := range s.all("bind") {
		for address := range strings.SplitSeq(l.word(1), ",") {
			if host, bound := splitAddress(address); bound == port {
				hosts = append(hosts, host)
			}
		}
	}
	return hosts
}

// listeners returns the sections that listen on a port.
func (f *haproxyFile) listeners(port int) []*section {
	return slices.DeleteFunc(slices.Clone(f.sections), func(s *section) bool { return len(s.hostsAt(port)) == 0 })
}

// leadsTo reports whether a section's connections may end at the servers of another.
func (s *section) leadsTo(backend *section) bool {
	names := func(l *line) bool { return l.word(1) == backend.heading.word(1) }
	return s == backend || slices.ContainsFunc(slices.Concat(s.all("default_backend"), s.all("use_backend")), names)
}

// behind reports whether a backend gets connections from a port.
func (f *haproxyFile) behind(port int, backend *section) bool {
	return slices.ContainsFunc(f.listeners(port), func(s *section) bool { return s.leadsTo(backend) })
}

// last returns the last section of a kind above another, or nil.
func (f *haproxyFile) last(kind string, below *section) (found *section) {
	for _, s := range f.sections {
		if s == below {
			break
		} else if s.heading.is(kind) {
			found = s
		}
	}
	return found
}

// isSample holds for what the packages ship: Debian's file has no listener, and RHEL's only one on port 5000.
func (f *haproxyFile) isSample() bool {
	return !slices.ContainsFunc(f.sections, func(s *section) bool { return len(s.all("bind")) > len(s.hostsAt(5000)) })
}

// splitAddress takes IPv6 with or without brackets, as haproxy does. The port is 0 if there is none.
func splitAddress(address string) (host string, port int) {
	if _, rest, found := strings.Cut(address, "@"); found { // ipv4@ and its like
		address = rest
	}
	if i := strings.LastIndex(address, ":"); i > strings.LastIndex(address, "]") {
		port, _ = strconv.Atoi(address[i+1:])
		address = address[:i]
	}
	return strings.Trim(address, "[]"), port
}

var timeValue = regexp.MustCompile(`^(\d+)(us|ms|s|m|h|d|)$`)

// sameAmount compares two numbers or two times. A time with no unit is in milliseconds.
func sameAmount(a, b string) bool {
	amount := func(text string) time.Duration {
		parts := timeValue.FindStringSubmatch(text)
		if parts == nil {
			return -1
		}
		number, _ := strconv.Atoi(parts[1])
		return time.Duration(number) * map[string]time.Duration{
			"us": time.Microsecond, "ms": time.Millisecond, "": time.Millisecond, "s": time.Second, "m": time.Minute,
			"h": time.Hour, "d": 24 * time.Hour,
		}[parts[2]]
	}
	return a == b || amount(a) >= 0 && amount(a) == amount(b)
}
