package backup

import (
	"slices"
	"strings"
	"testing"

	"installer/internal/backup/backuptest"
	"installer/internal/layout"
	"installer/internal/pki"
)

func TestABackupFromBeforeARotationIsTheSameClusters(t *testing.T) {
	old, _ := backuptest.NewCA()
	next, _ := backuptest.NewCA()
	before, after := sample(), sample()
	before.Files = []File{{layout.CA, 0o644, old}}
	after.Files = []File{{layout.Retired, 0o644, "ca " + pki.CADigest(old) + "\n"}, {"/a", 0o644, "a"}, {layout.CA, 0o644, next}}
	path := t.TempDir() + "/b.tar.gz"
	for _, contents := range []Contents{before, after, before} {
		must(0, Write(path, contents, snapshotOf(sampleSnapshot)))
		if id := must(Describe(path)).ID; id != pki.CADigest(old)[:16] {
			t.Errorf("the ID is %s", id)
		}
	}
	wantRefusal(t, CheckTarget(path, Identity{Name: before.Cluster, CA: next}), "another cluster of the same name")
}

func TestRevives(t *testing.T) {
	ca, _ := backuptest.NewCA()
	_, first := backuptest.NewCA()
	_, second := backuptest.NewCA()
	contents := Contents{Files: []File{
		{Path: layout.CA, Content: ca}, {Path: layout.PKI + "/sa.pub", Content: first + second},
		{Path: "/any.yaml", Content: "{kind: EncryptionConfiguration, resources: [{providers: [{identity: {}}, " +
			"{secretbox: {keys: [{name: a, secret: QQ==}, {name: b, secret: Qg==}]}}]}]}"},
	}}
	for want, retired := range map[string]pki.Retired{
		"":                    {"ca other", "encryption-key " + pki.SecretDigest("Qw==")},
		"service-account-key": {"service-account-key " + pki.KeyIDs(second)[0]},
		"ca encryption-key":   {"encryption-key " + pki.SecretDigest("Qg=="), "ca " + pki.CADigest(ca)},
	} {
		if got := strings.Join(contents.Revives(retired), " "); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestOnlyTheSigningCAsArePlaced(t *testing.T) {
	old, oldKey := backuptest.NewCA()
	next, nextKey := backuptest.NewCA()
	files := func(ca, etcd string) []File {
		return []File{
			{layout.CA, 0o644, ca}, {layout.PKI + "/ca.key", 0o600, nextKey},
			{layout.PKI + "/etcd/ca.crt", 0o644, etcd}, {layout.PKI + "/etcd/ca.key", 0o600, oldKey},
		}
	}
	bundles, signer := files(old+next, old+next), File{layout.Signer, 0o644, next}
	if placed := must(Contents{Files: append(bundles, signer)}.FilesToPlace()); !slices.Equal(placed, files(next, old)) {
		t.Errorf("got %v", placed)
	}
	if placed := must(Contents{Files: bundles}.FilesToPlace()); !slices.Equal(placed, bundles) {
		t.Errorf("a user's own bundle became %v", placed)
	}
	if _, err := (Contents{Files: append(files(old, old), signer)}).FilesToPlace(); err == nil {
		t.Error("a CA without its key is placed")
	}
}
