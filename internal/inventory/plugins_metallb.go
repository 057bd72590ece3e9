package inventory

import (
	"errors"
	"fmt"
	"net/netip"
	"strings"
)

// MetalLB gives addresses to Services of the type LoadBalancer.
type MetalLB struct {
	Builtin
	Addresses  []string `json:"addresses"` // each is for ParseAddressRange
	Controller Workload `json:"controller"`
	Speaker    Workload `json:"speaker"`
}

// AddressRange is the addresses from First to Last, with both.
type AddressRange struct{ First, Last netip.Addr }

// ParseAddressRange reads two addresses with a dash between them, a subnet, or one address.
func ParseAddressRange(text string) (AddressRange, error) {
	if subnet, err := netip.ParsePrefix(text); err == nil && !subnet.Addr().Is4In6() {
		if subnet != subnet.Masked() {
			return AddressRange{}, fmt.Errorf("this subnet starts at %s; write that, or a range", subnet.Masked().Addr())
		}
		return RangeOf(subnet), nil
	}
	first, last, isRange := strings.Cut(text, "-")
	if !isRange {
		last = first
	}
	switch r := (AddressRange{plainAddress(first), plainAddress(last)}); {
	case !r.First.IsValid() || !r.Last.IsValid():
		return AddressRange{}, errors.New("expected a range such as 192.0.2.200-192.0.2.220, a subnet or an address")
	case r.First.Is4() != r.Last.Is4():
		return AddressRange{}, errors.New("both ends must be of one IP family")
	case r.Last.Less(r.First):
		return AddressRange{}, errors.New("the lower address goes first")
	default:
		return r, nil
	}
}

// plainAddress gives the zero address for one with a zone, as for text that is none.
func plainAddress(text string) netip.Addr {
	address, _ := netip.ParseAddr(strings.TrimSpace(text))
	if address.Zone() != "" {
		return netip.Addr{}
	}
	return address.Unmap()
}

// RangeOf returns all the addresses of a subnet.
func RangeOf(subnet netip.Prefix) AddressRange {
	bytes := subnet.Addr().AsSlice()
	for bit := subnet.Bits(); bit < len(bytes)*8; bit++ {
		bytes[bit/8] |= 0x80 >> (bit % 8)
	}
	last, _ := netip.AddrFromSlice(bytes)
	return AddressRange{subnet.Masked().Addr(), last}
}

// Overlaps reports whether two ranges share an address.
func (r AddressRange) Overlaps(other AddressRange) bool {
	return !r.Last.Less(other.First) && !other.Last.Less(r.First)
}

// Contains reports whether an address is in the range.
func (r AddressRange) Contains(address netip.Addr) bool {
	return address.IsValid() && r.Overlaps(AddressRange{address, address})
}

func (r AddressRange) String() string { return r.First.String() + "-" + r.Last.String() }
