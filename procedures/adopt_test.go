package procedures

import (
	"fmt"
	"strings"
	"testing"

	"installer/internal/component/controlplane"
	"installer/internal/host/hosttest"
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
