package kubelet

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"installer/internal/diag"
	"installer/internal/host/hosttest"
	"installer/internal/layout"
	"installer/internal/overlay"
)

func TestHarmfulSettingsAreRefusedBeforehand(t *testing.T) {
	eviction := func(signal, threshold string) overlay.Document {
		return overlay.Document{"evictionHard": overlay.Document{signal: threshold}}
	}
	for _, test := range []struct {
		fields overlay.Document
		want   string
	}{
		{eviction("memory.available", "500Gi"), "only 2048 MiB available"},
		{eviction("memory.available", "60%"), "only 2048 MiB available"},
		{eviction("nodefs.available", "95%"), "nodefs.available: 95%"},
		{eviction("memory.available", "200Mi"), ""},
		{eviction("nodefs.available", "100%"), ""},
		{overlay.Document{"cpuManagerPolicy": "static"}, "reservedSystemCPUs"},
		{eviction("imagefs.available", "70%"), ""}, // the host is below it, and was further below the old one
		{overlay.Document{"clusterDomain": "elsewhere"}, "dnsDomain"},
		{overlay.Document{"cgroupDriver": "cgroupfs"}, "cgroupDriver cannot change from systemd to cgroupfs"},
	} {
		m := member(t, "--node-ip=192.0.2.11")
		m.Write(kubeadmConfig, "{clusterDNS: [10.96.0.10], cgroupDriver: systemd, evictionHard: {imagefs.available: 80%}}")
		m.Write("/proc/meminfo", "MemTotal: 4194304 kB\nMemAvailable: 2097152 kB\n")
		m.Fake("df", `printf 'heading\nsda 1000 500 500\nsda 1000 500 500\n'`)
		_, err := service(test.fields, heardFrom)(m.Host()).Check(t.Context())
		if test.want == "" {
			hosttest.WantEqual(t, err, nil)
			continue
		}
		hosttest.WantError(t, err, test.want)
		hosttest.WantEqual(t, diag.IsRefusal(err), true)
	}
}

func TestANewCPUPolicyDropsTheCheckpoint(t *testing.T) {
	const checkpoint = "/var/lib/kubelet/cpu_manager_state"
	m := member(t, "--node-ip=192.0.2.11")
	m.Write(checkpoint, "none")
	hosttest.WantEqual(t, m.Try(t.Context(), service(overlay.Document{"cpuManagerPolicy": "none"}, heardFrom)), nil)
	hosttest.WantEqual(t, m.Read(checkpoint), "none")
	static := overlay.Document{"cpuManagerPolicy": "static", "reservedSystemCPUs": "0"}
	hosttest.WantEqual(t, m.Try(t.Context(), service(static, heardFrom)), nil)
	hosttest.WantEqual(t, m.Exists(checkpoint), false)
}

func TestAKubeletThatLivesForAMomentIsNotHealthy(t *testing.T) {
	m := member(t, "")
	m.Write("/proc/42/stat", "42 (kubelet) S 1 1 1 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 100000 0\n")
	m.Write("/proc/uptime", "1020.5 0\n")
	hosttest.WantEqual(t, AwaitSteady(t.Context(), m.Host(), time.Minute), nil)

	m.Write("/proc/uptime", "1001.5 0\n")
	m.Fake("systemctl", `case "$*" in *MainPID*) echo 42 ;; *) echo $$ ;; esac`) // the count of restarts differs each time
	hosttest.WantEqual(t, AwaitServing(t.Context(), m.Host()), nil)
	hosttest.WantEqual(t, errors.Is(AwaitSteady(t.Context(), m.Host(), time.Minute), ErrKeepsExiting), true)
}

func TestHandEdits(t *testing.T) {
	m := member(t, "")
	m.Write(layout.KubeletPatch, "maxPods: 50\n")
	m.Write(layout.Patches+"/kubeletconfiguration0+merge.yaml", "podPidsLimit: 9\n")
	shared, _ := overlay.Parse("{maxPods: 110, syncFrequency: 1m, rotateCertificates: true, cgroupDriver: systemd," +
		" serverTLSBootstrap: false}")
	config, _ := overlay.Parse(`{maxPods: 50, syncFrequency: 1m0s, podPidsLimit: 9, fileCheckFrequency: 0s, memorySwap: {},
  protectKernelDefaults: false, failSwapOn: false, cgroupDriver: cgroupfs, evictionHard: {memory.available: 1Gi}}`)
	edits, err := HandEdits(t.Context(), m.Host(), config, shared, true)
	hosttest.WantEqual(t, err, nil)
	hosttest.WantEqual(t, fmt.Sprint(edits), "[cgroupDriver evictionHard.memory.available failSwapOn rotateCertificates]")
}
