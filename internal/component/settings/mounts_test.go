package settings

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"installer/internal/host/hosttest"
)

func TestAnAdoptedClustersVolumeHoldsAFlagsFile(t *testing.T) {
	client := tuned()
	must(t, edit(t.Context(), client, "kubeadm-config", func(configMap *corev1.ConfigMap) {
		configMap.Data["ClusterConfiguration"] = `
apiVersion: kubeadm.k8s.io/v1beta4
apiServer: {extraVolumes: [{name: foreign, hostPath: /host, mountPath: /theirs}]}`
	}))
	const keys = "services: {kubeadm: {apiServer: {extraArgs: {token-auth-file: /theirs/tokens, client-ca-file: /new/ca}}}}"
	for range 2 {
		hosttest.WantText(t, applied(t, client, keys).Cluster.Text(), "name: foreign", "mountPath: /new/ca", "!mountPath: /theirs/")
	}
}
