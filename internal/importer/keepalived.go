package importer

import (
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// instance is a vrrp_instance of keepalived.conf.
type instance struct {
	addresses, peers   []netip.Addr
	source             netip.Addr
	device             string
	routerID, priority int
	hasPassword        bool
}

var (
	keepalivedComment = regexp.MustCompile(`(?m)(^|\s)[#!].*`)
	keepalivedLine    = regexp.MustCompile(`(?:"[^"\n]*"|[^{}\n])+|[{}]`)
)

func parseKeepalived(text string) (instances []instance) {
	const usualPriority = 100
	var blocks []string
	last := ""
	for _, line := range keepalivedLine.FindAllString(keepalivedComment.ReplaceAllString(text, ""), -1) {
		words := strings.Fields(line)
		switch {
		case len(words) == 0:
			continue
		case line == "{":
			if blocks = append(blocks, last); len(blocks) == 1 && last == "vrrp_instance" {
				instances = append(instances, instance{priority: usualPriority})
			}
		case line == "}":
			blocks = blocks[:max(len(blocks)-1, 0)]
		case len(blocks) > 0 && blocks[0] == "vrrp_instance":
			instances[len(instances)-1].set(blocks[len(blocks)-1], words)
		}
		last = words[0]
	}
	return instances
}

func (v *instance) set(block string, words []string) {
	first, _, _ := strings.Cut(words[0], "/")
	address, err := netip.ParseAddr(first)
	value := words[min(1, len(words)-1)]
	switch {
	case block == "virtual_ipaddress" && err == nil:
		v.addresses = append(v.addresses, address)
	case block == "unicast_peer" && err == nil:
		v.peers = append(v.peers, address)
	case slices.Contains(words, "auth_pass"):
		v.hasPassword = true
	case first == "unicast_src_ip":
		v.source, _ = netip.ParseAddr(value)
	case first == "interface":
		v.device = value
	case first == "virtual_router_id":
		v.routerID, _ = strconv.Atoi(value)
	case first == "priority":
		if priority, err := strconv.Atoi(value); err == nil {
			v.priority = priority
		}
	}
}
