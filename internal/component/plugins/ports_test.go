package plugins

import (
	"fmt"
	"slices"
	"testing"
)

func TestVitalPorts(t *testing.T) {
	for section, want := range map[string]string{
		"calico: {install: true}":                                "[4789/udp]",
		"calico: {install: true, crossSubnet: true}":             "[]",
		"calico: {install: true, mode: ipip}":                    "[179/tcp]",
		"flannel: {install: true}":                               "[8472/udp]",
		"flannel: {install: true, backend: wireguard}":           "[51820/udp]",
		"cilium: {install: true}":                                "[8472/udp]",
		"cilium: {install: true, values: {routingMode: native}}": "[]",
	} {
		s := New(load(t, "plugins: {"+section+"}"), Cluster{})
		if got := fmt.Sprint(slices.DeleteFunc(s.Ports(), func(p Port) bool { return !p.Vital })); got != want {
			t.Errorf("%s: got %s, want %s", section, got, want)
		}
	}
}
