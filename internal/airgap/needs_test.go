package airgap

import (
	"slices"
	"testing"

	"installer/internal/bundle"
	"installer/internal/catalog"
	"installer/internal/host"
	"installer/internal/host/hosttest"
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

func atMinor(minor catalog.Minor) *inventory.Cluster {
	return &inventory.Cluster{Version: catalog.Version{Minor: minor}}
}

func TestABundleForAnotherMinorHasTheArchive(t *testing.T) {
	h := host.New(inventory.Node{Roles: []inventory.Role{inventory.Worker}}, nil)
	chosen := atMinor(35)
	chosen.Services.Packages.Associations = map[string]any{"containerd": map[string]any{"package_name": "containerd.io"}}
	for to, files := range map[*inventory.Cluster]int{atMinor(34): 0, atMinor(35): 2, chosen: 0} {
		hosttest.WantEqual(t, len(runtimeFiles(h, atMinor(34), to)), files)
	}
}

func TestABundleCarriesAgeForABucket(t *testing.T) {
	facts := host.Facts{OS: "ubuntu", OSVersion: "24.04", Family: host.Debian, Arch: "amd64"}
	h := bareHost(inventory.Node{Roles: []inventory.Role{inventory.ControlPlane}}, facts)
	for _, s3 := range []*inventory.S3{nil, {}} {
		names, _ := packagesFrom(bundle.Repository{}, h, &inventory.Cluster{Backups: inventory.Backups{S3: s3}}, false)
		hosttest.WantEqual(t, slices.Contains(names, "age"), s3 != nil)
	}
}
