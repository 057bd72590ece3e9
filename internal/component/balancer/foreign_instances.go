package balancer

import (
	"net/netip"
	"slices"
	"strconv"
)

// FoundInstance is a vrrp_instance as a host's keepalived.conf has it.
type FoundInstance struct {
	Addresses, Peers   []netip.Addr
	Source             netip.Addr
	Device             string
	RouterID, Priority int
	HasPassword        bool
}

// FindInstances reads a keepalived.conf, whoever wrote it.
func FindInstances(config string) (instances []FoundInstance) {
	for _, b := range parseKeepalived(config).root.body {
		if b.word(0) == "vrrp_instance" {
			instances = append(instances, readInstance(b))
		}
	}
	return instances
}

func readInstance(b *block) FoundInstance {
	const usualPriority = 100
	found := FoundInstance{Priority: usualPriority}
	for _, statement := range b.body {
		switch value := statement.word(1); statement.word(0) {
		case "virtual_ipaddress":
			found.Addresses = append(found.Addresses, addressesIn(statement)...)
		case "unicast_peer":
			found.Peers = append(found.Peers, addressesIn(statement)...)
		case "authentication":
			found.HasPassword = slices.ContainsFunc(statement.body, func(setting *block) bool {
				return slices.Contains(setting.line.words, "auth_pass")
			})
		case "unicast_src_ip":
			found.Source, _ = netip.ParseAddr(value)
		case "interface":
			found.Device = value
		case "virtual_router_id":
			found.RouterID, _ = strconv.Atoi(value)
		case "priority":
			if priority, err := strconv.Atoi(value); err == nil {
				found.Priority = priority
			}
		}
	}
	return found
}

func addressesIn(list *block) (addresses []netip.Addr) {
	for _, item := range list.body {
		if address := addressOf(item); address.IsValid() {
			addresses = append(addresses, address)
		}
	}
	return addresses
}
