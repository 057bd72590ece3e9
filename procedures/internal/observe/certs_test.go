package observe

import (
	"crypto/x509"
	"testing"
	"time"

	"installer/internal/component/certs"
	"installer/internal/host/hosttest"
	"installer/internal/pki"
	"installer/internal/preflight"
)

func TestRenewalNeedsAuthoritiesThatCanSign(t *testing.T) {
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	valid := &x509.Certificate{NotAfter: now.AddDate(1, 0, 0)}
	var report preflight.Report
	checkAuthorities(&report, "cp1", pki.Authorities(), []certs.Stored{
		{Name: "ca", Certificate: valid}, {Name: "front-proxy-ca", Certificate: valid}, {Name: "etcd-ca", Certificate: valid},
	}, now)
	hosttest.WantEqual(t, report.Err(), nil)

	checkAuthorities(&report, "cp1", pki.Authorities(), []certs.Stored{
		{Name: "ca", Path: "ca.crt", Certificate: valid, Keyless: true},
		{Name: "etcd-ca", Path: "etcd/ca.crt", Certificate: &x509.Certificate{NotAfter: now.AddDate(0, 0, -1)}},
	}, now)
	hosttest.WantError(t, report.Err(), "no key beside ca.crt", "front-proxy-ca is missing", "etcd/ca.crt expired on 2029-12-31")
}
