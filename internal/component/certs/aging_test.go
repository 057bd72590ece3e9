package certs

import (
	"crypto/x509"
	"errors"
	"strings"
	"testing"
	"time"

	"installer/internal/host/hosttest"
)

const day = 24 * time.Hour

func dated(now time.Time, name string, age, left time.Duration) Stored {
	return Stored{Name: name, Path: name, Certificate: &x509.Certificate{NotBefore: now.Add(-age * day), NotAfter: now.Add(left * day)}}
}

func TestWhatIsDue(t *testing.T) {
	now := time.Now()
	for name, test := range map[string]struct {
		age, left, validity time.Duration
		due                 int
	}{
		"seven months old":                 {210, 155, 365, 0},
		"nine months old":                  {270, 95, 365, 1},
		"expired":                          {400, -35, 365, 1},
		"new, with its CA's start":         {2000, 365, 365, 0},
		"old, with its CA's start":         {2000, 95, 365, 1},
		"new and short, with its CA's":     {2000, 30, 30, 0},
		"a long life in its last third":    {800, 295, 1095, 1},
		"issued before a shorter validity": {270, 95, 30, 1},
		"issued before a longer validity":  {10, 355, 3650, 0},
	} {
		all := []Stored{dated(now, "ca", 2000, 1650), dated(now, "apiserver", test.age, test.left)}
		found := Assess(all, test.validity*day, func(string) bool { return false }, now)
		if len(found.Due) != test.due || len(found.Renewable) != 1 || len(found.Warnings) > 0 {
			t.Errorf("%s: %+v", name, found)
		}
	}
}

func TestWhatKubeadmCannotRenewIsAWarning(t *testing.T) {
	now := time.Now()
	found := Assess([]Stored{
		dated(now, "ca", 3651, -1), dated(now, "apiserver", 300, 65),
		dated(now, "etcd-ca", 300, 3350), dated(now, "apiserver-etcd-client", 300, 65),
		{Name: "admin.conf", Path: "admin.conf", Err: errors.New("it is damaged")},
	}, 365*day, func(name string) bool { return strings.Contains(name, "etcd") }, now)
	hosttest.WantEqual(t, len(found.Renewable), 0)
	hosttest.WantText(t, strings.Join(found.Warnings, "\n"), "ca expired on", "needs a working API", "its CA is missing or has expired",
		"apiserver-etcd-client expires", "external etcd", "it is damaged", "!etcd-ca")
}
