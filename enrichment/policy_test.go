package enrichment

import (
	"reflect"
	"strings"
	"testing"

	"installer/internal/host/hosttest"
	"installer/internal/inventory"
	"installer/internal/overlay"
	"installer/internal/policy"
)

const policyHead = "cluster_name: k8s.example.com\nnodes: [{internal_address: 10.0.0.1, roles: [control-plane, worker]}]\n"

func withPolicy(t *testing.T, keys string) *inventory.Cluster {
	t.Helper()
	loaded, err := Parse("cluster.yaml", []byte(policyHead+keys), Options{})
	if err != nil {
		t.Fatal(err)
	}
	return loaded.Cluster
}

func TestAuditMountsSurviveTheUsersVolumes(t *testing.T) {
	const own = "{name: own, hostPath: /srv, mountPath: /srv}"
	for server, want := range map[string]string{
		"{}":                            "audit audit-log",
		"{extraVolumes: [" + own + "]}": "own audit audit-log",
		"{extraVolumes: ['<<': merge, " + own + "]}": "audit audit-log own",
		"{extraVolumes: [{name: audit, hostPath: /srv, mountPath: " +
			"/srv}]}": "audit installer-audit audit-log",
		"{extraArgs: {audit-log-path: '-'}}":                                                                                        "audit",
		"{extraArgs: {audit-policy-file: /srv/p.yaml}, extraVolumes: [" + own + "]}":                                                "own audit-log",
		"{extraVolumes: [{name: p, hostPath: /p, mountPath: '{{ services.kubeadm.apiServer.extraArgs[\"audit-policy-file\"] }}'}]}": "p audit-log",
	} {
		var names []string
		for _, volume := range policy.Volumes(withPolicy(t, "services: {kubeadm: {apiServer: "+server+"}}").Services.Kubeadm) {
			names = append(names, volume.(overlay.Document)["name"].(string))
		}
		hosttest.WantEqual(t, strings.Join(names, " "), want)
	}
}

func TestPolicyFiles(t *testing.T) {
	files := func(keys string) []policy.File {
		inv := withPolicy(t, keys)
		return policy.Files(inv, inv.Services.Kubeadm)
	}
	plain := files("rbac: {pss: {pod-security: disabled}}")
	if len(plain) != 1 || plain[0].Path != policy.AuditPath || plain[0].Fallback || strings.Contains(plain[0].Content, "level: Request") {
		t.Errorf("by default: %+v", plain)
	}
	own := files("services: {kubeadm: {apiServer: {extraArgs: {audit-policy-file: /in/p.yaml}, extraVolumes: [{name: a, hostPath: /out, mountPath: /in}]}}}")
	if own[0].Path != "/out/p.yaml" || !own[0].Fallback {
		t.Errorf("with the user's flag: %+v", own)
	}
	merged, _ := overlay.Parse(files("services: {audit: {cluster_policy: {rules: ['<<': merge, {level: Request, users: [me]}]}}}")[0].Content)
	defaults, _ := overlay.Parse(policy.DefaultAudit)
	got, ours := merged["rules"].([]any), defaults["rules"].([]any)
	if last := len(ours) - 1; len(got) != last+2 || !reflect.DeepEqual(got[last+1], ours[last]) || got[last].(overlay.Document)["level"] != "Request" {
		t.Errorf("the rule for every change must come after the user's: %v", got)
	}
	admission := files("rbac: {pss: {defaults: {warn: restricted}, exemptions: {namespaces: [kube-system, a, '<<': merge]}}}")[1]
	hosttest.WantText(t, admission.Content, "enforce: baseline", "warn: restricted", "enforce-version: latest",
		"namespaces:\n      - a\n      - kube-system\n    kind")
}

