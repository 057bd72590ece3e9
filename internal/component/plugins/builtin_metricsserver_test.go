package plugins

import "testing"

func TestMetricsServerGoesByEachKubelet(t *testing.T) {
	const on, patch = "kubeadm_kubelet: {serverTLSBootstrap: true}, ", "kubeadm_patches: {kubelet: [{nodes: [a], patch: {serverTLSBootstrap: "
	for services, want := range map[string]bool{"": true, on: false, on + patch + "false}}]}": true, patch + "true}}]}": false} {
		if got := hasSelfSignedKubelet(load(t, "services: {"+services+"}")); got != want {
			t.Errorf("%s gives %t, want %t", services, got, want)
		}
	}
}
