package quoting_test

import (
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"
	"testing"
	"unicode"

	"k8s.io/apimachinery/pkg/util/yaml"

	"installer/internal/inventory"
	"installer/internal/kubeadmconfig"
	"installer/internal/overlay"
)

// documents reads a file as kubeadm does: cut at its separators, then parsed.
func documents(t *testing.T, file string) (all []any) {
	for decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(file)); ; {
		var document any
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return all
		} else if err != nil {
			t.Fatalf("%v in\n%s", err, file)
		}
		all = append(all, document)
	}
}

// replaced returns a document with a text in the place of the mark, in keys and values.
func replaced(document any, mark, text string) any {
	switch value := document.(type) {
	case string:
		return strings.ReplaceAll(value, mark, text)
	case []any:
		items := []any{}
		for _, item := range value {
			items = append(items, replaced(item, mark, text))
		}
		return items
	case map[string]any:
		fields := map[string]any{}
		for key, field := range value {
			fields[strings.ReplaceAll(key, mark, text)] = replaced(field, mark, text)
		}
		return fields
	}
	return document
}

func TestKubeadmReadsWhatWasTyped(t *testing.T) {
	files := func(t *testing.T, inv *inventory.Cluster) any {
		node := inv.Nodes[0]
		all := documents(t, kubeadmconfig.Init(inv, kubeadmconfig.FromInventory(inv), node))
		all = append(all, documents(t, overlay.Text(kubeadmconfig.KubeletPatch(inv, node, false)))...)
		for _, patch := range kubeadmconfig.FromInventory(inv).Patches(inv, node) {
			all = append(all, documents(t, patch.Content)...)
		}
		return all
	}
	for name, setting := range map[string]string{
		"flags as a map":  `services: {kubeadm: {kubernetesVersion: v1.30.3, apiServer: {extraArgs: {external-hostname: "§"}}}}`,
		"flags as a list": `services: {kubeadm: {kubernetesVersion: v1.34.3, etcd: {local: {extraArgs: {name: "§"}, extraEnvs: [{name: A, value: "§"}]}}}}`,
		"a static Pod":    `services: {kubeadm_patches: {scheduler: [{patch: {master: "§"}}]}}`,
		"free fields":     `services: {kubeadm_kubelet: {tracing: {endpoint: "§"}}, kubeadm_patches: {kubelet: [{patch: {tracing: {endpoint: "§"}}}]}}`,
		"free keys":       `services: {kubeadm_kube-proxy: {logging: {"k§": a}}}`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			plain := files(t, load(t, setting, "MARK"))
			if !strings.Contains(fmt.Sprint(plain), "MARK") {
				t.Fatalf("the value is not in %v", plain)
			}
			accepted(t, setting, 30, func(inv *inventory.Cluster, text string) {
				if got, want := files(t, inv), replaced(plain, "MARK", text); !reflect.DeepEqual(got, want) {
					t.Errorf("%q gives\n%q, want\n%q", text, got, want)
				}
			})
		})
	}
}

// outline returns how deep in blocks each line of a Corefile starts. A line inside quotes, or after too many closing braces, is -1.
func outline(corefile string) (depths []int) {
	depth, quoted := 0, false
	for line := range strings.Lines(corefile) {
		if quoted {
			depth = -1
		}
		depths = append(depths, depth)
		word, escaped, comment := "", false, false
		for _, c := range line {
			switch {
			case quoted && (escaped || c != '"'):
				word, escaped = word+string(c), !escaped && c == '\\'
			case quoted || unicode.IsSpace(c):
				if depth >= 0 {
					depth += map[string]int{"{": 1, "}": -1}[word]
				}
				word, quoted = "", false
			case comment || c == '#':
				comment = true
			case c == '"' && word == "":
				quoted = true
			default:
				word += string(c)
			}
		}
	}
	return append(depths, depth)
}

func TestTheCorefileKeepsItsBlocks(t *testing.T) {
	for name, plugin := range map[string]string{
		"an argument": `log: "§"`,
		"a list":      `log: [a, "§"]`,
		"a name":      `"x§": true`,
		"a zone":      `template: {own: {class: IN, type: A, zone: "§", data: {rcode: NXDOMAIN}}}`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			setting := `services: {coredns: {configmap: {Corefile: {"own:53": {` + plugin + `, errors: true}}}}}`
			want := outline(load(t, setting, "a").Services.CoreDNS.Corefile)
			accepted(t, setting, 60, func(inv *inventory.Cluster, text string) {
				if corefile := inv.Services.CoreDNS.Corefile; !reflect.DeepEqual(outline(corefile), want) {
					t.Errorf("%q gives\n%s", text, corefile)
				}
			})
		})
	}
}
