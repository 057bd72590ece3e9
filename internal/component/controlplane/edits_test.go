package controlplane

import (
	"fmt"
	"strings"
	"testing"

	"installer/internal/host/hosttest"
)

func withFlags(component, rest string, flags ...string) Manifest {
	return Manifest(fmt.Sprintf("spec:\n  containers:\n  - name: %s\n    command: [%s]\n%s", component, strings.Join(flags, ", "), rest))
}

func TestEditsThatARenderingLacks(t *testing.T) {
	rendered := withFlags(APIServer, "  volumes: [{name: a}, {name: new}, {name: etc-pki}]\n", "--service-account-issuer=b", "--v=2")
	live := withFlags(APIServer, "    resources: {limits: {memory: 4Gi}}\n  volumes: [{name: mine}, {name: a}]\nstatus: {}\n",
		"--service-account-issuer=a", "--v=2", "--service-account-issuer=b")
	hosttest.WantEqual(t, fmt.Sprint(live.FlagsLacking(rendered)), "[--service-account-issuer=a]")
	hosttest.WantEqual(t, fmt.Sprint(live.EditsOver(rendered)),
		"[spec.containers.kube-apiserver.resources.limits.memory spec.volumes.mine.name spec.volumes.new.name]")
	hosttest.WantEqual(t, len(rendered.EditsOver(rendered)), 0)
}

func TestFixedChanges(t *testing.T) {
	server := func(flags ...string) map[string]Manifest {
		return map[string]Manifest{APIServer: withFlags(APIServer, "", append([]string{"--service-cluster-ip-range=10.96.0.0/12"}, flags...)...)}
	}
	for _, test := range []struct {
		live, wanted map[string]Manifest
		want         string
	}{
		{server(), server("--etcd-prefix=/other"), `--etcd-prefix cannot change from "/registry" to "/other"`},
		{server("--etcd-prefix=/other"), server(), "--etcd-prefix"},
		{server(), server("--etcd-prefix=/registry", "--v=2"), ""},
		{server(), server("--service-cluster-ip-range=10.0.0.0/24"), "--service-cluster-ip-range"},
		{server("--service-account-issuer=a"), server("--service-account-issuer=b"), "--service-account-issuer"},
		{server("--service-account-issuer=a"), server("--service-account-issuer=b", "--service-account-issuer=a"), ""},
	} {
		got := strings.Join(FixedChanges(test.wanted, test.live), "\n")
		if (got == "") != (test.want == "") || !strings.Contains(got, test.want) {
			t.Errorf("got %q, want %q", got, test.want)
		}
	}
	hosttest.WantEqual(t, len(FixedChanges(server(), server("--etcd-prefix=/other"), server())), 0) // back to what was applied
}

func TestLivenessURL(t *testing.T) {
	pod := withFlags(APIServer, `    ports: [{name: probe-port, containerPort: 6443}]
    livenessProbe: {httpGet: {host: "2001:db8::1", port: probe-port, path: /livez, scheme: HTTPS}}
`)
	hosttest.WantEqual(t, pod.livenessURL(), "https://[2001:db8::1]:6443/livez")
	hosttest.WantEqual(t, withFlags(APIServer, "    livenessProbe: {tcpSocket: {port: 6443}}\n").livenessURL(), "")
}
