package kubeadmconfig_test

import (
	"fmt"
	"strings"
	"testing"

	"installer/internal/catalog"
	"installer/internal/host/hosttest"
	"installer/internal/kubeadmconfig"
	"installer/internal/overlay"
)

func TestFilesOfTheHopsFrom34To37(t *testing.T) {
	config := parse(t, `
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: v1.34.3
controlPlaneEndpoint: old.example.com:6443
featureGates: {ControlPlaneKubeletLocalMode: true, NodeLocalCRISocket: true, RootlessControlPlane: true, WaitForAllControlPlaneComponents: true}
apiServer: {extraArgs: [{name: audit-log-maxage, value: "30"}]}
controllerManager: {extraArgs: [{name: cloud-provider, value: external}]}
`)
	var text strings.Builder
	for _, tag := range []string{"v1.35.2", "v1.36.2", "v1.37.2"} {
		hop := load(t, tag, oneHost+"services: {kubeadm: {scheduler: {extraArgs: {v: 4}}}}")
		config, _ = config.PreparedFor(hop)
		fmt.Fprintf(&text, "-- %s --\n%s", tag, kubeadmconfig.Phase(config.At(hop.Version), hop.Nodes[0]))
	}
	golden(t, "hops", text.String())
}

func TestLocalModeGate(t *testing.T) {
	const gate = "featureGates: {ControlPlaneKubeletLocalMode: %s}"
	for _, test := range []struct{ to, stored, typed, want string }{
		{"v1.30.3", "", "", "<nil>"},
		{"v1.31.4", "", "", "true"},
		{"v1.31.4", "", "false", "false"},
		{"v1.32.3", "false", "", "false"},
		{"v1.32.3", "false", "true", "true"},
		{"v1.35.2", "true", "false", "false"},
		{"v1.36.2", "true", "", "<nil>"},
		{"v1.36.2", "false", "false", "<nil>"},
	} {
		stored, text := "", oneHost
		if test.stored != "" {
			stored = fmt.Sprintf(gate, test.stored)
		}
		if test.typed != "" {
			text += "services: {kubeadm: {" + fmt.Sprintf(gate, test.typed) + "}}"
		}
		live, target := parse(t, stored), load(t, test.to, text)
		before := live.Text()
		prepared, _ := live.PreparedFor(target)
		if got := fmt.Sprint(overlay.Get[any](prepared.Document, "featureGates", "ControlPlaneKubeletLocalMode")); got != test.want {
			t.Errorf("%+v: got %s", test, got)
		}
		if _, changes := prepared.PreparedFor(target); len(changes) > 0 || live.Text() != before {
			t.Errorf("%+v: preparing again changes %q, or the original was changed", test, changes)
		}
	}
}

// An upgrade stages every hop from the configuration that is stored at its start, and kubeadm 1.37 cannot read v1beta3.
func TestAtGivesEachKubeadmAnAPIThatItReads(t *testing.T) {
	const stored = "apiVersion: kubeadm.k8s.io/v1beta3\napiServer: {timeoutForControlPlane: 4m0s, extraArgs: {profiling: 'false'}}"
	at := func(tag string) string { return parse(t, stored).At(load(t, tag, oneHost).Version).Text() }
	hosttest.WantText(t, at("v1.30.3"), "/v1beta3", `profiling: "false"`, "timeoutForControlPlane: 4m0s", "kubernetesVersion: v1.30.3")
	hosttest.WantText(t, at("v1.37.2"), "/v1beta4", "- name: profiling", "!timeoutForControlPlane", "kubernetesVersion: v1.37.2")
}

func TestRefusedFlags(t *testing.T) {
	flags := overlay.Document{"concurrent-service-syncs": "2", "cloud-provider": "external"}
	hosttest.WantEqual(t, fmt.Sprint(kubeadmconfig.Refused(36, "kube-controller-manager", flags)), "[]")
	hosttest.WantEqual(t, fmt.Sprint(kubeadmconfig.Refused(37, "kube-controller-manager", flags)),
		"[kube-controller-manager --concurrent-service-syncs=2 is gone in 1.37]")
}

func TestALockedGateTakesOnlyItsOwnValue(t *testing.T) {
	flags := overlay.Document{"feature-gates": "NodeSwap=true, DynamicResourceAllocation=False,GitRepoVolumeDriver=true"}
	hosttest.WantEqual(t, len(kubeadmconfig.Refused(34, "kubelet", flags)), 0)
	hosttest.WantText(t, fmt.Sprint(kubeadmconfig.Refused(35, "kubelet", flags)), "DynamicResourceAllocation cannot be False from 1.35", "!GitRepo")
	hosttest.WantText(t, fmt.Sprint(kubeadmconfig.Refused(36, "kubelet", flags)), "GitRepoVolumeDriver cannot be true from 1.36", "!NodeSwap")
	flags["emulated-version"] = "1.34"
	hosttest.WantEqual(t, len(kubeadmconfig.Refused(36, "kube-apiserver", flags)), 0)
}

func TestEtcdFlagsGoByItsOwnVersion(t *testing.T) {
	flags := overlay.Document{"enable-v2": "false", "experimental-memory-mlock": "true", "feature-gates": "KMSv2=true"}
	refused := func(minor catalog.Minor, pin string) string {
		stored := parse(t, "apiVersion: kubeadm.k8s.io/v1beta4\netcd: {local: {imageTag: '"+pin+"'}}")
		return fmt.Sprint(stored.RefusedBy(minor, "etcd", flags))
	}
	hosttest.WantEqual(t, refused(33, "")+refused(35, "3.5.32-0"), "[][]")
	hosttest.WantText(t, refused(34, ""), "--enable-v2 is gone in etcd 3.6", "!mlock")
	hosttest.WantText(t, refused(37, ""), "enable-v2", "--experimental-memory-mlock is gone in etcd 3.7")
	hosttest.WantText(t, refused(37, "3.6.11-0"), "enable-v2", "!mlock")
}

func TestKeysStayECDSAWhenTheirGateGoes(t *testing.T) {
	stored := parse(t, "apiVersion: kubeadm.k8s.io/v1beta4\nencryptionAlgorithm: RSA-2048\nfeatureGates: {PublicKeysECDSA: true}")
	prepared, changes := stored.PreparedFor(load(t, "v1.37.2", oneHost))
	hosttest.WantText(t, prepared.Text(), "encryptionAlgorithm: ECDSA-P256", "!PublicKeysECDSA")
	hosttest.WantText(t, fmt.Sprint(changes), "+ kubeadm encryptionAlgorithm=ECDSA-P256")
	prepared, _ = stored.PreparedFor(load(t, "v1.36.2", oneHost))
	hosttest.WantText(t, prepared.Text(), "encryptionAlgorithm: RSA-2048", "PublicKeysECDSA: true")
}
