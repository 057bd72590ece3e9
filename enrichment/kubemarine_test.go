package enrichment

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestKubeMarinesExamples(t *testing.T) {
	paths, _ := filepath.Glob(filepath.Join(cmp.Or(os.Getenv("SHARED"), "../../shared"), "data/kubemarine/*.yaml"))
	if len(paths) == 0 {
		t.Skip("there is no data/kubemarine in the folder that SHARED names")
	}
	typedSecret := regexp.MustCompile(`(?m)^\s*(?:password|auth): "?([\w=]+)`)
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		secrets := []string{"hunter2", "PRIVATE KEY"}
		for _, match := range typedSecret.FindAllStringSubmatch(string(text), -1) {
			secrets = append(secrets, match[1])
		}
		for _, env := range []map[string]string{{}, {"PASS": "hunter2"}} {
			loaded, err := Load(path, Options{Env: env})
			if err != nil {
				t.Fatal(err)
			}
			asYAML, _ := loaded.YAML()
			asJSON, _ := loaded.JSON()
			explained, _ := loaded.Explain("")
			printed := fmt.Sprint(string(asYAML), string(asJSON), explained, loaded.Warnings)
			for _, hidden := range secrets {
				if strings.Contains(printed, hidden) {
					t.Errorf("%s: %s is printed", path, hidden)
				}
			}
			checkReloads(t, loaded)
		}
	}
}

func TestOnlyASparePasswordMayBeUnset(t *testing.T) {
	loaded := expect(t, base+"node_defaults: {keyfile: key, password: 'x{{ env.UNSET }}'}")
	if got := fmt.Sprint(loaded.Warnings); loaded.Cluster.Nodes[0].Password != "" || len(loaded.Warnings) != 1 ||
		!strings.Contains(got, ":6:41: node_defaults.password") {
		t.Errorf("want no password and one warning at its line, got %s", got)
	}
	for _, keys := range []string{"password: '{{ env.UNSET }}'", "keyfile: key, sudo_password: '{{ env.UNSET }}'", "keyfile: key, password: '{{ UNSET }}'"} {
		if _, err := parse(base + "node_defaults: {" + keys + "}"); !strings.Contains(fmt.Sprint(err), "UNSET is not set") {
			t.Errorf("%s: got %v", keys, err)
		}
	}
}

func TestKubeMarinesRarerForms(t *testing.T) {
	loaded := expect(t, base+`plugins:
  envoy-gateway: {install: true, version: ''}
  own: {install: true, installation: {procedures: [{expect: {pods: {list: [a], timeout: 9}}}]}}
services:
  etc_hosts: {10.0.1.1: a, 10.0.1.2: 'b {{ "c" }}'}
  etc_hosts_generated: {10.0.1.3: [d]}
`, "plugins.envoy-gateway.version", `"v1.7.0"`, "services.etc_hosts.10.0.1.1", `"a"`,
		"services.etc_hosts.10.0.1.2", `"b" "c"`, "services.etc_hosts.10.0.1.3", "unset")
	if got := fmt.Sprint(loaded.Warnings); !strings.Contains(got, "etc_hosts_generated") || !strings.Contains(got, "pods.timeout") {
		t.Errorf("want a warning of each key without an effect: %s", got)
	}
}
