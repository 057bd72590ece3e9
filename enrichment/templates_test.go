package enrichment

import (
	"strconv"
	"testing"
)

// These are the forms of expression that KubeMarine's users know from its manual and its defaults.
func TestJinjaIdioms(t *testing.T) {
	const alone = "cluster_name: k\nnodes: [{internal_address: '2001:db8::1', roles: [control-plane, worker]}]\n"
	for _, test := range [][3]string{
		{base, `{% if nodes | select("has_role", "balancer") | first %}a{% else %}b{% endif %}`, "a"},
		{alone, `{% if nodes | select("has_role", "balancer") | first %}a{% else %}b{% endif %}`, "b"},
		{base, `{{ (nodes | select("has_roles", ["control-plane", "worker"]) | list | length) < 4 }}`, "True"},
		{alone, `{% if not nodes[0]["internal_address"]|isipv4 %}six{% endif %} {{ nodes[0].internal_address | isipv6 }}`, "six True"},
		{alone, `{% if not services.kubeadm.networking.podSubnet|isipv4 %}{{ services.kubeadm.networking.podSubnet }}{% endif %}`, "fd02::/48"},
		{base, `{% if values.no | default("x") == "x" and not control_plain["internal"]|isipv6 %}y{% endif %}`, "y"},
		{base, `{% set n = nodes | length %}{{ (1 + ([n - 1, 1] | min) + n / 50) | round(0, "floor") | int }}`, "2"},
		{base, `{{ (((nodes|length)/50) + 2) | round(1) }}`, "2.1"},
		{base, `{{ (env.N ~ ":" ~ env.N ) | b64encode }} {{ "NTA=" | b64decode }} {{ "a b@/" | url_quote }}`, "NTA6NTA= 50 a+b%40%2F"},
		{base, `{% set parts = values.path.split("/") %}{{"/" + parts[1] + "/"}}`, "/var/"},
		{base, `{{ "{{ .Name }}" }} IN A {{ control_plain["internal"] }}`, "{{ .Name }} IN A 10.0.0.1"},
		{base, `{{ env["UNSET"] | default("nothing") }} {{ values.empty.inner | default("nothing") }}`, "nothing nothing"},
		{base, `{{ values.chain[0].v }}`, "c-b-a"},
		{base, `{{ "v1.31.4" | minorversion }} {{ "v1.31.4" | majorversion }} {{ ("v1.31.4" | versionkey)[1] >= 29 }}`, "v1.31 v1 True"},
		{base, `{{ "v1.31.4" | versionkey >= "v1.31" | versionkey }} {{ "v1.9.0" | versionkey < "v1.10.0" | versionkey }}`, "True True"},
		{base, "é\n" + `{{ ("v1.28.5" | versionkey)[0:2] >= (1, 29) }} {{ "v1.28.5" | versionkey < (1,29) and "v1.28.5" | versionkey > (1, 28, 4) }} > (1, 2)`,
			"é\nFalse True > (1, 2)"},
		{base, `{{ "true" | is_true }} {{ services.kubeadm_kubelet.protectKernelDefaults | is_false }}`, "True False"},
		{base, `{{ nodes | map(attribute="name") | join(",") }} {{ nodes | selectattr("name", "equalto", "w") | map(attribute="internal_address") | first }}`,
			"lb,cp,w 10.0.0.3"},
		{base, `{{ nodes[2].roles | tojson }} {{ nodes[2].roles | toyaml | trim }}`, `["worker"] - worker`},
		{base, `{{ services.loadbalancer.target_ports.http }} {{ globals.timeout_download }}`, "20080 60"},
	} {
		loaded, err := parse(test[0] + "values:\n  path: /var/log\n  empty:\n" +
			"  chain: [{v: '{{ values.chain[1].v }}-a'}, {v: '{{ values.chain[2].v }}-b'}, {v: c}]\n  result: " + strconv.Quote("="+test[1]))
		if err != nil {
			t.Errorf("%s: %v", test[1], err)
		} else if got := loaded.root.Get("values", "result").Text; got != "="+test[2] {
			t.Errorf("%s gave %q, want %q", test[1], got[1:], test[2])
		}
	}
}
