package procedures

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"installer/internal/catalog"
	"installer/internal/cluster"
	"installer/internal/component/controlplane"
	"installer/internal/component/plugins"
	"installer/internal/diag"
	"installer/internal/engine"
	"installer/internal/host/hosttest"
	"installer/internal/inventory"
	"installer/internal/kubeadmconfig"
)

func versionsIn(t *testing.T, tags string) []catalog.Version {
	t.Helper()
	var list []catalog.Version
	for tag := range strings.FieldsSeq(tags) {
		version, _, err := catalog.ParseVersion(tag)
		if err != nil {
			t.Fatal(err)
		}
		list = append(list, version)
	}
	return list
}

func TestRoute(t *testing.T) {
	for _, test := range []struct{ name, oldest, newest, unfinished, target, want string }{
		{"already there", "1.34.3", "1.34.3", "", "1.34.3", "[]"},
		{"a patch", "1.34.3", "1.34.3", "", "1.34.5", "[v1.34.5]"},
		{"three minors", "1.34.3", "1.34.3", "", "1.37.2", "[v1.35.99 v1.36.99 v1.37.2]"},
		{"out of a pre-release", "1.35.0-rc.1", "1.35.0-rc.1", "", "1.35.0", "[v1.35.0]"},
		{"kubelets catch up", "1.34.3", "1.35.2", "", "1.35.2", "[v1.35.2]"},
		{"kubelets catch up first", "1.34.3", "1.35.2", "", "1.36.2", "[v1.35.2 v1.36.2]"},
		{"kubelets a patch behind need no hop", "1.35.1", "1.35.2", "", "1.36.2", "[v1.36.2]"},
		{"resumed before any change", "1.34.3", "1.34.3", "1.35.2 1.36.2", "1.36.2", "[v1.35.2 v1.36.2]"},
		{"resumed half-way", "1.34.3", "1.35.2", "1.35.2 1.36.2", "1.36.2", "[v1.35.2 v1.36.2]"},
		{"resumed with only add-ons left", "1.36.2", "1.36.2", "1.36.2", "1.36.2", "[v1.36.2]"},
		{"resumed to stop early", "1.34.3", "1.35.2", "1.35.2 1.36.2", "1.35.2", "[v1.35.2]"},
		{"resumed to go further", "1.34.3", "1.35.2", "1.35.2", "1.37.2", "[v1.35.2 v1.36.99 v1.37.2]"},
		{"an older minor", "1.35.2", "1.35.2", "", "1.34.9", "refused"},
		{"an older patch", "1.35.2", "1.35.2", "", "1.35.1", "refused"},
		{"back to the kubelets' version", "1.34.3", "1.35.2", "1.35.2", "1.34.3", "refused"},
	} {
		given := versionsIn(t, test.oldest+" "+test.newest+" "+test.target)
		hops, err := route(versions{given[0], given[1]}, versionsIn(t, test.unfinished), given[2],
			func(minor catalog.Minor) catalog.Version { return catalog.Version{Minor: minor, Patch: 99} })
		got := fmt.Sprint(hops)
		if diag.IsRefusal(err) && strings.Contains(err.Error(), "cannot be downgraded") {
			got = "refused"
		}
		if got != test.want {
			t.Errorf("%s: got %s (%v), want %s", test.name, got, err, test.want)
		}
	}
}

func TestTheStartIsWhatReallyRuns(t *testing.T) {
	node := &corev1.Node{Status: corev1.NodeStatus{NodeInfo: corev1.NodeSystemInfo{KubeletVersion: "v1.33.4+vendor"}}}
	live := &cluster.Live{Version: catalog.Version{Minor: 34, Patch: 3}, Nodes: map[string]*corev1.Node{"w1": node}}
	running := runningVersions(live, map[string]map[string]controlplane.Manifest{
		"cp2": {controlplane.APIServer: `spec: {containers: [{name: kube-apiserver, image: "mirror:5000/kube-apiserver:v1.35.2"}]}`},
	})
	hosttest.WantEqual(t, fmt.Sprint(running.oldest, running.newest), "v1.33.4 v1.35.2")
}

// planned is an upgrade whose hops are chosen, for a cluster that stores a configuration and whose inventory has some more keys.
func planned(t *testing.T, from, stored, keys, to, unfinished string) *upgrade {
	t.Helper()
	config, err := kubeadmconfig.ParseCluster("apiVersion: kubeadm.k8s.io/v1beta4\n" + stored)
	if err != nil {
		t.Fatal(err)
	}
	c := openHosts(t, fiveHosts+keys, map[string]string{"cp1": joinedPlane, "cp2": joinedPlane, "cp3": joinedPlane, "w1": joinedWorker, "w2": joinedWorker})
	u := &upgrade{
		Cluster: c, options: UpgradeOptions{To: to}, live: &cluster.Live{}, from: versionsIn(t, from)[0], limits: c.NewLimits(0),
		planes: c.With(inventory.ControlPlane), workers: c.Workers(), journal: cluster.Journal{Hops: versionsIn(t, unfinished)},
	}
	u.live.Cluster = config
	if err := u.chooseHops(t.Context(), versions{u.from, u.from}); err != nil {
		t.Fatal(err)
	}
	return u
}

