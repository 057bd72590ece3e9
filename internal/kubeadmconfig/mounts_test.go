package kubeadmconfig_test

import (
	"fmt"
	"testing"

	"installer/internal/host/hosttest"
	"installer/internal/inventory"
	"installer/internal/kubeadmconfig"
	"installer/internal/overlay"
)

const withFiles = oneHost + `services:
  kubeadm:
    apiServer: {extraArgs: {token-auth-file: /srv/api/tokens, client-ca-file: /srv/ca}}
    etcd: {local: {extraArgs: {client-crl-file: /srv/etcd/crl, log-outputs: /var/log/etcd/log, cert-file: /etc/kubernetes/pki/etcd/own}}}
  kubeadm_patches: {apiServer: [{nodes: [cp1], patch: {tracing-config-file: /srv/api/tracing, peer-ca-file: /srv/ca}}]}`

// mounted returns the API server's extraVolumes and all patches.
func mounted(inv *inventory.Cluster) (shared, patched string) {
	return overlay.Text(overlay.Get[any](inv.Services.Kubeadm, "apiServer", "extraVolumes")),
		fmt.Sprint(kubeadmconfig.FromInventory(inv).Patches(inv, inv.Nodes[0]))
}

func TestFilesOfEtcdAndOfOneNodeAreMountedByAPatch(t *testing.T) {
	shared, patched := mounted(load(t, "v1.36.8", withFiles))
	hosttest.WantText(t, shared, "mountPath: /srv/api/tokens", "mountPath: /srv/ca", "!tracing")
	hosttest.WantText(t, patched, "mountPath: /srv/api/tracing", "mountPath: /srv/etcd/crl", "mountPath: /var/log/etcd\n",
		"!mountPath: /srv/ca", "!mountPath: /etc/kubernetes")
}

func TestAFileThatAClusterReachesGetsNoVolume(t *testing.T) {
	inv := load(t, "v1.36.8", withFiles)
	kept := kubeadmconfig.KeepMounts(inv, apiServer, []string{"/srv/api"})
	shared, patched := mounted(kubeadmconfig.KeepMounts(kept, kubeadmconfig.Components()[0], []string{"/srv/etcd/crl"}))
	hosttest.WantText(t, shared, "name: audit", "mountPath: /srv/ca", "!/srv/api")
	hosttest.WantText(t, patched, "mountPath: /var/log/etcd\n", "!mountPath: /srv")
	shared, _ = mounted(inv)
	hosttest.WantText(t, shared, "/srv/api/tokens")
}

func TestAnUpgradeMountsWhatKubeadmNoLongerDoes(t *testing.T) {
	live := parse(t, "{apiVersion: kubeadm.k8s.io/v1beta3, kubernetesVersion: v1.30.3, apiServer: {extraArgs: "+
		"{oidc-ca-file: /etc/pki/oidc.crt, client-ca-file: /etc/pki/tls/certs/ca.crt, token-auth-file: /by/patch}}}")
	prepared, changes := live.PreparedFor(load(t, "v1.31.4", oneHost))
	hosttest.WantText(t, fmt.Sprint(changes), "+ kube-apiserver volume /etc/pki/oidc.crt", "!/tls/", "!/by/")
	hosttest.WantText(t, prepared.Text(), "mountPath: /etc/pki/oidc.crt")
	_, again := prepared.PreparedFor(load(t, "v1.31.4", oneHost))
	hosttest.WantEqual(t, len(again), 0)
}
