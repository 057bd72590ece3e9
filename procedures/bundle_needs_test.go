package procedures

import (
	"slices"
	"testing"

	"installer/internal/bundle"
	"installer/internal/host"
	"installer/internal/inventory"
)

func TestABundleCarriesTheModulesOfAHostsKernel(t *testing.T) {
	facts := host.Facts{OS: "rocky", OSVersion: "10.0", Family: host.RHEL, Arch: "amd64", Kernel: "6.12.0-55.9.1.el10_0.x86_64"}
	h := bareHost(inventory.Node{Roles: []inventory.Role{inventory.Worker}}, facts)
	names, _ := packagesFrom(bundle.Repository{}, h, &inventory.Cluster{}, true)
	if want := "kernel-modules-extra-" + facts.Kernel; !slices.Contains(names, want) {
		t.Errorf("got %v, which lacks %s", names, want)
	}
}
