package kubelet

import (
	"strings"
	"testing"

	"installer/internal/host/hosttest"
	"installer/internal/overlay"
)

func TestAnInheritedKubeletRestartsOnlyForANewMeaning(t *testing.T) {
	for name, path := range map[string]string{"kubeadm's file": kubeadmConfig, "Kubespray's": "/etc/kubernetes/kubelet-config.yaml"} {
		t.Run(name, func(t *testing.T) {
			const config, theirUnit = "# theirs\nsyncFrequency: 0s\nshutdownGracePeriod: 1m0s\n", "[Service]\nExecStart=/usr/local/bin/kubelet\n"
			m := member(t, sandbox)
			m.Write("/proc/uptime", "100 100\n")
			m.Facts.State.Inherited, m.Facts.KubeletCommand = true, strings.Fields("/usr/local/bin/kubelet --config="+path)
			m.Write(path, config)
			m.Write(unitPath, theirUnit)

			m.Converge(service(overlay.Document{"maxPods": 110, "syncFrequency": "1m", "shutdownGracePeriod": "60s"}, heardFrom))
			hosttest.WantEqual(t, m.Read(path), config)

			m.Converge(service(overlay.Document{"maxPods": 200}, heardFrom), "file "+path+" update", "service kubelet restart")
			hosttest.WantText(t, m.Read(path), "maxPods: 200\n", "!resolvConf")
			hosttest.WantEqual(t, m.Read(unitPath)+m.Read(flagsPath), theirUnit+flagsFile(sandbox))
		})
	}
}
