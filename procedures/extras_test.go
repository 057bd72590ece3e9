package procedures

import (
	"strings"
	"testing"

	"installer/internal/host/hosttest"
	"installer/internal/kubeadmconfig"
)

func TestAFileThatIsStillNamedStaysWhenItLeavesTheList(t *testing.T) {
	c := openHosts(t, fiveHosts+`services:
  thirdparties: {/opt/tool: {source: "http://192.0.2.9/tool", groups: [worker]}}
  kubeadm:
    etcd: {external: {endpoints: ["https://192.0.2.8:2379"], caFile: /etc/store/ca.crt, certFile: /etc/store/me.crt, keyFile: /etc/store/me.key}}
    apiServer:
      extraArgs: {encryption-provider-config: /inside/keys.yaml, oidc-ca-file: /etc/kubernetes/pki/oidc.crt}
      extraVolumes: [{name: keys, hostPath: /srv/outside, mountPath: /inside}]
    scheduler:
      extraArgs: {config: /etc/scheduler.yaml}
      extraVolumes: [{name: config, hostPath: /srv/scheduler.yaml, mountPath: /etc/scheduler.yaml}]
`, nil)
	p := &convergence{Cluster: c, config: kubeadmconfig.FromInventory(c.Inventory)}
	kept := func(index int) string { return strings.Join(p.filesInUse(c.Hosts[index]), " ") }
	hosttest.WantText(t, kept(0), "/srv/outside/keys.yaml", "/etc/kubernetes/pki/oidc.crt", "/srv/scheduler.yaml", "/etc/store/me.key",
		"/etc/kubernetes/audit-policy.yaml", "!/opt/tool")
	hosttest.WantText(t, kept(3), "/opt/tool", "!/srv", "!/etc/store")
}
