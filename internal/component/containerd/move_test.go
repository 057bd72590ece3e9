package containerd

import (
	"fmt"
	"testing"

	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/host/hosttest"
	"installer/internal/inventory"
)

func staging(h *host.Host) engine.Action { return Stage(h, cluster("")) }
func moving(h *host.Host) engine.Action  { return Move(h, cluster(""), "pause:2") }

// packaged runs containerd 1.7 from a package, with a login.
func packaged(t *testing.T) (*hosttest.Machine, *inventory.Cluster) {
	inv := cluster("pause:1")
	inv.Services.CRI.Config[cri+`.registry.configs."mirror".auth`] = table{"password": "hunter2"}
	m := started(t, inv)
	m.Fake("dpkg-query", "printf 'installed %s\n' tar ca-certificates")
	m.Fake("containerd", "echo containerd 1.7.24~ds1")
	m.Fake("crictl", "echo pod")
	publish(t, m, string(ArchiveVersion()))
	return m, inv
}

func stateOf(t *testing.T, m *hosttest.Machine) State {
	t.Helper()
	state, err := Inspect(t.Context(), m.Host())
	hosttest.WantEqual(t, err, nil)
	return state
}

func TestMove(t *testing.T) {
	m, inv := packaged(t)
	hosttest.WantEqual(t, m.Try(t.Context(), staging), nil)
	state := stateOf(t, m)
	hosttest.WantEqual(t, fmt.Sprintf("%s %t %t %v", state.Version, state.Staged, state.Moving, state.MoveObstacles()), "1.7.24 true false []")

	m.Remove("/bin/curl")
	m.Converge(moving, "runtime containerd move to "+string(ArchiveVersion()))
	hosttest.WantEqual(t, stateOf(t, m).Version, ArchiveVersion())
	hosttest.WantText(t, m.Calls("systemctl"), "daemon-reload", "restart containerd.service")
	hosttest.WantText(t, m.Calls("crictl"), " runp ")
	hosttest.WantText(t, m.Read(unitPath), "ExecStart="+programPath)
	hosttest.WantEqual(t, m.Exists(runcPath), true)
	hosttest.WantEqual(t, m.Mode(configPath), 0o600)

	inv.Services.CRI.Config[cri].(table)["sandbox_image"] = "pause:2"
	m.Converge(service(inv, nil))
}

func TestAFailedMoveLeavesNoTrace(t *testing.T) {
	m, _ := packaged(t)
	hosttest.WantEqual(t, m.Try(t.Context(), staging), nil)
	m.Fake("systemctl", `
case $1 in
show) printf 'ActiveState=active\nUnitFileState=enabled\n' ;;
restart) exit 1 ;;
esac`)
	hosttest.WantError(t, m.Try(t.Context(), moving), "put back")
	for _, path := range upstreamPaths(m.Host(), cluster("")) {
		hosttest.WantEqual(t, m.Exists(path), false)
	}
	hosttest.WantText(t, m.Read(configPath), "pause:1")

	m.FakeSystemctl()
	m.Converge(moving, "runtime containerd move to "+string(ArchiveVersion()))
}

func TestStageSeesWhatAMirrorServes(t *testing.T) {
	m, _ := packaged(t)
	publish(t, m, "2.0.0")
	hosttest.WantError(t, m.Try(t.Context(), staging), `holds containerd "2.0.0"`)
}

func TestTheUsersUnit(t *testing.T) {
	m, _ := packaged(t)
	const own, dropIn = "[Service]\nExecStart=/usr/local/bin/containerd --log-level debug\n", unitPath + ".d/mine.conf"
	m.Write(unitPath, own)
	m.Write(dropIn, "[Service]\nExecStart=\nExecStart=/usr/bin/containerd\n")
	hosttest.WantText(t, fmt.Sprint(stateOf(t, m).MoveObstacles()), dropIn+" starts another", "!"+unitPath+" starts")

	m.Remove(dropIn)
	hosttest.WantEqual(t, m.Try(t.Context(), staging), nil)
	hosttest.WantEqual(t, m.Try(t.Context(), moving), nil)
	hosttest.WantEqual(t, m.Read(unitPath), own)
}

func TestSettingsThatTheArchiveWouldLose(t *testing.T) {
	const native = "containerd.snapshotter = 'native'\n"
	for settings, want := range map[string]string{
		"restrict_oom_score_adj = true\nsystemd_cgroup = false\ncontainerd.default_runtime = {runtime_type = '', options = {}}": "[]",
		"containerd.runtimes.runc = {runtime_type = 'io.containerd.runc.v2', runtime_root = ''}":                                "[]",
		"containerd.runtimes.old.runtime_type = 'io.containerd.runc.v1'": "" +
			"containerd.runtimes.old.runtime_type = io.containerd.runc.v1",
		"systemd_cgroup = true":                            "setting systemd_cgroup",
		"registry.configs.r.tls.ca_file = '/ca'":           "registry.configs.r.tls",
		"registry.config_path = '/a:/b'":                   "use_local_image_pull",
		native:                                             "snapshotter native",
		native + "registry.configs.r.auth.password = 'pw'": "[]",
		native + "[plugins.'" + imagesPlugin + "']\nuse_local_image_pull = true": "[]",
	} {
		state := State{freeBytes: -1, config: "version = 2\n[" + cri + "]\n" + settings}
		if got := fmt.Sprint(state.MoveObstacles()); want == "[]" {
			hosttest.WantEqual(t, got, want)
		} else {
			hosttest.WantText(t, got, want)
		}
	}
}
