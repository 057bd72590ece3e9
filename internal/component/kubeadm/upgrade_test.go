package kubeadm_test

import (
	"os"
	"testing"

	"installer/internal/catalog"
	"installer/internal/component/kubeadm"
	"installer/internal/host/hosttest"
	"installer/internal/inventory"
	"installer/internal/layout"
)

func TestUpgradeFlags(t *testing.T) {
	const (
		always = " --etcd-upgrade=false --certificate-renewal=false --patches /etc/kubernetes/patches --ignore-preflight-errors "
		usual  = "CoreDNSUnsupportedPlugins,CreateJob"
		noDNS  = usual + ",CoreDNSMigration,CoreDNSUnsupportedPlugins"
	)
	for _, test := range []struct{ version, skip, ignore, apply, node, ignored string }{
		{"v1.31.4", "addon/kube-proxy", "", "", " --skip-phases=control-plane", usual}, // it has no such phases yet
		{"v1.31.4", "addon/coredns", "", "", " --skip-phases=control-plane", noDNS},
		{"v1.34.3", "", "Mem", " --skip-phases=control-plane", " --skip-phases=addon,control-plane", "Mem," + usual},
		{"v1.34.3", "addon/kube-proxy", "", " --skip-phases=addon/kube-proxy,control-plane", " --skip-phases=addon,addon/kube-proxy,control-plane", usual},
		{"v1.37.2", "addon/coredns", "", " --skip-phases=addon/coredns,control-plane", " --skip-phases=addon,addon/coredns,control-plane", noDNS},
		{"v1.37.2", "addon/coredns", "All", " --skip-phases=addon/coredns,control-plane", " --skip-phases=addon,addon/coredns,control-plane", "all"},
		{"v1.37.0-rc.1", "mark-control-plane", "", " --allow-experimental-upgrades --skip-phases=control-plane", " --skip-phases=addon,control-plane", usual},
	} {
		t.Run(test.version+" "+test.skip, func(t *testing.T) {
			m := hosttest.New(t)
			m.Fake("kubeadm", "")
			m.Shell("mkdir /usr")
			hosttest.WantEqual(t, os.Symlink(m.Path("/bin"), m.Path("/usr/bin")), nil)
			version, _, err := catalog.ParseVersion(test.version)
			hosttest.WantEqual(t, err, nil)
			target := &inventory.Cluster{Version: version}
			target.Services.KubeadmFlags.IgnorePreflightErrors = test.ignore
			if test.skip != "" {
				target.Services.KubeadmFlags.SkipPhases = []string{test.skip}
			}

			hosttest.WantEqual(t, kubeadm.UpgradeApply(t.Context(), m.Host(), target), nil)
			hosttest.WantEqual(t, m.Calls("kubeadm"), "upgrade apply "+test.version+" --yes"+test.apply+always+test.ignored+"\n")
			hosttest.WantEqual(t, kubeadm.UpgradeNode(t.Context(), m.Host(), layout.Kubeadm, target), nil)
			hosttest.WantEqual(t, m.Calls("kubeadm"), "upgrade node"+test.node+always+test.ignored+"\n")
			hosttest.WantEqual(t, m.Exists("/etc/kubernetes/patches"), true)
		})
	}
}
