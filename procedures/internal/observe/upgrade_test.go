package observe

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"installer/internal/catalog"
	"installer/internal/cluster"
	"installer/internal/cluster/clustertest"
	"installer/internal/component/containerd"
	"installer/internal/component/controlplane"
	"installer/internal/host/hosttest"
	"installer/internal/inventory"
	"installer/internal/kubeadmconfig"
	"installer/internal/operation"
)

// planned is an upgrade whose hops are chosen, for a cluster that stores a configuration and whose inventory has more keys.
func planned(t *testing.T, from, stored, keys, to string, unfinished ...catalog.Version) *Upgrade {
	t.Helper()
	u := &Upgrade{Cluster: clustertest.Open(t, clustertest.FiveHosts+keys, nil), Live: &cluster.Live{}, Journal: operation.Journal{Hops: unfinished}}
	running, _, err := catalog.ParseVersion(from)
	hosttest.WantEqual(t, err, nil)
	u.Live.Cluster, err = kubeadmconfig.ParseCluster("apiVersion: kubeadm.k8s.io/v1beta4\n" + stored)
	hosttest.WantEqual(t, err, nil)
	hosttest.WantEqual(t, u.chooseHops(t.Context(), to, catalog.Running{Oldest: running, Newest: running}), nil)
	return u
}

func TestTheStartIsWhatReallyRuns(t *testing.T) {
	node := &corev1.Node{Status: corev1.NodeStatus{NodeInfo: corev1.NodeSystemInfo{KubeletVersion: "v1.33.4+vendor"}}}
	live := &cluster.Live{Version: catalog.Version{Minor: 34, Patch: 3}, Nodes: map[string]*corev1.Node{"w1": node}}
	running := runningVersions(&inventory.Cluster{Nodes: []inventory.Node{{Name: "w1"}}}, live, map[string]map[string]controlplane.Manifest{
		"cp2": {controlplane.APIServer: `spec: {containers: [{name: kube-apiserver, image: "mirror:5000/kube-apiserver:v1.35.2"}]}`},
	})
	hosttest.WantEqual(t, fmt.Sprint(running.Oldest, running.Newest), "v1.33.4 v1.35.2")
}

func TestWhatComesAndGoesAtEachHop(t *testing.T) {
	const (
		gateOff = "featureGates: {ControlPlaneKubeletLocalMode: false}"
		cloud   = "{extraArgs: [{name: cloud-provider, value: external}]}"
	)
	for _, test := range []struct{ from, stored, keys, to, want string }{
		{"v1.29.4", "apiServer: " + cloud + "\ncontrollerManager: " + cloud, "cloud_provider: external", "v1.34.3",
			"1.31 + kubeadm gate ControlPlaneKubeletLocalMode=true; 1.33 - kube-apiserver --cloud-provider=external"},
		{"v1.32.3", gateOff + "\napiServer: " + cloud, "cloud_provider: external", "v1.33.0-rc.1", "1.33 - kube-apiserver --cloud-provider=external"},
		{"v1.30.3", "", "services: {kubeadm: {" + gateOff + "}}", "v1.35.2", "1.31 + kubeadm gate ControlPlaneKubeletLocalMode=false"},
		{"v1.34.3", gateOff, "", "v1.37.2", "1.36 - kubeadm gate ControlPlaneKubeletLocalMode"},
	} {
		var changes []string
		for _, hop := range planned(t, test.from, test.stored, test.keys, test.to).Hops {
			for _, change := range hop.Settings {
				changes = append(changes, fmt.Sprint(hop.Version.Minor, " ", change))
			}
		}
		hosttest.WantEqual(t, strings.Join(changes, "; "), test.want)
	}
}

func TestAResumedUpgradeKeepsItsPatches(t *testing.T) {
	unfinished := []catalog.Version{{Minor: 35, Patch: 1}, {Minor: 36, Patch: 1}, {Minor: 37, Patch: 1}}
	for _, to := range []string{"", "1.37"} {
		var hops []catalog.Version
		for _, hop := range planned(t, "v1.34.3", "", "", to, unfinished...).Hops {
			hops = append(hops, hop.Version)
		}
		hosttest.WantEqual(t, fmt.Sprint(hops), "[v1.35.1 v1.36.1 v1.37.1]")
	}
}

func TestATypedDigestIsOfTheTargetAlone(t *testing.T) {
	digest := strings.Repeat("a", 64)
	var digests []string
	for _, hop := range planned(t, "v1.34.3", "", "services: {thirdparties: {/usr/bin/kubeadm: {sha256: "+digest+"}}}", "v1.36.2").Hops {
		digests = append(digests, hop.Services.Thirdparties["/usr/bin/kubeadm"].SHA256)
	}
	hosttest.WantEqual(t, strings.Join(digests, ","), ","+digest)
}

func TestTheHopThatMovesContainerd(t *testing.T) {
	at := func(minor catalog.Minor) Hop {
		return Hop{Cluster: &inventory.Cluster{Version: catalog.Version{Minor: minor}}}
	}
	hops := []Hop{at(35), at(36), at(37)}
	for _, c := range []struct {
		state      containerd.State
		from, want catalog.Minor
	}{
		{containerd.State{Version: "1.7.24"}, 34, 35},
		{containerd.State{Version: "1.7.28"}, 34, 36},
		{containerd.State{Version: "1.7.28", Staged: true}, 34, 36},
		{containerd.State{Version: "2.2.1"}, 34, 37},
		{containerd.State{Version: "2.3.8", Staged: true}, 34, 0},
		{containerd.State{Version: "2.3.8", Staged: true, Moving: true}, 35, 35},
		{containerd.State{Version: "1.7.24"}, 35, 36},
		{containerd.State{Version: "1.7.24", Staged: true}, 35, 35},
	} {
		var got catalog.Minor
		if hop := hopThatMoves(c.state, c.from, hops); hop != nil {
			got = hop.Version.Minor
		}
		if got != c.want {
			t.Errorf("%+v from %s moves in %s; want %s", c.state, c.from, got, c.want)
		}
	}
}
