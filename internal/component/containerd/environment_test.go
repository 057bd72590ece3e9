package containerd

import (
	"flag"
	"net/netip"
	"os/exec"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
	"pgregory.net/rapid"

	"installer/internal/host/hosttest"
	"installer/internal/inventory"
	"installer/internal/overlay"
	"installer/internal/secret"
)

const dropIn = "/etc/systemd/system/containerd.service.d/installer-egress.conf"

func TestProxyRestartsContainerdButANewNodeDoesNot(t *testing.T) {
	inv := cluster("pause:1")
	m := started(t, inv)
	inv.Proxy.HTTPS = "http://me:sesame@proxy.test:3128"
	m.Converge(service(inv, nil), "file "+nodeListPath+" create", "file "+proxyPath+" create", "file "+dropIn+" create", "service containerd restart")
	hosttest.WantText(t, m.Read(proxyPath), `HTTPS_PROXY="http://me:sesame@proxy.test:3128"`, `NO_PROXY="localhost,`)
	hosttest.WantEqual(t, m.Mode(proxyPath), 0o600)
	hosttest.WantText(t, m.Read(dropIn), "EnvironmentFile=", "!sesame")

	inv.Nodes = []inventory.Node{{Name: "w9", InternalAddress: netip.MustParseAddr("192.0.2.19")}}
	m.Converge(service(inv, nil), "file "+nodeListPath+" update")
	hosttest.WantText(t, m.Read(nodeListPath), "192.0.2.19,w9")

	m.Converge(sandbox("pause:2"), "file "+configPath+" update", "service containerd restart")
	hosttest.WantEqual(t, m.Exists(dropIn), true)

	inv = cluster("pause:2")
	for _, change := range m.Plan(service(inv, nil)) {
		hosttest.WantText(t, change.Before+change.After, "!sesame")
	}
	hosttest.WantEqual(t, m.Try(t.Context(), service(inv, nil)), nil)
	hosttest.WantEqual(t, m.Exists(dropIn) || m.Exists(proxyPath) || m.Exists(nodeListPath), false)
}

func TestAChangeOfCAsRestartsContainerd(t *testing.T) {
	inv := cluster("pause:1")
	m := started(t, inv)
	inv.TrustedCAs = []string{"one"}
	m.Converge(service(inv, nil), "file "+dropIn+" create", "service containerd restart")
	inv.TrustedCAs = []string{"another"}
	m.Converge(service(inv, nil), "file "+dropIn+" update", "service containerd restart")
}

func TestAReleasedHostKeepsNoPassword(t *testing.T) {
	inv := cluster("pause:1")
	m := started(t, inv)
	m.Converge(ForgetAccess)

	inv.Proxy.HTTPS = "http://me:sesame@proxy.test:3128"
	inv.Registry.Credentials = []inventory.Credential{{Hosts: []string{"r.test"}, Username: "me", Password: "sesame"}}
	hosttest.WantEqual(t, m.Try(t.Context(), service(inv, nil)), nil)
	m.Calls("systemctl")
	hosttest.WantEqual(t, m.Try(t.Context(), ForgetAccess), nil)
	m.Converge(ForgetAccess)
	hosttest.WantEqual(t, m.Shell("grep -rl sesame /etc /var || true"), "")
	hosttest.WantEqual(t, m.Exists(dropIn) || m.Exists(nodeListPath), false)
	hosttest.WantText(t, m.Calls("systemctl"), "restart containerd.service")
}

func hostile(t *rapid.T, name string) string {
	return rapid.StringOfN(rapid.RuneFrom([]rune("ab.=[] \t\r\n#;%\"'\\$`{}@é")), 1, 8, -1).Draw(t, name)
}

func TestALoginStaysTextInAPrivateFile(t *testing.T) {
	hosttest.WantEqual(t, flag.Set("rapid.seed", "1"), nil)
	rapid.Check(t, func(t *rapid.T) {
		server, user, password := hostile(t, "server"), hostile(t, "user"), hostile(t, "password")
		files, err := render(inventory.CRI{}, inventory.Credential{Hosts: []string{server, "docker.io"}, Username: user, Password: secret.Value(password)})
		var config table
		if err == nil {
			err = toml.Unmarshal([]byte(files.config.Content), &config)
		}
		if err != nil || files.config.Mode != 0o600 || !files.config.Secret {
			t.Fatalf("%+v: %v", files.config, err)
		}
		logins := descend(config, "plugins", "io.containerd.grpc.v1.cri", "registry", "configs")
		if len(logins) != 2 || overlay.Get[string](logins, server, "auth", "username") != user ||
			overlay.Get[string](logins, "registry-1.docker.io", "auth", "password") != password {
			t.Fatal(files.config.Content)
		}
	})
}

// systemd reads double quotes in an environment file as the shell does.
func TestAVariableStaysText(t *testing.T) {
	hosttest.WantEqual(t, flag.Set("rapid.seed", "1"), nil)
	var script, want strings.Builder
	rapid.Check(t, func(t *rapid.T) {
		value := hostile(t, "value")
		script.WriteString(environmentFile(proxyPath, map[string]string{"V": value}).Content + "printf '<%s>' \"$V\"\n")
		want.WriteString("<" + value + ">")
	})
	got, err := exec.CommandContext(t.Context(), "sh", "-euc", script.String()).Output()
	hosttest.WantEqual(t, err, nil)
	hosttest.WantEqual(t, string(got), want.String())
}
