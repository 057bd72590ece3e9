package enrichment

import (
	"strings"
	"testing"
)

func TestFiles(t *testing.T) {
	loaded := expect(t, base+"files: [{path: /a, content: 010}, {path: /b, source: x/b, permissions: 0o750}, {path: /c, content: '', permissions: 600}]",
		"files[0]", `"/a" "010" "root:root" "0644"`, "files[1].source", `"/site/x/b"`)
	if files := loaded.Cluster.Files; files[1].Permissions != 0o750 || files[2].Permissions != 0o600 {
		t.Errorf("got %+v", files)
	}
}

func TestPrivateFilesAreNotPrinted(t *testing.T) {
	loaded := load(t,
		base+"values: {part: sesame}\nfiles: [{path: /a, content: 'open {{ values.part }}', permissions: 0640}, {path: /b, content: q1, permissions: 0600}]")
	printed, _ := loaded.YAML()
	if strings.Contains(string(printed), "sesame") || strings.Contains(string(printed), "q1") {
		t.Errorf("printed:\n%s", printed)
	}
	for _, value := range loaded.Cluster.Secrets {
		if value == "q1" {
			t.Error("so short a text must not be masked wherever it occurs")
		}
	}
}

func TestSlipsInExtras(t *testing.T) {
	external := func(fields string) string { return "services: {kubeadm: {etcd: {external: {" + fields + "}}}}" }
	for text, want := range map[string]string{
		"files: [{path: /a}]":                                                        "needs either content or source",
		"files: [{path: /a, content: x, source: y}]":                                 "does not go with content",
		"files: [{path: /a/../b, content: x}]":                                       "without . and ..",
		"files: [{path: /a, content: x, nodes: [cp1]}]":                              `no node is named "cp1"`,
		`files: [{path: /a, content: "#!/bin/sh\r\n"}]`:                              "CRLF",
		"files: [{path: /etc/hosts, content: x}]":                                    "use services.etc_hosts",
		"files: [{path: /etc/kubernetes/audit-policy.yaml, content: x}]":             "from services.audit.cluster_policy",
		"files: [{path: /etc/kubernetes/pki/installer-encryption.yaml, content: x}]": "choose another path",
		"files: [{path: /usr/bin/kubeadm, content: x}]":                              "from services.thirdparties",
		"files: [{path: /a, content: x}, {path: /a, content: y, nodes: [w]}]":        "w already gets this path from line 6",
		"files: [{path: /a, content: x}, {path: /a/b, content: y}]":                  "cannot be a folder",
		"files: [{path: /a, content: '-----BEGIN PRIVATE KEY-----'}]":                "set permissions to 0600",
		`hooks: {pre_kubeadm: ["a\r\nb"]}`:                                           "CRLF",
		"hooks: {timeout: 0s}":                                                       "more time than none",
		"hooks: {post_kubeadm: [echo a: b]}":                                         "hooks.post_kubeadm[0]",
		external("endpoints: ['e:2379']"):                                            "a URL with a port",
		external("endpoints: ['http://e:2379'], caFile: /c"):                         "must start with https://",
		external("endpoints: ['https://e:2379'], caFile: /c, certFile: /d"):          "go together",
		external("endpoints: ['https://e:2379']}, local: {dataDir: /d"):              "does not go with external",
		"services: {kubeadm: {kubernetesVersion: v1.32.3}, kubeadm_kube-proxy: {mode: nftables, featureGates: {NFTablesProxyMode: false}}}": "with this gate off",
	} {
		if found := problems(base + text); len(found) != 1 || !strings.Contains(found.Error(), want) {
			t.Errorf("%s\nwant %q, got %v", text, want, found)
		}
	}
}
