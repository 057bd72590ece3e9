package phase

import (
	"encoding/json"
	"testing"

	"installer/internal/catalog"
	"installer/internal/cluster/clustertest"
	"installer/internal/engine"
	"installer/internal/host/hosttest"
	"installer/procedures/internal/observe"
)

func TestPreviewAsJSON(t *testing.T) {
	c := clustertest.Open(t, clustertest.FiveHosts+"services: {kubeadm: {kubernetesVersion: v1.35.2}}", nil)
	hop := observe.Hop{Cluster: c.Inventory, Settings: []string{"- kubeadm gate A"}}
	u := NewUpgrade(&observe.Upgrade{Cluster: c, From: catalog.Version{Minor: 34, Patch: 3}, Hops: []observe.Hop{hop}})
	move := []engine.Change{{Kind: "node"}}
	text, err := json.Marshal(previewUpgrade(u)(&engine.Result{Steps: []*engine.StepResult{
		{Name: "stage v1.35.2", Host: "w1", Changes: move}, {Name: "kubelet v1.35.2", Host: "cp1"},
		{Name: "kubelet v1.35.2", Host: "cp2", Changes: move}, {Name: "kubelet v1.35.2", Host: "w2", Changes: move},
	}}))
	hosttest.WantEqual(t, err, nil)
	hosttest.WantEqual(t, string(text), `{"format":1,"from":"v1.34.3","to":"v1.35.2","hops":[{"version":"v1.35.2","changes":`+
		`["- kubeadm gate A","- kubelet --pod-infra-container-image"]}],"control_planes":["cp2"],"workers":["w2"],"workers_at_once":1}`)
}
