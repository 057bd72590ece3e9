package backup

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"filippo.io/age"

	"installer/internal/backup/backuptest"
)

func TestAnEncryptedBackupOpensOnlyWithItsKeys(t *testing.T) {
	first, second, other := backuptest.NewAgeKey(), backuptest.NewAgeKey(), backuptest.NewAgeKey()
	folder := t.TempDir()
	path := filepath.Join(folder, "b.tar.gz.age")
	for range 2 { // the second replaces the first, with no private key
		must(0, Write(path, sample(), snapshotOf(sampleSnapshot), first.Recipient().String(), second.Recipient().String()))
	}
	if left := must(filepath.Glob(folder + "/.installer-*")); len(left) > 0 {
		t.Errorf("%v stay", left)
	}
	for _, key := range []age.Identity{first, second} {
		archive := must(Open(path, other, key))
		if !reflect.DeepEqual(archive.Contents, sample()) || string(must(io.ReadAll(must(archive.Snapshot())))) != sampleSnapshot {
			t.Errorf("got %+v", archive.Contents)
		}
		archive.Close()
	}
	_, err := Open(path)
	wantRefusal(t, err, "pass --identity")
	_, err = Open(path, other)
	wantRefusal(t, err, "not encrypted to any key")

	sealed := must(os.ReadFile(path))
	wantSample(t, save(t, path+".clear", must(io.ReadAll(must(age.Decrypt(bytes.NewReader(sealed), first))))))
	_, err = Open(save(t, path+".short", sealed[:len(sealed)-1]), first)
	wantRefusal(t, err, "damaged")

	if card := must(Describe(path)); card.ID != sample().Identity().ID() || !card.Time.Equal(sample().Time) {
		t.Errorf("got %+v", card)
	}
	namesake := sample()
	namesake.Files[0].Content = "another certificate"
	wantRefusal(t, CheckTarget(path, namesake.Identity()), "another cluster of the same name")
}

func TestAnotherEncryptedFileIsNotReplaced(t *testing.T) {
	sealed := must(io.ReadAll(must(age.EncryptReader(strings.NewReader("a diary"), backuptest.NewAgeKey().Recipient()))))
	wantRefusal(t, CheckTarget(save(t, t.TempDir()+"/diary", sealed), sample().Identity()), "does not say which cluster")
}

func TestAKeyIsNeverQuoted(t *testing.T) {
	key := backuptest.NewAgeKey().String()
	for _, path := range []string{key, save(t, t.TempDir()+"/key", []byte(key[:len(key)-1]))} {
		_, err := ReadKeys(path)
		if wantRefusal(t, err, "--identity"); strings.Contains(err.Error(), key[20:40]) {
			t.Error(err)
		}
	}
}