func TestCorefile(t *testing.T) {
	hosttest.WantEqual(t, withPolicy(t, "").Services.CoreDNS.Corefile, "")
	hosttest.WantText(t, withPolicy(t, `
services:
  coredns:
    configmap:
      Corefile:
        '.:53':
          loop: false
          health: True
          forward: [., 10.0.0.53]
          rewrite stop:
            default: {data: {name: [regex, '(.*)\.a {1}.b'], answer: [name, '(.*)\.b {1}.a']}}
          template:
            reject-aaaa: {enabled: '{{ 1 > 2 }}'}
            last: {class: IN, type: TXT, zone: [x, y], data: {rcode: NXDOMAIN}}
        consul:53: {cache: 5}
`).Services.CoreDNS.Corefile,
		"!loop", "!AAAA", "!lameduck", "    health\n", "    forward . 10.0.0.53\n", "consul:53 {\n    cache 5\n}\n", "prometheus :9153\n",
		"rewrite stop {\n        name regex (.*)\\.a {1}.b\n        answer name",
		"kubernetes cluster.local in-addr.arpa ip6.arpa {\n        pods insecure\n", "hosts /etc/coredns/Hosts {\n        fallthrough\n",
		`answer "{{ .Name }} 3600 IN A 10.0.0.1"`+"\n    }\n    template IN TXT x {\n        rcode NXDOMAIN\n    }\n    template IN TXT y {",
	)
	hosttest.WantText(t, withPolicy(t, "services: {coredns: {}, kubeadm: {networking: {dnsDomain: in.k8s.example.com}}}").Services.CoreDNS.Corefile,
		"!template IN A ", "template IN AAAA {", "kubernetes in.k8s.example.com ")
}

func TestPolicyRefusals(t *testing.T) {
	block := func(plugins string) string {
		return "services: {coredns: {configmap: {Corefile: {'.:53': " + plugins + "}}}}"
	}
	for keys, want := range map[string]string{
		"services: {audit: {cluster_policy: {rules: []}}}":                                                          "at least one item",
		"services: {audit: {cluster_policy: {rules: [{level: None, nonResourceURLs: [/a], namespaces: [b]}]}}}":     "make it two rules",
		"services: {audit: {cluster_policy: {rules: [{level: None, resources: [{resourceNames: [a]}]}]}}}":          "needs resources",
		"services: {encryption_at_rest: true, kubeadm: {apiServer: {extraArgs: {encryption-provider-config: /a}}}}": "a file of your own",
		"rbac: {accounts: [{name: a, role: view}, {name: a, role: edit, namespace: b}]}":                            "duplicate account name a",
		"rbac: {accounts: [{name: a, role: view, configs: [{apiVersion: v1, kind: Secret}]}]}":                      "in that order",
		"rbac: {accounts: [7]}":                                                 "rbac.accounts[0]",
		"rbac: {pss: {defaults: {enforce-version: 1.31}}}":                      "such as v1.31",
		"services: {coredns: {deployment: {spec: {replica: 3}}}}":               `unknown field "replica"`,
		"services: {coredns: {}, kubeadm_flags: {skipPhases: [addon/coredns]}}": "would have no effect",
		block("{log: {class: error}}"):                                          "named section",
		block("{log: {a: {class: error}}}"):                                     "go under data",
		block(`{log: "a\n}"}`):                                                  "on one line",
	} {
		_, err := Parse("cluster.yaml", []byte(policyHead+keys), Options{})
		hosttest.WantError(t, err, ":3:", want)
	}
}

func TestAccountsGetTheirDefaults(t *testing.T) {
	inv := withPolicy(t,
		"values: {team: ops}\nrbac: {account_defaults: {namespace: '{{ values.team }}'}, accounts: [{name: a, role: view}, {name: b, role: edit, namespace: c}]}")
	objects := policy.AccessObjects(inv)
	hosttest.WantEqual(t, len(objects), 6)
	hosttest.WantText(t, overlay.Text(objects[:3]), "name: a-token\n    namespace: ops", "name: view", "kind: ServiceAccount\n    name: a\n    namespace: ops")
	hosttest.WantText(t, overlay.Text(objects[3:]), "namespace: c", "!ops")
	hosttest.WantText(t, overlay.Text(policy.AccessObjects(withPolicy(t, "rbac: {authenticated-issuer-discovery: false}"))), "system:unauthenticated")
}
