package kubeconfig

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
)

const (
	server    = "https://[::1]:6443"
	adminConf = `kind: Config
apiVersion: v1
current-context: admin
contexts: [{name: admin, context: {cluster: kubernetes, user: admin}}]
clusters: [{name: kubernetes, cluster: {server: "https://api:6443", certificate-authority-data: Y2E=}}]
users: [{name: admin, user: {client-certificate-data: Y2VydA==, client-key-data: a2V5, exec: {command: nope}}}]
`
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// merge also asserts that Holds is false before and true after.
func merge(t *testing.T, path string) string {
	t.Helper()
	for _, want := range []bool{false, true} {
		if holds, err := Holds(path, "prod", []byte(adminConf), server, "kubernetes"); err != nil || holds != want {
			t.Fatalf("Holds = %v, %v; want %v", holds, err, want)
		}
		check(t, Merge(path, "prod", []byte(adminConf), server, "kubernetes"))
	}
	info, err := os.Stat(path)
	if check(t, err); info.Mode().Perm() != 0o600 {
		t.Errorf("mode is %o", info.Mode().Perm())
	}
	content, err := os.ReadFile(path)
	check(t, err)
	return string(content)
}

func TestNewFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "config")
	config, err := clientcmd.Load([]byte(merge(t, path)))
	check(t, err)
	check(t, clientcmd.Validate(*config))
	cluster, user := config.Clusters["prod"], config.AuthInfos["prod"]
	if config.CurrentContext != "prod" || cluster.Server != server || cluster.TLSServerName != "kubernetes" ||
		string(cluster.CertificateAuthorityData) != "ca" || string(user.ClientKeyData) != "key" || user.Exec != nil {
		t.Errorf("got %+v, %+v", cluster, user)
	}
	check(t, os.Chmod(path, 0o644))
	merge(t, path)
}

func TestKeepsWhatIsTheUsers(t *testing.T) {
	path := filepath.Join(t.TempDir(), "config")
	check(t, os.WriteFile(path, []byte("\ufeff"+strings.ReplaceAll(`---
current-context: other
future-field: 3
users: null
clusters:
- {name: other, cluster: {server: "https://other", certificate-authority: relative/ca.crt}}
- {name: prod, cluster: {server: "https://stale", insecure-skip-tls-verify: true, proxy-url: "socks5://localhost:1080"}}
contexts: [{name: prod, context: {cluster: prod, user: old, namespace: shop}}]
`, "\n", "\r\n")), 0o600))
	content := merge(t, path)
	for _, want := range []string{"current-context: other", "future-field: 3", " relative/ca.crt", "socks5://localhost:1080", "namespace: shop"} {
		if !strings.Contains(content, want) {
			t.Errorf("lost %q:\n%s", want, content)
		}
	}
	if strings.Contains(content, "stale") || strings.Contains(content, "insecure") {
		t.Errorf("the old entry survives:\n%s", content)
	}
}

func TestWritesThroughSymlinks(t *testing.T) {
	dir := t.TempDir()
	check(t, os.Symlink("second", filepath.Join(dir, "first")))
	check(t, os.Symlink(filepath.Join(dir, "dotfiles", "config"), filepath.Join(dir, "second")))
	merge(t, filepath.Join(dir, "first"))
	if entries, err := os.ReadDir(filepath.Join(dir, "dotfiles")); err != nil || len(entries) != 1 || entries[0].Name() != "config" {
		t.Errorf("the target's directory holds %v, %v", entries, err)
	}
}

func TestLeavesOtherFilesAlone(t *testing.T) {
	path := filepath.Join(t.TempDir(), "config")
	for _, content := range []string{
		"nodes: []\n", "kind: Pod\napiVersion: v1\n", "just text", "clusters: [", "clusters: 3\n",
		adminConf + adminConf, adminConf + "---\n" + adminConf,
	} {
		check(t, os.WriteFile(path, []byte(content), 0o600))
		err := Merge(path, "prod", []byte(adminConf), server, "")
		if after, _ := os.ReadFile(path); err == nil || !strings.Contains(err.Error(), path) || string(after) != content {
			t.Errorf("%q: error %v, and the file is now %q", content, err, after)
		}
	}
	if err := Merge(filepath.Dir(path), "prod", []byte(adminConf), server, ""); err == nil {
		t.Error("a directory was accepted")
	}
	if _, err := Extract([]byte(strings.Replace(adminConf, "client-key-data: a2V5", "client-key: /some/key", 1))); err == nil {
		t.Error("credentials that are not embedded were accepted")
	}
}
