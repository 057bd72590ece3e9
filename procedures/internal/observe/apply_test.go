package observe

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"installer/internal/catalog"
	"installer/internal/cluster/clustertest"
	"installer/internal/component/controlplane"
	"installer/internal/host"
	"installer/internal/host/hosttest"
	"installer/internal/kubeadmconfig"
	"installer/internal/remote"
)

func TestLostFlags(t *testing.T) {
	manifests := func(etcd, apiServer string) map[string]controlplane.Manifest {
		const pod = "spec: {containers: [{name: %[1]s, command: [%[1]s, %s]}]}"
		return map[string]controlplane.Manifest{
			controlplane.Etcd:      controlplane.Manifest(fmt.Sprintf(pod, controlplane.Etcd, etcd)),
			controlplane.APIServer: controlplane.Manifest(fmt.Sprintf(pod, controlplane.APIServer, apiServer)),
		}
	}
	wanted := manifests("--name=cp1", "--v=2, --profiling=false")
	for _, test := range []struct{ name, etcd, apiServer, want string }{
		{"a new flag and a new value", "--name=cp1", "--v=4", ""},
		{"a member that joined", "--name=cp1, --initial-cluster-state=existing", "--v=2", ""},
		{
			"edits by hand", "--name=cp1, --quota-backend-bytes=1", "--v=2, --encryption-provider-config, /srv/keys, --audit-log-compress",
			"etcd --quota-backend-bytes; kube-apiserver --audit-log-compress; kube-apiserver --encryption-provider-config",
		},
		{"another component's flag", "--v=2", "--v=2", "etcd --v"},
	} {
		t.Run(test.name, func(t *testing.T) {
			hosttest.WantEqual(t, strings.Join(lostFlags(manifests(test.etcd, test.apiServer), wanted), "; "), test.want)
		})
	}
}

// resolving is a host that resolves every name alike, and finds the same fault, or none, at every API address.
type resolving struct {
	remote.Conn
	resolved, fault string
}

func (c resolving) Run(_ context.Context, cmd remote.Cmd) ([]byte, error) {
	if strings.HasPrefix(cmd.Name, "resolve") {
		return []byte(c.resolved), nil
	}
	return []byte(c.fault), nil
}

func TestTheEndpointMovesOnlyToWhereTheAPIAnswers(t *testing.T) {
	const same, other = "192.0.2.250 STREAM k8s.example.com\n", "192.0.2.25 STREAM k8s.example.com\n"
	for _, test := range []struct {
		why  purpose
		conn resolving
		want string
	}{
		{forInstall, resolving{resolved: same, fault: "refused"}, ""},
		{forInstall, resolving{fault: "refused"}, ""},
		{forInstall, resolving{resolved: other}, "at 192.0.2.25, and the inventory moves it to 192.0.2.250"},
		{forApply, resolving{resolved: other}, ""},
		{forApply, resolving{resolved: other, fault: "refused"}, "where it does not answer: refused"},
	} {
		c := clustertest.Open(t, clustertest.FiveHosts, nil)
		c.UseLast(host.New(c.Hosts[0].Node, test.conn))
		s := &Snapshot{Cluster: c, Config: kubeadmconfig.FromInventory(c.Inventory)}
		clustertest.WantRefused(t, s.refuseUnsafeMove(t.Context(), test.why), test.want)
	}
}

func TestPluginsGetAnAdoptedClustersSubnet(t *testing.T) {
	inv := clustertest.Open(t, clustertest.FiveHosts, nil).Inventory
	config, err := kubeadmconfig.ParseCluster("{apiVersion: kubeadm.k8s.io/v1beta4, kind: ClusterConfiguration, networking: {podSubnet: 10.9.0.0/16}}")
	if err != nil {
		t.Fatal(err)
	}
	running := asRunning(inv, config)
	if got := fmt.Sprint(running.PodSubnets(), running.ServiceSubnets(), inv.PodSubnets()); got != "[10.9.0.0/16] [172.30.0.0/16] [10.128.0.0/14]" {
		t.Error(got)
	}
}

func TestAnotherVersionPointsToUpgrade(t *testing.T) {
	for typed, refused := range map[string]bool{"": false, "v1.33.4": false, "v1.33": false, "v1.33.5": true, "v1.34": true} {
		text := clustertest.FiveHosts
		if typed != "" {
			text += "services: {kubeadm: {kubernetesVersion: " + typed + "}}"
		}
		c := clustertest.Open(t, text, nil)
		if err := (&Snapshot{Cluster: c}).useRunningVersion(catalog.Version{Minor: 33, Patch: 4}); refused {
			hosttest.WantError(t, err, "the cluster runs v1.33.4", "`installer upgrade`")
		} else {
			hosttest.WantEqual(t, fmt.Sprint(c.Inventory.Version, err), "v1.33.4 <nil>")
		}
	}
}
