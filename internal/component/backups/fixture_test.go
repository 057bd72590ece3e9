package backups

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"filippo.io/age"
	"k8s.io/client-go/util/cert"

	"installer/internal/inventory"
	"installer/internal/layout"
	"installer/internal/pki"
)

// TestMain also stands in for `age -R RECIPIENTS -o OUT IN`.
func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) != "age" {
		m.Run()
		return
	}
	keys, _ := os.ReadFile(os.Args[2])
	plain, _ := os.ReadFile(os.Args[5])
	recipients, _ := age.ParseRecipients(bytes.NewReader(keys))
	var sealed bytes.Buffer
	w, err := age.Encrypt(&sealed, recipients...)
	if err == nil {
		_, err = w.Write(plain)
		err = errors.Join(err, w.Close(), os.WriteFile(os.Args[4], sealed.Bytes(), 0o600))
	}
	if err != nil {
		os.Exit(1)
	}
}

const apiServerManifest = `spec:
  containers:
  - command:
    - kube-apiserver
    - --audit-policy-file=/policy/audit.yaml
    - "--encryption-provider-config=/etc/kubernetes/enc/keys.yaml"
    - --oidc-ca-file=/etc/kubernetes/pki/ca.crt
    - --token-auth-file=/in/the/image
    image: registry.invalid:5000/kube-apiserver:v1.31.4
    name: kube-apiserver
    volumeMounts:
    - mountPath: /etc/kubernetes/pki
      name: k8s-certs
    - name: audit
      mountPath: /policy/
      subPath: a b
    - mountPath: /etc/kubernetes/enc
      name: enc
  volumes:
  - hostPath:
      path: /etc/kubernetes/pki
      type: DirectoryOrCreate
    name: k8s-certs
  - name: audit
    hostPath:
      path: /srv/audit
  - hostPath:
      path: /etc/kubernetes/enc
    name: enc
`

const kubectl = `case $* in
*kubeadm-config*) printf 'kind: ClusterConfiguration\nkubernetesVersion: v1.29.4\n' ;;
*kubelet-config*) printf 'kind: KubeletConfiguration\n' ;;
*nodes*) printf 'w1\ncp\n' ;;
*pods*) printf 'r/kube-apiserver:v1.30.10@sha256:ab\nr/kube-apiserver:v1.30.3\nr/kube-apiserver:own\n' ;;
esac`

// machine is a control plane below a temporary folder, with an etcd that only answers.
type machine struct {
	*testing.T
	root, id, etcdURL string
	inv               *inventory.Cluster
	snapshot          []byte

	mutex sync.Mutex
	// answers replace etcd's own, by path.
	answers map[string]func() string
}

func newMachine(t *testing.T) *machine {
	t.Parallel()
	for _, program := range []string{"curl", "flock", "sha256sum", "tar"} {
		if _, err := exec.LookPath(program); err != nil {
			t.Skip(err)
		}
	}
	pages := bytes.Repeat([]byte("etcd\x00\xff\n\""), 16<<10)
	sum := sha256.Sum256(pages)
	m := &machine{
		T: t, root: t.TempDir(), snapshot: append(pages, sum[:]...), answers: map[string]func() string{},
		inv: &inventory.Cluster{Name: "k8s.test", WithoutLogins: func() string { return "cluster_name: k8s.test\n" }, Backups: inventory.Backups{Keep: 2}},
	}
	etcd := httptest.NewServer(http.HandlerFunc(m.serveEtcd))
	t.Cleanup(etcd.Close)
	m.etcdURL = etcd.URL
	m.newCA()
	for _, name := range []string{"ca.key", `odd "name\n`, "apiserver.key", "etcd/ca.crt", "etcd/healthcheck-client.crt", "etcd/healthcheck-client.key"} {
		m.write(layout.PKI+"/"+name, name)
	}
	m.write(layout.Manifests+"/kube-apiserver.yaml", apiServerManifest)
	m.write(layout.Manifests+"/etcd.yaml", "    image: registry.invalid:5000/etcd:3.5.15-0\n")
	m.write("/srv/audit/a b/audit.yaml", "")
	m.write("/etc/kubernetes/enc/keys.yaml", "first key")
	m.write(layout.State+"/format", "1")
	m.write("/proc/uptime", "9000.00 1.00")
	m.write("/run/lock", "")
	m.program("kubectl", kubectl)
	m.program("sleep", `echo "$1" >>"$INSTALLER_ROOT/slept"; [ "$1" != 1 ] || exec /bin/sleep 1`)
	m.program("df", `printf 'heading\n/dev/a disk 1000000 1 500000 1%% /\n'`)
	m.program("sync", "")
	m.program("systemctl", `echo "$*" >>"$INSTALLER_ROOT/systemctl"; [ "$1" != is-active ] || echo active`)
	self, _ := os.Executable()
	m.must(os.Symlink(self, m.root+"/bin/age"))
	return m
}

func (m *machine) must(err error) {
	m.Helper()
	if err != nil {
		m.Fatal(err)
	}
}

