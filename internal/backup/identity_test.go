package backup

import (
	"bytes"
	"errors"
	"io"
	"path/filepath"
	"testing"

	"installer/internal/secretfile/gittest"
)

func TestABackupOfANamesakeIsNotReplaced(t *testing.T) {
	path, namesake := written(t), sample()
	namesake.Files[0].Content = "another certificate"
	wantRefusal(t, Write(path, namesake, snapshotOf("x")), "another cluster of the same name")
	wantSample(t, path)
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
