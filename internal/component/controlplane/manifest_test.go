package controlplane

import (
	"crypto/x509"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"testing"

	"installer/internal/host"
	"installer/internal/host/hosttest"
	"installer/internal/inventory"
	"installer/internal/kubeadmconfig"
	"installer/internal/overlay"
)

func manifest(component, image string, words ...string) Manifest {
	container := overlay.Document{"name": component, "image": image, "command": append([]string{component}, words...)}
	return Manifest(overlay.Text(overlay.Document{"spec": overlay.Document{"containers": []any{container}}}))
}

func TestFlags(t *testing.T) {
	const pod Manifest = `
spec:
  containers:
  - {name: sidecar, image: "other:1", command: [other, --secure-port=1, --foreign=1]}
  - name: kube-scheduler
    image: registry.example.com:5000/kube-scheduler:v1.34.3@sha256:00
    command: [kube-scheduler, --v=1, "--joined word", --apart, value, --bare, --pairs=a=b, --secure-port=2]
    args: [--secure-port=3]
`
	hosttest.WantEqual(t, fmt.Sprint(pod.Flags()), "map[apart:value bare:true joined:word pairs:a=b secure-port:[2 3] v:1]")
	hosttest.WantEqual(t, pod.Flag("secure-port"), "3")
	hosttest.WantEqual(t, pod.Tag(), "v1.34.3")
	hosttest.WantEqual(t, len(Manifest("{not yaml").Flags()), 0)
}

func TestHealthURL(t *testing.T) {
	for _, test := range []struct{ component, flags, want string }{
		{APIServer, "", "https://192.0.2.11:6443/readyz"},
		{APIServer, "--advertise-address=2001:db8::1 --bind-address=::", "https://[2001:db8::1]:6443/readyz"},
		{APIServer, "--advertise-address=192.0.2.1 --bind-address=192.0.2.2 --secure-port=7443", "https://192.0.2.2:7443/readyz"},
		{ControllerManager, "--bind-address=0.0.0.0", "https://127.0.0.1:10257/healthz"},
		{Scheduler, "--config=/etc/scheduler.yaml", "https://127.0.0.1:10259/healthz"},
		{Scheduler, "--bind-address=127.0.0.1 --secure-port 11259 --bind-address=192.0.2.11", "https://192.0.2.11:11259/healthz"},
	} {
		pod := manifest(test.component, "image:1", strings.Fields(test.flags)...)
		hosttest.WantEqual(t, pod.healthURL(test.component, netip.MustParseAddr("192.0.2.11")), test.want)
	}
}

func TestEtcdIsNeverDowngraded(t *testing.T) {
	for _, test := range []struct{ running, named, want string }{
		{"3.5.24-0", "3.5.16-0", "3.5.24-0"},
		{"3.6.5-0", "3.5.24-0", "3.6.5-0"},
		{"3.5.9-0", "3.5.16-0", "3.5.16-0"},
		{"3.5.24-0", "3.6.5-0", "3.6.5-0"},
		{"custom", "3.5.16-0", "3.5.16-0"},
	} {
		at := func(tag string) Manifest { return manifest(Etcd, "new.example.com:5000/etcd:"+tag, "--name=etcd:1") }
		hosttest.WantEqual(t, at(test.named).notOlderThan(manifest(Etcd, "old.example.com/etcd:"+test.running)), at(test.want))
	}
}

func TestDifferences(t *testing.T) {
	live := map[string]Manifest{
		Etcd:      manifest(Etcd, "etcd:1", "--initial-cluster=a=1,b=2", "--initial-cluster-state=existing"),
		Scheduler: manifest(Scheduler, "scheduler:1"),
	}
	restarts := func(etcdImage, schedulerImage string) string {
		var all [][]string
		for _, change := range differences(live, map[string]Manifest{
			Etcd: manifest(Etcd, etcdImage, "--initial-cluster=b=2"), Scheduler: manifest(Scheduler, schedulerImage),
		}) {
			all = append(all, change.Restarts)
		}
		return fmt.Sprint(all)
	}
	hosttest.WantEqual(t, restarts("etcd:1", "scheduler:1"), "[]")
	hosttest.WantEqual(t, restarts("etcd:1", "scheduler:2"), "[[kube-scheduler]]")
	hosttest.WantEqual(t, restarts("etcd:2", "scheduler:1"), "[[etcd kube-apiserver]]")
}

func TestNameChanges(t *testing.T) {
	h := host.New(inventory.Node{Name: "cp1", InternalAddress: netip.MustParseAddr("192.0.2.11")}, nil)
	current := &x509.Certificate{
		DNSNames:    strings.Fields("cp1 k8s.example.com kubernetes kubernetes.default kubernetes.default.svc kubernetes.default.svc.inside old.example.com"),
		IPAddresses: []net.IP{net.ParseIP("10.96.0.1"), net.ParseIP("192.0.2.11"), net.ParseIP("2001:db8::7")},
	}
	for names, want := range map[string]string{
		`old.example.com, "2001:DB8:0::7"`:                  "",
		`"2001:db8::7", cp1, old.example.com, 198.51.100.1`: "add 198.51.100.1",
		`new.example.com, "2001:db8::7"`:                    "add new.example.com, remove old.example.com",
		``:                                                  "remove old.example.com, remove 2001:db8::7",
	} {
		cluster, err := kubeadmconfig.ParseCluster(`
controlPlaneEndpoint: k8s.example.com
networking: {serviceSubnet: "10.96.0.0/12,fd03::/112", dnsDomain: inside}
apiServer: {certSANs: [` + names + `]}`)
		if err != nil {
			t.Fatal(err)
		}
		hosttest.WantEqual(t, nameChanges(current, cluster, h), want)
	}
}