func (m *machine) write(path, content string) {
	m.must(errors.Join(os.MkdirAll(filepath.Dir(m.root+path), 0o755), os.WriteFile(m.root+path, []byte(content), 0o640)))
}

func (m *machine) read(path string) string {
	content, _ := os.ReadFile(m.root + path)
	return string(content)
}

func (m *machine) program(name, text string) {
	m.write("/bin/"+name, "#!/bin/sh\n"+text+"\n")
	m.must(os.Chmod(m.root+"/bin/"+name, 0o700))
}

// newCA writes a file of two certificates, of which the first counts.
func (m *machine) newCA() {
	pem, _, err := cert.GenerateSelfSignedCertKey("ca", nil, nil)
	m.must(err)
	m.write(layout.CA, string(pem))
	m.id = pki.Retired{}.ClusterID(pki.CADigest(string(pem)))
}

func (m *machine) answer(path string, with func() string) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.answers["/v3/"+path] = with
}

// streamed is a snapshot as etcd's gateway sends it.
func streamed(snapshot []byte) (text string) {
	for chunk := range slices.Chunk(snapshot, 32<<10) {
		text += fmt.Sprintf(`{"result":{"remaining_bytes":"1", "blob": "%s"}}`+"\n", base64.StdEncoding.EncodeToString(chunk))
	}
	return text
}

func (m *machine) serveEtcd(w http.ResponseWriter, r *http.Request) {
	m.mutex.Lock()
	other := m.answers[r.URL.Path]
	m.mutex.Unlock()
	answer := map[string]string{
		"/v3/kv/range":             `{"header":{"revision":"7"}}`,
		"/v3/maintenance/status":   `{"header":{"cluster_id":"1","member_id":"33"},"version":"3.5.15","dbSize":"131072","errors":["memberID:33 alarm:NOSPACE "]}`,
		"/v3/cluster/member/list":  `{"members":[{"ID":"33"},{"ID":"11"},{"ID":"22"}]}`,
		"/v3/maintenance/snapshot": streamed(m.snapshot),
	}[r.URL.Path]
	if other != nil {
		answer = other()
	}
	_, _ = io.WriteString(w, answer)
}

func (m *machine) command(args ...string) *exec.Cmd {
	node := inventory.Node{Name: "cp", InternalAddress: netip.MustParseAddr("127.0.0.1")}
	for _, file := range slices.Concat(programFiles(node, m.inv), bucketFiles(m.inv), unitFiles("daily")) {
		m.write(file.Path, strings.Replace(file.Content, "https://127.0.0.1:2379", m.etcdURL, 1))
	}
	m.write(InventoryPath, inventoryFile(m.inv).Content)
	cmd := exec.Command("sh", append([]string{m.root + scriptPath}, args...)...)
	cmd.Env = []string{"TZ=UTC", "INSTALLER_ROOT=" + m.root, "PATH=" + m.root + "/bin:" + os.Getenv("PATH")}
	return cmd
}

// run returns the script's two outputs and its exit code.
func (m *machine) run(args ...string) (name, said string, code int) {
	var stderr strings.Builder
	cmd := m.command(args...)
	cmd.Stderr = &stderr
	output, _ := cmd.Output()
	return strings.TrimSpace(string(output)), stderr.String(), cmd.ProcessState.ExitCode()
}

func (m *machine) backUp(args ...string) string {
	m.Helper()
	name, said, code := m.run(args...)
	if code != 0 || said != "" {
		m.Fatalf("exit code %d: %s", code, said)
	}
	return name
}

// stored returns every file below layout.Backups.
func (m *machine) stored() (files []string) {
	_ = filepath.Walk(m.root+layout.Backups, func(path string, info os.FileInfo, err error) error {
		// The tests plant the first kind, and the second are copies in a closed folder.
		if err == nil && info.Mode().Perm()&0o077 != 0 && !strings.Contains(path, "0101T") && !strings.Contains(path, "/files/") {
			m.Errorf("others can read %s", path)
		}
		if err == nil && !info.IsDir() {
			files = append(files, strings.TrimPrefix(path, m.root+layout.Backups+"/"))
		}
		return nil
	})
	return files
}

func (m *machine) state() State {
	cmd := exec.Command("sh", "-euc", stateScript, "state", Unit,
		m.root+timerPath, m.root+outcomePath, filepath.Join(m.root, layout.Backups, m.id))
	cmd.Env = m.command().Env
	output, err := cmd.Output()
	m.must(err)
	return parseState(string(output))
}

// pairs returns the sorted files of some backups.
func pairs(folder, suffix string, names ...string) (files []string) {
	for _, name := range names {
		files = append(files, folder+"/"+name+".json", folder+"/"+name+suffix)
	}
	slices.Sort(files)
	return files
}

func (m *machine) wantFiles(got []string, want ...[]string) {
	m.Helper()
	if all := slices.Sorted(slices.Values(slices.Concat(want...))); !slices.Equal(slices.Sorted(slices.Values(got)), all) {
		m.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(all, "\n"))
	}
}
