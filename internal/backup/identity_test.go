package backup

import (
	"bytes"
	"crypto/ed25519"
	"errors"
	"io"
	"path/filepath"
	"testing"

	"k8s.io/client-go/util/cert"

	"installer/internal/secretfile/gittest"
)

func TestABackupOfANamesakeIsNotReplaced(t *testing.T) {
	path, namesake := written(t), sample()
	namesake.Files[0].Content = "another certificate"
	wantRefusal(t, Write(path, namesake, snapshotOf("x")), "another cluster of the same name")
	wantSample(t, path)
}

func TestACAIsKnownByItsKey(t *testing.T) {
	issue := func(seed byte) string {
		key := ed25519.NewKeyFromSeed(bytes.Repeat([]byte{seed}, ed25519.SeedSize))
		return string(must(cert.EncodeCertificates(must(cert.NewSelfSignedCACert(cert.Config{CommonName: "kubernetes"}, key)))))
	}
	ours, renewed, theirs := issue(1), issue(1), issue(2)
	for other, want := range map[string]bool{renewed: true, theirs + ours: true, theirs: false, "": false, "damaged": false} {
		if SameCA(ours, other) != want {
			t.Errorf("want %t for %q", want, other)
		}
	}
}

func TestStreamWritesAWholeBackupOrNothing(t *testing.T) {
	var out bytes.Buffer
	lost := errors.New("connection lost")
	err := Stream(&out, sample(), func(w io.Writer) error { return errors.Join(snapshotOf("half")(w), lost) })
	if !errors.Is(err, lost) || out.Len() > 0 {
		t.Fatalf("got %v and %d bytes", err, out.Len())
	}
	must(0, Stream(&out, sample(), snapshotOf(sampleSnapshot)))
	wantSample(t, save(t, filepath.Join(t.TempDir(), "piped"), out.Bytes()))
}

func TestGitIgnoresABackup(t *testing.T) {
	tree := gittest.New(t)
	must(0, Write(tree.Path+"/backups/nightly.tar.gz", sample(), snapshotOf(sampleSnapshot)))
	if staged := tree.Staged(); staged != "" {
		t.Errorf("git stages %s", staged)
	}
}
