package observe

import (
	"fmt"
	"testing"

	"installer/internal/cluster/clustertest"
	"installer/internal/component/controlplane"
	"installer/internal/host/hosttest"
	"installer/internal/kubeadmconfig"
	"installer/internal/overlay"
)

func apiServerOf(image, flags, mounts, volumes string) map[string]controlplane.Manifest {
	const pod = "spec: {containers: [{name: kube-apiserver, image: %q, command: [kube-apiserver, %s], volumeMounts: [%s]}], volumes: [%s]}"
	return map[string]controlplane.Manifest{controlplane.APIServer: controlplane.Manifest(fmt.Sprintf(pod, image, flags, mounts, volumes))}
}

func TestEditsThatAllControlPlanesShareGoToTheConfiguration(t *testing.T) {
	const flag = "--encryption-provider-config=/keys/a"
	const mount, volume = "{name: keys, mountPath: /keys, readOnly: true}", "{name: keys, hostPath: {path: /srv/keys}}"
	c := clustertest.Open(t, clustertest.FiveHosts, nil)
	s, planes := &Snapshot{Cluster: c, inherited: map[string]inheritedPlane{}}, c.Hosts[:3]
	usual := apiServerOf("api:v1.31.4", "--v=2", "", "")
	for i, h := range planes {
		live := apiServerOf([]string{"api:v1.31.4", "api:v1.31.4", "own:v1.31.4"}[i], fmt.Sprintf("%s, --v=%d", flag, 2+i), mount, volume)
		s.inherited[h.Name] = inheritedPlane{live: live, rendered: usual, names: []string{"api.example.com"}}
	}
	found := s.sharedEdits(planes, kubeadmconfig.Cluster{API: "v1beta4", Document: overlay.Document{}})
	hosttest.WantEqual(t, overlay.Text(found), `apiServer:
  certSANs:
  - api.example.com
  extraArgs:
    encryption-provider-config: /keys/a
  extraVolumes:
  - hostPath: /srv/keys
    mountPath: /keys
    name: keys
    readOnly: true
`)
	wanted := apiServerOf("api:v1.31.4", flag+", --v=2", mount, volume)
	for i, want := range []string{"[]", "[kube-apiserver --v]", "[the image own:v1.31.4 kube-apiserver --v]"} {
		hosttest.WantEqual(t, fmt.Sprint(s.undoneEdits(planes[i], s.inherited[planes[i].Name].live, wanted)), want)
	}
}

func TestANameFromDNSIsNotPinned(t *testing.T) {
	s := &Snapshot{Cluster: clustertest.Open(t, clustertest.FiveHosts+"services: {etc_hosts: {192.0.2.250: [git]}}", nil)}
	s.keepNames(true)
	hosttest.WantText(t, fmt.Sprint(s.Inventory.Services.EtcHosts), "192.0.2.250:[git]", "!k8s.example.com", "!cp1")
}
