//go:build e2e

package e2e

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"installer/internal/component/controlplane"
	"installer/internal/host/hosttest"
	"installer/internal/kubeadmconfig"
)

// TestKubeadmPassesFlagsOn has every kubeadm in the lab's cache render repeated flags and their files. It needs no hosts.
func TestKubeadmPassesFlagsOn(t *testing.T) {
	skipIfShort(t)
	releases := filepath.Join(cmp.Or(os.Getenv("LAB_CACHE"), "/var/cache/installer-lab"), "files/release")
	programs, _ := filepath.Glob(filepath.Join(releases, "v1.*/bin/linux", runtime.GOARCH, "kubeadm"))
	if len(programs) == 0 {
		t.Fatal("there is no kubeadm: run tests/lab/lab build")
	}
	for _, program := range programs {
		tag := filepath.Base(filepath.Join(program, "../../../.."))
		t.Run(tag, func(t *testing.T) {
			inv := inventoryAt(t, "flags", tag)
			manifests := renderWith(t, program, inv, kubeadmconfig.FromInventory(inv))
			server := manifests[controlplane.APIServer]
			hosttest.WantEqual(t, fmt.Sprint(server.Values("service-account-issuer")), "[https://b https://c https://a https://node]")
			hosttest.WantEqual(t, fmt.Sprint(manifests[controlplane.ControllerManager].Values("controllers")), "[tokencleaner *]")
			hosttest.WantEqual(t, server.Flag("authorization-mode") != "", inv.Version.Minor == 29)
			for component, files := range map[string][]string{
				controlplane.APIServer: {"/srv/authorization.yaml", "/srv/tokens.csv", "/etc/kubernetes/pki/ca.crt"},
				controlplane.Scheduler: {"/srv/scheduler.yaml"},
				controlplane.Etcd:      {"/srv/crl.pem", "/var/log/etcd/etcd.log", "/var/lib/etcd/member"},
			} {
				for _, file := range files {
					hosttest.WantEqual(t, manifests[component].HostPath(file), file)
				}
			}
		})
	}
}
