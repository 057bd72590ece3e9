package support

import (
	"archive/tar"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"installer/internal/cluster"
	"installer/internal/diag"
	"installer/internal/host"
	"installer/internal/host/hosttest"
	"installer/internal/inventory"
	"installer/internal/secret"
	"installer/internal/secretfile/gittest"
)

func TestMask(t *testing.T) {
	for _, text := range []string{
		"password: HIDDEN and HIDDEN", "  - DB_PASSWORD=HIDDEN", `msg="login" token="HIDDEN HIDDEN"`, "etcd --api-key HIDDEN --v=2",
		"GET /x?access_token=HIDDEN", "Authorization: Bearer HIDDEN-HIDDEN", "pull https://me:HIDDEN@r.example/v2", "auth_pass HIDDEN",
		"jwt eyJHIDDEN.eyJHIDDEN.HIDDEN", "key: LS0tLS1CRUdJTiHIDDEN", `{"clientSecret": "HIDDEN"}`,
	} {
		hosttest.WantText(t, secret.MaskSuspects(text), "!HIDDEN", secret.Mask)
		quoted, _ := json.Marshal(map[string]string{"message": text})
		if masked := secret.MaskSuspects(string(quoted)); !json.Valid([]byte(masked)) || strings.Count(masked, "HIDDEN") == strings.Count(text, "HIDDEN") {
			t.Errorf("as JSON: %s", masked)
		}
	}
	const harmless = `Failed to pull image "r.example/a@sha256:0123": secret "x" not found; revoke join tokens`
	hosttest.WantEqual(t, secret.MaskSuspects(harmless), harmless)
}

func TestReportWithAHostDown(t *testing.T) {
	m, folder := hosttest.New(t), t.TempDir()
	m.Fake("journalctl", `case $* in *kubelet) echo 'joined with abcdef.0123456789abcdef, as hunter2' ;; *haproxy) echo broken >&2; exit 1 ;; esac`)
	m.Fake("kubelet", "echo Kubernetes v1.31.4")
	m.Write("/var/log/pods/kube-system_etcd-w1_1/etcd/0.log", "no leader\n")
	for name, command := range map[string]string{"1": "install", "2": "upgrade", "3": "status", "4": "check"} {
		hosttest.WantEqual(t, os.WriteFile(filepath.Join(folder, name+".jsonl"), []byte(`{"command":"`+command+`"}`), 0o600), nil)
	}
	c := &cluster.Cluster{Hosts: []*host.Host{m.Host()}, Absent: []cluster.Absent{{Node: inventory.Node{Name: "w2"}, Err: errors.New("no route")}}}
	report := Report{
		Installer: "v9", Inventory: []byte("cluster_name: x\n"), Documents: map[string]any{"check.json": "a<hunter2"},
		LogDir: folder, OwnLog: filepath.Join(folder, "4.jsonl"), Redact: secret.NewRedactor("hunter2").Redact,
	}
	path, tree := filepath.Join(folder, "report.tar.gz"), gittest.In(t, folder)
	hosttest.WantEqual(t, errors.Join(CheckTarget(path), report.Write(t.Context(), path, c), CheckTarget(path)), nil)
	for _, other := range []string{folder, report.OwnLog, filepath.Join(folder, "absent", "r"), ""} {
		hosttest.WantEqual(t, diag.IsRefusal(CheckTarget(other)), true)
	}

	hosttest.WantText(t, tree.Staged(), "1.jsonl", "!report")

	file, _ := os.Open(path)
	defer file.Close()
	info, _ := file.Stat()
	hosttest.WantEqual(t, info.Mode(), 0o600)
	compressed, _ := gzip.NewReader(file)
	entries, all := tar.NewReader(compressed), ""
	for header, err := entries.Next(); err == nil; header, err = entries.Next() {
		content, _ := io.ReadAll(entries)
		all += header.Name + ": " + string(content) + "\n"
	}
	hosttest.WantText(t, all, `"version": 1`, `"installer": "v9"`, "w2: no route", "w1: haproxy.log", "cluster_name: x", "kubelet: Kubernetes v1.31.4",
		"hosts/w1/kubelet.log: joined with", "no leader", "logs/2.jsonl", "logs/3.jsonl", "!1.jsonl", "!4.jsonl", "!hunter2", "!abcdef.")
}
