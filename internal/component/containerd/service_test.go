package containerd

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/host/hosttest"
	"installer/internal/inventory"
	"installer/internal/resource"
)

const cri = `plugins."io.containerd.grpc.v1.cri"`

func cluster(pause string) *inventory.Cluster {
	return &inventory.Cluster{Services: inventory.Services{CRI: inventory.CRI{
		Config: table{
			"version": float64(2),
			cri:       table{"sandbox_image": pause, "max_concurrent_downloads": float64(5)},
			cri + ".containerd.runtimes.runc.options": table{"SystemdCgroup": true},
		},
		Registries: map[string]table{"mirror:5000": {`host."http://mirror:5000"`: table{"capabilities": []any{"pull"}}}},
	}}}
}

func service(inv *inventory.Cluster, guard resource.Guard) hosttest.Build {
	return func(h *host.Host) engine.Action { return Service(h, inv, guard) }
}

func sandbox(image string) hosttest.Build {
	return func(h *host.Host) engine.Action { return Sandbox(h, image, nil) }
}

// started runs a containerd whose CRI plugin fails while the configuration says "refused".
func started(t *testing.T, inv *inventory.Cluster) *hosttest.Machine {
	m := hosttest.New(t)
	m.FakeSystemctl()
	m.Fake("ctr", `
status=ok
! grep -q refused /etc/containerd/config.toml || status=error
echo "io.containerd.grpc.v1    cri    linux/amd64    $status    "
[ "${5-}" != --detailed ] || printf 'Error:\n\tMessage:    invalid plugin config\n'`)
	m.Converge(service(inv, nil), "file /etc/crictl.yaml create", "file /etc/containerd/certs.d/mirror:5000/hosts.toml create",
		"file "+configPath+" create", "service containerd enable", "service containerd start")
	m.Calls("systemctl")
	return m
}

func TestRenderedFiles(t *testing.T) {
	m := started(t, cluster("pause:1"))
	hosttest.WantText(t, m.Read(configPath), "version = 2\n", "max_concurrent_downloads = 5\n", "sandbox_image = 'pause:1'\n",
		"[plugins.'io.containerd.grpc.v1.cri'.cni]\nbin_dir = '/opt/cni/bin'\n", "config_path = '/etc/containerd/certs.d'\n",
		"[plugins.'io.containerd.grpc.v1.cri'.containerd.runtimes.runc.options]\nSystemdCgroup = true\n")
	hosttest.WantEqual(t, m.Read("/etc/containerd/certs.d/mirror:5000/hosts.toml"), header+"[host.'http://mirror:5000']\ncapabilities = ['pull']\n")
}

func TestUserSettingsWinOverOurs(t *testing.T) {
	for _, c := range []struct {
		config table
		want   []string
	}{
		{table{cri + ".cni": table{"bin_dir": "/mine"}}, []string{"bin_dir = '/mine'"}},
		{table{cri + `.registry.mirrors."docker.io"`: table{"endpoint": []any{"x"}}}, []string{"!config_path"}},
		{table{"version": 3}, []string{"[plugins.'io.containerd.cri.v1.runtime'.cni]", "!grpc"}},
	} {
		files, err := render(inventory.CRI{Config: c.config})
		hosttest.WantEqual(t, err, nil)
		hosttest.WantText(t, files.config.Content, c.want...)
	}
}

func TestBadSettingsAreNamed(t *testing.T) {
	for want, settings := range map[string]inventory.CRI{
		"is not a TOML table name":    {Config: table{`plugins."open`: table{}}},
		"is both a table and a value": {Config: table{"debug": true, "debug.level": "info"}},
		"not the name of a registry":  {Registries: map[string]table{"../x": {}}},
		"has no effect":               {Config: table{cri + ".registry.mirrors": table{}}, Registries: map[string]table{"x": {}}},
	} {
		_, err := render(settings)
		hosttest.WantError(t, err, "services.cri.", want)
	}
}

func TestOnlyConfigRestarts(t *testing.T) {
	inv := cluster("pause:1")
	m := started(t, inv)
	m.Fake("crictl", "echo pod")
	guarded := 0
	guard := func(ctx context.Context, change func(context.Context) error) error {
		guarded++
		return change(ctx)
	}
	inv.Services.CRI.Registries = nil
	m.Converge(service(inv, guard), "file /etc/containerd/certs.d/mirror:5000/hosts.toml remove")
	hosttest.WantText(t, m.Calls("systemctl"), "!restart")

	inv.Services.CRI.Config["oom_score"] = -1
	hosttest.WantEqual(t, m.Plan(service(inv, guard))[1].Drains, true)
	m.Converge(service(inv, guard), "file "+configPath+" update", "service containerd restart")
	hosttest.WantEqual(t, guarded, 1)
	hosttest.WantText(t, m.Calls("crictl"), " runp ", " rmp --force pod")

	inv.Services.CRI.Config["refused"] = true
	hosttest.WantError(t, m.Try(t.Context(), service(inv, nil)), "invalid plugin config", "put back")
	hosttest.WantText(t, m.Read(configPath), "!refused")
}

func TestCredentialsStayOutOfPlans(t *testing.T) {
	inv := cluster("pause:1")
	inv.Services.CRI.Config[cri+`.registry.configs."mirror".auth`] = table{"password": "hunter2"}
	m := started(t, inv)
	hosttest.WantEqual(t, m.Mode(configPath), 0o600)
	hosttest.WantText(t, fmt.Sprint(m.Plan(sandbox("pause:2")), m.Plan(service(cluster("pause:1"), nil))), "update", "!hunter2")
	m.Converge(sandbox("pause:2"), "file "+configPath+" update", "service containerd restart")
	hosttest.WantEqual(t, m.Mode(configPath), 0o600)
}

func TestSandboxLeavesNothingForThePlan(t *testing.T) {
	m := started(t, cluster("pause:3.9"))
	m.Converge(sandbox("pause:3.9"))
	next := cluster("pause:3.10")
	m.Converge(sandbox(SandboxImage(next)), "file "+configPath+" update", "service containerd restart")
	m.Converge(service(next, nil))

	m.Write("/var/lib/installer/previous/containerd/interrupted", "")
	m.Converge(sandbox("pause:3.10"), "service containerd restart")
	m.Remove(configPath)
	m.Converge(sandbox("pause:3.11"))
}

func TestSandboxInForeignFiles(t *testing.T) {
	for _, config := range []string{
		"# sandbox_image = \"old\"\r\n[" + cri + "]\r\n  sandbox_image   =  IMAGE # ours\r\n",
		"[plugins]\n\"io.containerd.grpc.v1.cri\" = { x = [1], sandbox_image = IMAGE }",
		"version = 3\n[plugins.'io.containerd.cri.v1.images']\npinned_images.sandbox = IMAGE\n[other]\nsandbox = \"old\"\n",
		"version = 2\n[[list]]\nsandbox_image = \"old\"\n",
	} {
		before := strings.ReplaceAll(config, "IMAGE", `"old"`)
		for image, want := range map[string]string{"new": strings.ReplaceAll(config, "IMAGE", "'new'"), "old": before} {
			got, err := withSandbox(before, image)
			hosttest.WantEqual(t, err, nil)
			hosttest.WantEqual(t, got, want)
		}
	}
}