func TestPreviewFrom34To37(t *testing.T) {
	const gates = "featureGates: {ControlPlaneKubeletLocalMode: true, NodeLocalCRISocket: true, WaitForAllControlPlaneComponents: true}"
	hosttest.WantEqual(t, planned(t, "v1.34.3", gates, "rollout: {max_unavailable: 2}", "v1.37", "").preview().String(), fmt.Sprintf(`Upgrade from v1.34.3 to %[3]s:
  hop 1: %[1]s
    - kubeadm gate WaitForAllControlPlaneComponents
    - kubelet --pod-infra-container-image
  hop 2: %[2]s
    - kubeadm gate ControlPlaneKubeletLocalMode
  hop 3: %[3]s
    - kubeadm gate NodeLocalCRISocket
In each hop, after an etcd snapshot:
  1. static Pods, one node at a time: cp1, cp2, cp3
  2. kubelets, drained, one at a time: cp1, cp2, cp3
  3. workers, drained, 2 at a time: w1, w2
`, catalog.Of(35).Newest, catalog.Of(36).Newest, catalog.Of(37).Newest))
}

func TestPreviewAsJSON(t *testing.T) {
	text, err := json.Marshal(planned(t, "v1.36.2", "", "", "1.37.2", "").preview())
	hosttest.WantEqual(t, err, nil)
	hosttest.WantEqual(t, string(text), `{"format":1,"from":"v1.36.2","to":"v1.37.2","hops":[{"version":"v1.37.2","changes":[]}],`+
		`"control_planes":["cp1","cp2","cp3"],"workers":["w1","w2"],"workers_at_once":1}`)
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
		{"v1.30.3", "", "services: {kubeadm: {" + gateOff + "}}", "v1.35.2", "1.31 + kubeadm gate ControlPlaneKubeletLocalMode=false; 1.35 - kubelet --pod-infra-container-image"},
		{"v1.34.3", gateOff, "", "v1.37.2", "1.35 - kubelet --pod-infra-container-image; 1.36 - kubeadm gate ControlPlaneKubeletLocalMode"},
	} {
		var changes []string
		for _, hop := range planned(t, test.from, test.stored, test.keys, test.to, "").preview().Hops {
			for _, change := range hop.Changes {
				changes = append(changes, fmt.Sprint(hop.Version.Minor, " ", change))
			}
		}
		hosttest.WantEqual(t, strings.Join(changes, "; "), test.want)
	}
}

func TestAResumedUpgradeKeepsItsPatches(t *testing.T) {
	for _, to := range []string{"", "1.37"} {
		var hops []catalog.Version
		for _, hop := range planned(t, "v1.34.3", "", "", to, "1.35.1 1.36.1 1.37.1").hops {
			hops = append(hops, hop.Version)
		}
		hosttest.WantEqual(t, fmt.Sprint(hops), "[v1.35.1 v1.36.1 v1.37.1]")
	}
}

func TestEveryStaticPodGoesBeforeAnyKubelet(t *testing.T) {
	u := planned(t, "v1.34.3", "", "", "v1.37.2", "")
	last := u.Barrier("start")
	for _, hop := range u.hops {
		u.plugins = map[*inventory.Cluster]*plugins.Set{hop: {}}
		last = u.hop(hop, last)
	}

	// Each phase must have succeeded everywhere before the next begins anywhere.
	var earlier []*engine.Step
	phase := func(name string, limit *engine.Limit, hosts ...string) {
		var steps []*engine.Step
		for _, host := range hosts {
			i := slices.IndexFunc(u.Steps, func(step *engine.Step) bool { return step.Name == name && step.Host == host })
			if i < 0 {
				t.Fatalf("no step %q on %q", name, host)
			}
			step := u.Steps[i]
			steps = append(steps, step)
			if limit != nil && !slices.Contains(step.Limits, limit) {
				t.Errorf("%s on %s is not in the window of the %s", name, host, limit.Name)
			}
			for _, other := range earlier {
				if !prerequisites(step, map[*engine.Step]bool{})[other] {
					t.Errorf("%s on %q does not need %s on %q", name, host, other.Name, other.Host)
				}
			}
		}
		earlier = steps
	}
	hosttest.WantEqual(t, len(u.hops), 3)
	for _, hop := range u.hops {
		tag := " " + hop.Version.String()
		phase("snapshot before"+tag, nil, "")
		phase("gates and flags for"+tag, nil, "")
		phase("control plane"+tag, u.limits.Planes, "cp1", "cp2", "cp3")
		phase("kubeadm upgrade apply"+tag, nil, "")
		phase("kubelet"+tag, u.limits.Planes, "cp1", "cp2", "cp3")
		phase("kubelet"+tag, u.limits.Workers, "w1", "w2")
		phase("add-ons"+tag, nil, "")
	}
}

// prerequisites adds all the steps that must have succeeded before one starts.
func prerequisites(step *engine.Step, found map[*engine.Step]bool) map[*engine.Step]bool {
	for _, need := range step.Needs {
		if need != nil && !found[need] {
			found[need] = true
			prerequisites(need, found)
		}
	}
	return found
}

func TestATypedDigestIsOfTheTargetAlone(t *testing.T) {
	digest := strings.Repeat("a", 64)
	var digests []string
	for _, hop := range planned(t, "v1.34.3", "", "services: {thirdparties: {/usr/bin/kubeadm: {sha256: "+digest+"}}}", "v1.36.2", "").hops {
		digests = append(digests, hop.Services.Thirdparties["/usr/bin/kubeadm"].SHA256)
	}
	hosttest.WantEqual(t, strings.Join(digests, ","), ","+digest)
}
