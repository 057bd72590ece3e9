package enrichment

import (
	"regexp"
	"strings"
	"testing"

	"installer/internal/diag"
)

func rescued(text string, rebuild bool) (*Loaded, error) {
	return Parse("/site/cluster.yaml", []byte(text), Options{Env: map[string]string{}, Rescue: true, Rebuild: rebuild})
}

func TestBackupAndRestoreGoOnWithoutAFailedTemplate(t *testing.T) {
	const bad = `'{{ 1 // 0 }}'`
	for _, test := range []struct{ text, path, want string }{
		{"values: {a: " + bad + "}", "values.a", "unset"},
		{`values: {a: '{{ "x" * 10000000000 }}', b: '{{ range(99999999) }}', c: '{{ cluster_name }}'}`, "values", `"k8s.example.com"`},
		{"values: {a: " + bad + ", b: '{{ values.a | default(1) }}', c: '{{ values.get(\"a\") }}', d: x}", "values", `"x"`},
		{"values: {list: [" + bad + ", a, b], b: '{{ values.list[1] }}'}", "values.b", `"a"`},
		{"node_defaults: {labels: {a: " + bad + ", b: c}}", "nodes[2].labels", `"c" "worker"`},
		{"hooks: {pre_kubeadm: [" + bad + ", 'true']}", "hooks.pre_kubeadm", "unset"},
		{"files: [{path: /a, content: " + bad + "}, {path: /b, content: b}]", "files[0].path", `"/b"`},
		{"files: [{path: /a, content: a, permissions: " + bad + "}, {path: /b, content: b}]", "files[0].path", `"/b"`},
		{"services: {packages: {remove: {include: ['a*'], exclude: [" + bad + "]}}}",
			"services.packages.remove.include", "unset"},
		{"services: {thirdparties: {/a: {source: 'http://h/a', sha256: " + bad + "}}}",
			"services.thirdparties./a", "unset"},
		{"services: {kubeadm_patches: {etcd: [{groups: [control-plane], patch: {a: " + bad + "}}]}}",
			"services.kubeadm_patches.etcd[0]", "unset"},
		{"vrrp_ips: [{ip: 10.0.0.9, router_id: " + bad + "}]", "vrrp_ips[0].ip", `"10.0.0.9"`},
		{"node_defaults: {keyfile: /k, password: " + bad + "}", "nodes[0].password", "unset"},
		{"node_defaults: {connection_timeout: " + bad + ", boot: {timeout: " + bad + "}}", "nodes[0].name", `"lb"`},
		{"services: {sysctl: {vm.swappiness: " + bad + "}}", "services.sysctl.vm.swappiness", "unset"},
		{"services: {kubeadm_kubelet: {maxPods: '{{ [1] | random }}'}}", "cluster_name", `"k8s.example.com"`},
		{"rbac: {accounts: [{name: a, role: " + bad + "}, {name: b, role: view}]}", "rbac.accounts[0].name", `"b"`},
		{"plugins: {a: {install: true, installation: {procedures: [{helm: {chart_path: " + bad + "}}]}}}", "cluster_name", `"k8s.example.com"`},
	} {
		if _, err := parse(base + test.text); err == nil {
			t.Errorf("%s loads for any command", test.text)
		}
		for _, rebuild := range []bool{false, true} {
			loaded, err := rescued(base+test.text, rebuild)
			if err != nil {
				t.Errorf("%s: %v", test.text, err)
			} else if got := valuesAt(loaded, test.path); got != test.want {
				t.Errorf("%s: %s is %s, want %s", test.text, test.path, got, test.want)
			} else if said := diag.List(loaded.Warnings).Error(); !strings.Contains(said, "the template fails") ||
				!strings.Contains(said, "goes on without it") {
				t.Errorf("%s: the warnings are %s", test.text, said)
			}
		}
	}
}

func TestNoDefaultStandsInForWhatARescueNeeds(t *testing.T) {
	for text, backs := range map[string]bool{
		"node_defaults: {username: '{{ 1 // 0 }}'}":                                false,
		"values: {a: '{{ 1 // 0 }}'}\nnode_defaults: {username: '{{ values.a }}'}": false,
		"values: {a: '{{ 1 // 0 }}'}\nunheard: of":                                 false,
		"values: {a: '{{ env.UNSET }}'}":                                           false,
		"vrrp_ips: ['10.0.0.{{ 1 // 0 }}']":                                        true,
	} {
		if _, err := rescued(base+text, false); (err == nil) != backs {
			t.Errorf("backup with %s: %v", text, err)
		}
		if _, err := rescued(base+text, true); err == nil {
			t.Errorf("restore accepts %s", text)
		}
	}
}

func TestARescueAsksForThePlainValueThatItNeeds(t *testing.T) {
	for text, path := range map[string]string{
		"node_defaults: {password: '{{ 1 // 0 }}'}":                                "node_defaults.password",
		"values: {a: '{{ 1 // 0 }}'}\nnode_defaults: {username: '{{ values.a }}'}": "node_defaults.username",
		"vrrp_ips: ['10.0.0.{{ 1 // 0 }}']":                                        "vrrp_ips[0]",
	} {
		_, err := rescued(base+text, true)
		advice := regexp.MustCompile(regexp.QuoteMeta(path) + ": .*write the plain value here")
		if err == nil || len(advice.FindAllString(err.Error(), -1)) != 1 {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestARescueOnlyWarnsOfATimeoutOfNothing(t *testing.T) {
	if loaded, err := rescued(base+"hooks: {timeout: 0s}", true); err != nil || len(loaded.Warnings) == 0 {
		t.Errorf("it gives no warning, or the error %v", err)
	}
}
