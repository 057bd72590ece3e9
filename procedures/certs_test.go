package procedures

import (
	"crypto/x509"
	"strings"
	"testing"
	"time"

	"installer/internal/component/certs"
	"installer/internal/host/hosttest"
	"installer/internal/preflight"
)

func TestRenewalNeedsAuthoritiesThatCanSign(t *testing.T) {
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	valid := &x509.Certificate{NotAfter: now.AddDate(1, 0, 0)}
	var report preflight.Report
	checkAuthorities(&report, "cp1", certs.Authorities(), []certs.Stored{{Name: "ca", Certificate: valid}, {Name: "front-proxy-ca", Certificate: valid}, {Name: "etcd-ca", Certificate: valid}}, now)
	hosttest.WantEqual(t, report.Err(), nil)

	checkAuthorities(&report, "cp1", certs.Authorities(), []certs.Stored{
		{Name: "ca", Path: "ca.crt", Certificate: valid, Keyless: true},
		{Name: "etcd-ca", Path: "etcd/ca.crt", Certificate: &x509.Certificate{NotAfter: now.AddDate(0, 0, -1)}},
	}, now)
	hosttest.WantError(t, report.Err(), "no key beside ca.crt", "front-proxy-ca is missing", "etcd/ca.crt expired on 2029-12-31")
}

func TestRenewalNoticesWhatKubeadmPassedOver(t *testing.T) {
	stored := func(name, content string) certs.Stored {
		return certs.Stored{Name: name, Path: name, Certificate: &x509.Certificate{Raw: []byte(content)}}
	}
	before := []certs.Stored{stored("ca", "old"), stored("apiserver", "old"), stored("etcd-peer", "old"), stored("admin.conf", "old"), stored(certs.KubeletClient, "old")}
	after := []certs.Stored{stored("ca", "old"), stored("apiserver", "new"), stored("etcd-peer", "old"), stored(certs.KubeletClient, "old")}
	hosttest.WantEqual(t, strings.Join(notRenewed(before, after), " "), "etcd-peer admin.conf")
}
