package schema

import (
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"installer/internal/catalog"
	"installer/internal/doc"
)

// A misspelt or outdated name in rules/kubelet.yaml would narrow nothing.
func TestEveryWrittenFieldIsUpstreams(t *testing.T) {
	for program, section := range map[string]string{"kubelet": "kubeadm_kubelet", "kube-proxy": "kubeadm_kube-proxy"} {
		var visit func(at string, rule Rule)
		visit = func(at string, rule Rule) {
			for _, key := range rule.node.Get("properties").Keys() {
				path := doc.JoinPath(at, key)
				if _, known := catalog.Fields(program)[path]; !known && path != "apiVersion" && path != "kind" {
					t.Errorf("%s has no field %s", program, path)
				}
				visit(path, rule.Key(key))
			}
		}
		visit("", Root().Key("services").Key(section))
	}
}

func TestEditorsKnowUpstreamsFields(t *testing.T) {
	text, err := JSON()
	if err != nil {
		t.Fatal(err)
	}
	published := jsonschema.MustCompileString("embedded:///published.json", string(text))
	check := func(text string, valid bool) {
		root, _ := doc.Parse([]byte("cluster_name: a\nnodes: [{internal_address: 10.0.0.1, roles: [control-plane]}]\n" + text))
		if err := published.Validate(root.Value()); (err == nil) != valid {
			t.Errorf("%s\nwant valid=%v, got %v", text, valid, err)
		}
	}
	for fields, valid := range map[string]bool{
		`{cgroupDriver: "", maxPods: null, address: "", syncFrequency: 0s, memorySwap: {}, logging: {flushFrequency: 0}}`: true,
		`{logging: {flushFrequency: 5s}, kubeReserved: {cpu: 1}, hairpinMode: '{{ values.mode }}'}`:                       true,
		`{authentication: {webhook: {cacheTTL: "30"}}}`:                                                                   false,
		`{authorization: {mode: webhook}}`:                                                                                false,
		`{evictionHard: {memory.available: lots}}`:                                                                        false,
	} {
		for _, place := range []string{
			"services: {kubeadm_kubelet: %}", "services: {kubeadm_patches: {kubelet: [{patch: %}]}}", "pools: {a: {services: {kubeadm_kubelet: %}}}",
		} {
			check(strings.Replace(place, "%", fields, 1), valid)
		}
	}
	check(`services: {kubeadm: {controlPlaneEndpoint: "", proxy: {}}, kubeadm_kube-proxy: {mode: "", conntrack: {min: null}}}`, true)
	check(`services: {kubeadm_kube-proxy: {ipvs: {strictARP: maybe}}}`, false)
}
