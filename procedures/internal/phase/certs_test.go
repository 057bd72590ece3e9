package phase

import (
	"crypto/x509"
	"strings"
	"testing"

	"installer/internal/component/certs"
	"installer/internal/host/hosttest"
	"installer/internal/pki"
)

func TestRenewalNoticesWhatKubeadmPassedOver(t *testing.T) {
	stored := func(name, content string) certs.Stored {
		return certs.Stored{Name: name, Path: name, Certificate: &x509.Certificate{Raw: []byte(content)}}
	}
	before := []certs.Stored{stored("ca", "old"), stored("apiserver", "old"), stored("etcd-peer", "old"), stored("admin.conf", "old")}
	before = append(before, stored(pki.KubeletClient, "old"))
	after := []certs.Stored{stored("ca", "old"), stored("apiserver", "new"), stored("etcd-peer", "old"), stored(pki.KubeletClient, "old")}
	hosttest.WantEqual(t, strings.Join(notRenewed(before, after), " "), "etcd-peer admin.conf")
}
