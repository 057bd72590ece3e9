package balancer

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strconv"

	"installer/internal/host"
	"installer/internal/inventory"
)

// keepalivedEditor changes in somebody else's keepalived.conf only what differs from the inventory.
type keepalivedEditor struct {
	*keepalivedFile
	host *host.Host
	inv  *inventory.Cluster
	// remarks say what the inventory asks for in vain.
	remarks []string

	err error
}

func (e *keepalivedEditor) edit() error {
	var added configText
	for i, vip := range e.inv.VIPs {
		place := slices.IndexFunc(vip.Hosts, func(h inventory.VIPHost) bool { return h.Name == e.host.Name })
		if place < 0 {
			continue
		}
		part, err := instanceOf(e.host, e.inv, vip)
		if err != nil {
			return err
		}
		switch found, address := e.instanceWith(vip.IP); {
		case found != nil:
			e.followSettings(found, address, vip, part, fmt.Sprintf("vrrp_ips[%d].", i), place)
			if speaksLikeOurs(found, part) {
				e.addPeers(found.get("unicast_peer"), part.peers)
			}
		case e.root.get("include") != nil:
			e.remarks = append(e.remarks, fmt.Sprintf("it includes other files, so keep %s there yourself", vip.IP))
		default:
			tracked := e.root.get("vrrp_script").word(1)
			renderInstance(&added, vip, part, tracked)
		}
	}
	if refresh := e.inv.Services.LoadBalancer.Keepalived.Global.GARPMasterRefresh; refresh > 0 {
		if globals := e.root.get("global_defs"); globals != nil {
			e.set(globals, "vrrp_garp_master_refresh", strconv.Itoa(refresh))
		} else {
			e.head = fmt.Sprintf("global_defs {\n    vrrp_garp_master_refresh %d\n}\n", refresh)
		}
	}
	e.tail = added.text.String()
	return cmp.Or(e.err, added.err)
}

// followSettings sets what the user has written at key.
func (e *keepalivedEditor) followSettings(
	found, address *block, vip inventory.VIP, part instance, key string, place int,
) {
	mentioned := func(name string) bool { return e.inv.SetByUser[key+name] }
	own := fmt.Sprintf("hosts[%d].", place)
	if mentioned("router_id") {
		e.set(found, "virtual_router_id", strconv.Itoa(vip.RouterID))
	}
	if mentioned(own + "priority") {
		e.set(found, "priority", strconv.Itoa(part.priority))
	}
	if named := vip.Hosts[place].Interface; (mentioned("interface") || mentioned(own+"interface")) && named != "auto" {
		if old := found.get("interface").word(1); address.word(1) == "dev" && address.word(2) == old {
			address.line.set(address.from+2, part.device)
		}
		e.set(found, "interface", part.device)
	}
	if mentioned("password") && vip.IP.Is4() && passwordOf(found) != first8(vip.Password.Reveal()) {
		if password := vrrpPassword(vip); found.get("authentication") != nil {
			e.set(found.get("authentication"), "auth_pass", password)
		} else {
			e.add(found, "authentication {", "    auth_type PASS", "    auth_pass "+password, "}")
		}
	}
}

func first8(text string) string { return text[:min(len(text), 8)] }

// passwordOf returns as much of an instance's password as VRRP carries.
func passwordOf(found *block) string { return first8(found.get("authentication", "auth_pass").word(1)) }

// speaksLikeOurs reports whether an instance sends by unicast, from the address that the inventory gives the host.
func speaksLikeOurs(found *block, part instance) bool {
	source := found.get("unicast_src_ip").word(1)
	address, _ := netip.ParseAddr(source)
	return found.get("unicast_peer") != nil &&
		(address == part.source || source == "" && found.get("interface").word(1) == part.device)
}

// addPeers removes none: a peer that the inventory lacks may be alive, and would then take the VIP as well.
func (e *keepalivedEditor) addPeers(list *block, peers []netip.Addr) {
	for _, peer := range peers {
		if !slices.ContainsFunc(list.body, func(listed *block) bool { return addressOf(listed) == peer }) {
			e.add(list, peer.String())
		}
	}
}

func (e *keepalivedEditor) set(parent *block, keyword, value string) {
	if statement := parent.get(keyword); statement.word(1) == "" {
		e.add(parent, keyword+" "+value)
	} else if statement.word(1) != value {
		statement.line.set(statement.from+1, value)
	}
}

// add puts lines at the start of a block.
func (e *keepalivedEditor) add(parent *block, lines ...string) {
	if parent.opened == nil || slices.Contains(parent.opened.words, "}") {
		e.err = errors.New(parent.word(0) + " must change, and is not a block of several lines; edit it yourself")
		return
	}
	for _, text := range lines {
		parent.opened.addChild(text)
	}
}
