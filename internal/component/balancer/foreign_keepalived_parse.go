package balancer

import (
	"net/netip"
	"slices"
	"strings"
)

// keepalivedFile is a keepalived.conf that another tool has written.
type keepalivedFile struct {
	*draft
	root *block
}

// block is a statement, and those in its braces.
type block struct {
	line *line
	// from and to are the statement's words on that line.
	from, to int
	// opened is the line of its opening brace.
	opened *line
	body   []*block
}

func parseKeepalived(text string) *keepalivedFile {
	f := &keepalivedFile{draft: newDraft(text, "#!"), root: &block{}}
	open := []*block{f.root}
	for _, l := range f.lines {
		var statement *block
		for i, word := range l.words {
			parent := open[len(open)-1]
			if word == "}" {
				open, statement = open[:max(1, len(open)-1)], nil
				continue
			}
			if word != "{" {
				if statement == nil {
					statement = &block{line: l, from: i}
					parent.body = append(parent.body, statement)
				}
				statement.to = i + 1
			}
			if strings.HasSuffix(word, "{") && len(parent.body) > 0 { // the brace may be on a line of its own
				last := parent.body[len(parent.body)-1]
				last.opened, open, statement = l, append(open, last), nil
			}
		}
	}
	return f
}

// word is empty past the statement's end, and for a nil block.
func (b *block) word(i int) string {
	if b == nil || b.from+i >= b.to {
		return ""
	}
	return strings.TrimSuffix(b.line.word(b.from+i), "{")
}

// get returns the first statement at a path of keywords, or nil.
func (b *block) get(path ...string) *block {
	if b == nil || len(path) == 0 {
		return b
	}
	if i := slices.IndexFunc(b.body, func(child *block) bool { return child.word(0) == path[0] }); i >= 0 {
		return b.body[i].get(path[1:]...)
	}
	return nil
}

// addressOf returns the address that a statement starts with, if any.
func addressOf(b *block) netip.Addr {
	text, _, _ := strings.Cut(b.word(0), "/")
	address, _ := netip.ParseAddr(text)
	return address
}

// instanceWith returns the VRRP instance that has an address, and the statement of that address.
func (f *keepalivedFile) instanceWith(ip netip.Addr) (instance, address *block) {
	for _, instance := range f.root.body {
		for _, list := range instance.body {
			if instance.word(0) != "vrrp_instance" || !strings.HasPrefix(list.word(0), "virtual_ipaddress") {
				continue
			}
			if i := slices.IndexFunc(list.body, func(b *block) bool { return addressOf(b) == ip }); i >= 0 {
				return instance, list.body[i]
			}
		}
	}
	return nil, nil
}

// isSample holds for a file that does nothing, and for the one in RHEL's package.
func (f *keepalivedFile) isSample() bool {
	sample, _ := f.instanceWith(netip.MustParseAddr("192.168.200.16"))
	return sample != nil && f.root.get("global_defs", "router_id").word(1) == "LVS_DEVEL" ||
		f.root.get("vrrp_instance") == nil && f.root.get("virtual_server") == nil && f.root.get("include") == nil
}
