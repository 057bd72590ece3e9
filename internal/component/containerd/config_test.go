package containerd

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"

	"installer/enrichment"
	"installer/internal/criconfig"
	"installer/internal/host/hosttest"
	"installer/internal/inventory"
	"installer/internal/overlay"
)

func loadInventory(t *testing.T, keys string) *inventory.Cluster {
	t.Helper()
	const head = "cluster_name: k8s.test\nnodes: [{name: a, internal_address: 192.0.2.1, roles: [control-plane]}]\n"
	loaded, err := enrichment.Parse("/site/cluster.yaml", []byte(head+keys), enrichment.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return loaded.Cluster
}

func TestMirrorsAreTriedAsTyped(t *testing.T) {
	inv := loadInventory(t, `registry: {endpoints: ['http://z', 'http://y'], mirror_registry: own.test}
services:
  cri:
    containerdRegistriesConfig:
      own.test: {'host."http://y"': {skip_verify: true}}
      _default: {server: 'http://s', 'host."http://c"': {}, host: {'http://b': {header: {k: v}}, 'http://a': {}}}
pools: {edge: {services: {cri: {containerdRegistriesConfig: {_default: {'host."http://near"': {}}}}}}}`)
	for _, c := range []struct {
		pool, registry, want string
		file                 int
	}{{"", "own.test", "z y", 2}, {"", "a.test", "c b a", 1}, {"edge", "a.test", "near c b a", 1}, {"edge", "own.test", "z y", 2}} {
		settings := inv.For(inventory.Node{Pool: c.pool}).Services.CRI
		files, err := render(settings)
		hosttest.WantEqual(t, err, nil)
		text := files.live[c.file].Content
		hosttest.WantEqual(t, toml.Unmarshal([]byte(text), new(any)), nil)
		var written, asked []string
		for _, header := range regexp.MustCompile(`(?m)^\[host(?:\.'http://(\w+)')?\]$`).FindAllStringSubmatch(text, -1) {
			written = append(written, header[1])
		}
		for _, endpoint := range Endpoints(settings, c.registry) {
			asked = append(asked, endpoint.URL.Host)
		}
		hosttest.WantEqual(t, strings.Join(written, " "), c.want)
		hosttest.WantEqual(t, strings.Join(asked[:len(asked)-1], " "), c.want)
	}
}

// What containerd prints, with some settings changed, must mean the same to it after it has been through the inventory.
func TestPastedConfigurationKeepsItsMeaning(t *testing.T) {
	program, err := exec.LookPath("containerd")
	if err != nil {
		t.Skip("containerd is not installed")
	}
	run := func(config string, command string) string {
		file := filepath.Join(t.TempDir(), "config.toml")
		hosttest.WantEqual(t, os.WriteFile(file, []byte(config), 0o600), nil)
		output, err := exec.CommandContext(t.Context(), program, "--config", file, "config", command).Output()
		hosttest.WantEqual(t, err, nil)
		return string(output)
	}
	parsed := func(text string) (document table) {
		hosttest.WantEqual(t, toml.Unmarshal([]byte(text), &document), nil)
		return document
	}
	meaning := func(config string) table {
		document, _ := criconfig.ToVersion2(parsed(run(config, "dump")))
		delete(document, "imports") // containerd 1.7 lists the file itself
		return document
	}
	edited := strings.NewReplacer(
		"SystemdCgroup = false", "SystemdCgroup = true", "registry.k8s.io/pause", "a.test/pause", "overlayfs'\n", "native'\n",
		"/opt/cni/bin", "/cni", "enable_selinux = false", "enable_selinux = true", "gid = 0", "gid = 7",
		"max_concurrent_downloads = 3", "max_concurrent_downloads = 9", "podsandbox", "shim",
		"no_prometheus = false", "no_prometheus = true", "config_path = ''", "config_path = '/hosts'",
		`config_path = ""`, `config_path = "/hosts"`, " interval = '10s'", " interval = '20s'",
	).Replace(run("", "default"))

	for _, pasted := range []string{run("", "default"), run("version = 2", "dump"), edited} {
		text, err := json.Marshal(parsed(pasted))
		hosttest.WantEqual(t, err, nil)
		files, err := render(loadInventory(t, fmt.Sprintf("services: {cri: {containerdConfig: %s}}", text)).Services.CRI)
		hosttest.WantEqual(t, err, nil)
		hosttest.WantText(t, files.config.Content, "\nversion = 2\n", "SystemdCgroup = true")
		if got, want := meaning(files.config.Content), meaning(edited); pasted == edited && !reflect.DeepEqual(got, want) {
			t.Errorf("got\n%s\nwant\n%s", overlay.Text(got), overlay.Text(want))
		}
	}
}
