package certs

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"strings"
	"testing"
	"time"

	"installer/internal/host/hosttest"
	"installer/internal/inventory"
	"installer/internal/kubeadmconfig"
	"installer/internal/overlay"
)

const (
	currentPath = "/var/lib/kubelet/pki/kubelet-client-current.pem"
	keyText     = "-----BEGIN PRIVATE KEY-----\nc2VjcmV0\n-----END PRIVATE KEY-----\n"
)

func certificateOf(t *testing.T, name string) string {
	t.Helper()
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	template := &x509.Certificate{Subject: pkix.Name{CommonName: name}, NotAfter: time.Now()}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		t.Fatal(err)
	}
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
}

func kubeconfigOf(certificate string) string {
	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	return fmt.Sprintf(`current-context: c
contexts: [{name: c, context: {cluster: c, user: u}}]
clusters: [{name: c, cluster: {certificate-authority-data: %s}}]
users:
- name: u
  user:
    client-certificate-data: %[1]s
    client-key-data: %s
`, encode(certificate), encode(keyText))
}

func listed(t *testing.T, m *hosttest.Machine) string {
	t.Helper()
	all, err := Read(t.Context(), m.Host())
	hosttest.WantEqual(t, err, nil)
	var entries []string
	for _, s := range all {
		subject := "unreadable"
		if s.Err == nil {
			subject = s.Certificate.Subject.CommonName
		}
		if s.Keyless {
			subject += ",keyless"
		}
		entries = append(entries, s.Name+"="+subject)
	}
	return strings.Join(entries, " ")
}

const year = 365 * 24 * time.Hour

func TestReadFindsEveryCertificate(t *testing.T) {
	m := hosttest.New(t)
	hosttest.WantEqual(t, listed(t, m), "")
	m.Write("/etc/kubernetes/pki/apiserver.crt", certificateOf(t, "leaf")+certificateOf(t, "chain"))
	m.Write("/etc/kubernetes/pki/apiserver.key", keyText)
	m.Write("/etc/kubernetes/pki/my own.crt", "nothing")
	m.Write("/etc/kubernetes/pki/etcd/ca.crt", strings.ReplaceAll(certificateOf(t, "etcd"), "\n", "\r\n"))
	m.Write("/etc/kubernetes/admin.conf", kubeconfigOf(certificateOf(t, "admin")))
	m.Write("/etc/kubernetes/kubelet.conf", "    client-certificate: "+m.Path(currentPath)+"\n")
	hosttest.WantEqual(t, listed(t, m), "kubelet-client=unreadable")

	m.Write(currentPath, keyText+certificateOf(t, "system:node:w1"))
	m.Node.Roles = []inventory.Role{inventory.ControlPlane}
	hosttest.WantEqual(t, listed(t, m), "apiserver=leaf my own=unreadable,keyless etcd-ca=etcd,keyless admin.conf=admin kubelet-client=system:node:w1")
}

func TestReissueReplacesAnEmbeddedCertificate(t *testing.T) {
	node, signer := hosttest.New(t), hosttest.New(t)
	node.Fake("systemctl", "")
	node.Write("/etc/kubernetes/kubelet.conf", kubeconfigOf(certificateOf(t, "old")))
	hosttest.WantEqual(t, listed(t, node), "kubelet-client=old")
	issued := certificateOf(t, "system:node:w1")
	signer.Write("/issued", kubeconfigOf(issued))
	signer.Fake("kubeadm", `cat "$ROOT/issued"`)

	err := ReissueKubelet(t.Context(), node.Host(), signer.Host(), "kubeadm", kubeadmconfig.Cluster{API: "v1beta4", Document: overlay.Document{}})
	hosttest.WantEqual(t, err, nil)
	hosttest.WantText(t, signer.Calls("kubeadm"), "--org system:nodes --client-name system:node:w1")
	hosttest.WantEqual(t, listed(t, node), "kubelet-client=system:node:w1")
	hosttest.WantEqual(t, node.Read(currentPath), issued+keyText)
	hosttest.WantEqual(t, node.Mode(currentPath), 0o600)
	hosttest.WantText(t, node.Read("/etc/kubernetes/kubelet.conf"), "client-key: "+currentPath, "!client-key-data")
	hosttest.WantText(t, node.Calls("systemctl"), "restart kubelet")
}

func TestOverdue(t *testing.T) {
	const day = 24 * time.Hour
	now := time.Now()
	for _, test := range []struct {
		age, left time.Duration
		want      bool
	}{{300 * day, 65 * day, false}, {335 * day, 30 * day, true}, {9 * year, 300 * day, false}, {time.Hour, time.Hour, false}, {year, -day, true}} {
		stored := Stored{Certificate: &x509.Certificate{NotBefore: now.Add(-test.age), NotAfter: now.Add(test.left)}}
		if stored.Overdue(now) != test.want {
			t.Errorf("%+v: got the opposite", test)
		}
	}
}
