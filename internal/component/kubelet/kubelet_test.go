package kubelet

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"

	"installer/internal/catalog"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/host/hosttest"
	"installer/internal/inventory"
	"installer/internal/kubeadmconfig"
	"installer/internal/layout"
	"installer/internal/overlay"
)

const sandbox = "--pod-infra-container-image=registry.example.com:5000/pause:3.10"

func flagsFile(flags string) string { return `KUBELET_KUBEADM_ARGS="` + flags + "\"\n" }

// member has a kubelet that runs and listens, as process 42.
func member(t *testing.T, flags string) *hosttest.Machine {
	m := hosttest.New(t)
	m.Write(kubeadmConfig, "clusterDNS: [10.96.0.10]\n")
	m.Write(flagsPath, flagsFile(flags))
	m.Write(layout.KubeletConf, kubeconfig)
	m.Fake("ss", `echo 'LISTEN 0 4096 *:10250 *:* users:(("kubelet",pid=42,fd=3))'`)
	m.Fake("systemctl", `case "$*" in
*MainPID*) echo 42 ;;
*NRestarts*) echo 0 ;;
show*) printf 'ActiveState=active\nUnitFileState=enabled\n' ;;
esac`)
	return m
}

func service(fields overlay.Document, back func(context.Context) error) hosttest.Build {
	inv := &inventory.Cluster{Services: inventory.Services{Kubelet: fields}}
	cluster := kubeadmconfig.Cluster{Document: overlay.Document{"networking": overlay.Document{"serviceSubnet": "10.96.0.0/12"}}}
	return func(h *host.Host) engine.Action {
		return Service(h, inv, cluster, Rollout{Server: func(current string) string { return current }, Healthy: back})
	}
}

func heardFrom(context.Context) error { return nil }

func TestServiceAfterAnInterruptedChange(t *testing.T) {
	const update, restart = "file " + kubeadmConfig + " update", "service kubelet restart"
	begun := overlay.Document{"maxPods": 50}
	for _, test := range []struct {
		name          string
		fields        overlay.Document
		changes, want []string
	}{
		{"it is finished", begun, []string{restart}, []string{"maxPods: 50\n"}},
		{"it is taken back", nil, []string{update, restart}, []string{"!maxPods"}},
		{"another takes its place", overlay.Document{"podPidsLimit": 99}, []string{update, restart}, []string{"podPidsLimit: 99\n", "!maxPods"}},
	} {
		t.Run(test.name, func(t *testing.T) {
			m := member(t, "--node-ip=192.0.2.11")
			hosttest.WantEqual(t, m.Try(t.Context(), service(nil, heardFrom)), nil)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			hosttest.WantError(t, m.Try(ctx, service(begun, func(context.Context) error {
				cancel()
				return ctx.Err()
			})), "canceled")
			hosttest.WantText(t, m.Read(kubeadmConfig), "maxPods: 50\n")
			// A test machine saves files under their real paths, which begin with its root.
			saved := m.Path("/var/lib/installer/previous/kubelet/files")
			hosttest.WantEqual(t, os.Symlink(saved+m.Path("/var"), saved+"/var"), nil)

			m.Converge(service(test.fields, heardFrom), test.changes...)
			hosttest.WantText(t, m.Read(kubeadmConfig), append(test.want, "10.96.0.10")...)
		})
	}
}

func TestServiceReturnsAFieldToKubeadmsValue(t *testing.T) {
	m := member(t, "--node-ip=192.0.2.11")
	hosttest.WantEqual(t, m.Try(t.Context(), service(overlay.Document{"clusterDNS": []any{"10.0.0.53"}}, heardFrom)), nil)
	hosttest.WantText(t, m.Read(kubeadmConfig), "clusterDNS:\n- 10.0.0.53\n", "!10.96.0.10")
	m.Converge(service(nil, heardFrom), "file "+kubeadmConfig+" update", "service kubelet restart")
	hosttest.WantText(t, m.Read(kubeadmConfig), "clusterDNS:\n- 10.96.0.10\n", "!10.0.0.53")
}

func TestInspect(t *testing.T) {
	const shown = "map[pod-infra-container-image:%s v:2]"
	for _, test := range []struct{ name, inFile, running, want string }{
		{"kubeadm's own flag is left out", sandbox, sandbox + " --v=2", "map[v:2]"},
		{"the operator's is not", "", "--pod-infra-container-image=theirs --v 2", fmt.Sprintf(shown, "theirs")},
		{
			"nor beside kubeadm's", "--pod-infra-container-image=ours", "--pod-infra-container-image=ours --v=2 --pod-infra-container-image=theirs",
			fmt.Sprintf(shown, "[ours theirs]"),
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			m := member(t, test.inFile)
			m.Write("/proc/42/cmdline", strings.ReplaceAll("/usr/bin/kubelet "+test.running+" ", " ", "\x00"))
			running, err := Inspect(t.Context(), m.Host())
			hosttest.WantEqual(t, err, nil)
			hosttest.WantEqual(t, fmt.Sprint(running), "{/usr/bin/kubelet "+test.want+" map[clusterDNS:[10.96.0.10]] https://k8s.example.com:6443}")
		})
	}
}

func TestInspectAStoppedKubeletWithNoFlagsFile(t *testing.T) {
	m := member(t, "")
	m.Remove(flagsPath)
	m.Fake("systemctl", "echo 0")
	running, err := Inspect(t.Context(), m.Host())
	hosttest.WantEqual(t, err, nil)
	hosttest.WantEqual(t, fmt.Sprint(running), "{ map[] map[clusterDNS:[10.96.0.10]] https://k8s.example.com:6443}")
}

func TestDropRetiredFlag(t *testing.T) {
	for _, test := range []struct {
		minor       catalog.Minor
		flags, want string
	}{
		{34, "--v=2 " + sandbox, "--v=2 " + sandbox},
		{35, "--v=2 " + sandbox, "--v=2"},
		{35, "--v=2 " + sandbox + " --node-ip=192.0.2.11", "--v=2 --node-ip=192.0.2.11"},
		{37, sandbox, ""},
	} {
		m := member(t, test.flags)
		for range 2 {
			hosttest.WantEqual(t, DropRetiredFlag(t.Context(), m.Host(), test.minor), nil)
			hosttest.WantEqual(t, m.Read(flagsPath), flagsFile(test.want))
		}
	}
}
