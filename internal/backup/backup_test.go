package backup

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"installer/internal/catalog"
	"installer/internal/diag"
)

const sampleSnapshot = "the bytes of a snapshot\x00\xff"

func sample() Contents {
	return Contents{
		Info: Info{
			Cluster: "k8s.example.com", Time: time.Date(2026, 12, 1, 3, 0, 0, 0, time.UTC),
			Version: catalog.Version{Minor: 34, Patch: 3}, Nodes: []string{"cp1", "w1"},
		},
		ClusterConfiguration: "kind: ClusterConfiguration\n", KubeletConfiguration: "kind: KubeletConfiguration\n",
		Inventory: "cluster_name: k8s.example.com\r\n",
		Files: []File{
			{"/etc/kubernetes/pki/ca.crt", 0o644, "a certificate"},
			{"/etc/kubernetes/pki/etcd/ca.key", 0o600, "a key"},
			{"/srv/clés secrètes/" + strings.Repeat("long", 30) + ".yaml", 0o400, ""},
		},
	}
}

func snapshotOf(text string) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func save(t *testing.T, path string, content []byte) string {
	t.Helper()
	if err := os.WriteFile(path, content, 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func written(t *testing.T) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "new folder", "backup.tar.gz")
	if err := Write(path, sample(), snapshotOf(sampleSnapshot)); err != nil {
		t.Fatal(err)
	}
	return path
}

func wantSample(t *testing.T, path string) {
	t.Helper()
	archive, err := Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer archive.Close()
	if !reflect.DeepEqual(archive.Contents, sample()) {
		t.Errorf("read %+v\nwant %+v", archive.Contents, sample())
	}
	if snapshot := must(io.ReadAll(must(archive.Snapshot()))); string(snapshot) != sampleSnapshot {
		t.Errorf("the snapshot is %q", snapshot)
	}
}

func wantRefusal(t *testing.T, err error, text string) {
	t.Helper()
	if !diag.IsRefusal(err) || !strings.Contains(err.Error(), text) {
		t.Fatalf("got %v, want a refusal with %q", err, text)
	}
}

func wantAlone(t *testing.T, path string) {
	t.Helper()
	if entries := must(os.ReadDir(filepath.Dir(path))); len(entries) != 1 {
		t.Errorf("the folder holds %v", entries)
	}
}

func TestRoundTrip(t *testing.T) {
	path := written(t)
	wantSample(t, path)
	wantAlone(t, path)
	if mode := must(os.Stat(path)).Mode(); mode != 0o600 {
		t.Errorf("the mode is %s", mode)
	}
}

// The file was written by the first release. It is never written again.
func TestEveryFileOfTheInventoryIsKept(t *testing.T) {
	contents, path := sample(), filepath.Join(t.TempDir(), "backup.tar.gz")
	contents.Overlays = []string{"pools: {}\n", "values: {}\n"}
	if err := Write(path, contents, snapshotOf(sampleSnapshot)); err != nil {
		t.Fatal(err)
	}
	archive := must(Open(path))
	defer archive.Close()
	if s := must(archive.begin()); !reflect.DeepEqual(archive.Contents, contents) || s.Format != 2 || s.Entries[3].Name != "cluster-2.yaml" {
		t.Errorf("got %q in %+v", archive.Overlays, s.manifest)
	}
}

func TestFormat1StaysReadable(t *testing.T) { wantSample(t, "testdata/format-1.tar.gz") }

// Earlier releases read with the standard library, and users with tar.
func TestOtherReadersGetTheSnapshot(t *testing.T) {
	for _, size := range []int{1, tarBlock - 1, tarBlock, zipBlock, 2*zipBlocks*zipBlock + 32} {
		var text strings.Builder
		for text.Len() < size {
			text.WriteString(rand.Text() + sampleSnapshot)
		}
		snapshot, path := text.String()[:size], filepath.Join(t.TempDir(), "backup.tar.gz")
		must(0, Write(path, sample(), snapshotOf(snapshot)))
		whole := must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(must(os.ReadFile(path)))))))
		if len(whole)%tarBlock != 0 || !bytes.HasSuffix(whole, make([]byte, 2*tarBlock)) {
			t.Errorf("with %d bytes, the archive does not end as a tar file does", size)
		}
		if got, err := exec.Command("tar", "-xzOf", path, snapshotEntry).CombinedOutput(); err != nil || string(got) != snapshot {
			t.Errorf("tar gives %d of %d bytes: %v", len(got), size, err)
		}
	}
}

func TestEveryTruncationIsRefused(t *testing.T) {
	path := written(t)
	for size := must(os.Stat(path)).Size() - 1; size >= 0; size-- {
		if err := os.Truncate(path, size); err != nil {
			t.Fatal(err)
		}
		_, err := Open(path)
		wantRefusal(t, err, "cut short")
	}
}

func TestNoDamagedByteChangesWhatIsRead(t *testing.T) {
	path := written(t)
	whole := must(os.ReadFile(path))
	for i := range whole {
		damaged := bytes.Clone(whole)
		damaged[i] ^= 0x10
		if archive, err := Open(save(t, path, damaged)); err == nil { // gzip's header has bytes that mean nothing
			archive.Close()
			wantSample(t, path)
		} else {
			wantRefusal(t, err, "cannot be restored")
		}
	}
}

// repacked returns a well-formed gzipped tar of the sample's entries, as edit leaves them.
func repacked(t *testing.T, edit func(name, content string) string, extra ...string) string {
	t.Helper()
	path := written(t)
	var out bytes.Buffer
	zipped := gzip.NewWriter(&out)
	packed := tar.NewWriter(zipped)
	add := func(name, content string) {
		must(0, packed.WriteHeader(&tar.Header{Name: name, Size: int64(len(content))}))
		must(io.WriteString(packed, content))
	}
	entries := tar.NewReader(must(gzip.NewReader(bytes.NewReader(must(os.ReadFile(path))))))
	for header, err := entries.Next(); err == nil; header, err = entries.Next() {
		add(header.Name, edit(header.Name, string(must(io.ReadAll(entries)))))
	}
	for _, name := range extra {
		add(name, "")
	}
	must(0, errors.Join(packed.Close(), zipped.Close()))
	return save(t, path, out.Bytes())
}

func TestRefusalsNameTheCause(t *testing.T) {
	replacing := func(oldNew ...string) func(_, content string) string {
		return func(_, content string) string { return strings.NewReplacer(oldNew...).Replace(content) }
	}
	for want, path := range map[string]string{
		"format 3, which a newer installer": repacked(t, replacing(`"format": 1`, `"format": 3`, `"k8s.example.com"`, `{}`)),
		"etcd.db does not match":            repacked(t, replacing("the bytes", "THE BYTES")),
		"ca.key does not match":             repacked(t, replacing("a key", "a longer key")),
		"v1.12.3 is not supported":          repacked(t, replacing("v1.34.3", "v1.12.3")),
		`"stowaway", which its manifest`:    repacked(t, replacing(), "stowaway"),
		"not a backup":                      save(t, filepath.Join(t.TempDir(), "cluster.yaml"), []byte("cluster_name: k8s.example.com\n")),
		"no such file":                      filepath.Join(t.TempDir(), "missing"),
		"is a directory":                    t.TempDir(),
	} {
		_, err := Open(path)
		wantRefusal(t, err, want)
	}
}

func TestOnlyAnEarlierBackupIsReplaced(t *testing.T) {
	path := written(t)
	other := sample()
	other.Cluster = "other.example.com"
	wantRefusal(t, Write(path, other, snapshotOf("x")), "backup of the cluster k8s.example.com")
	wantRefusal(t, Write(filepath.Dir(path), sample(), snapshotOf("x")), "not a regular file")
	wantSample(t, path)

	const notes = "notes that took all week\n"
	wantRefusal(t, Write(save(t, path, []byte(notes)), sample(), snapshotOf("x")), "not a backup")
	if string(must(os.ReadFile(path))) != notes {
		t.Error("the file was changed")
	}

	save(t, path, nil)
	for _, snapshot := range []string{"over an empty file", sampleSnapshot} {
		if err := Write(path, sample(), snapshotOf(snapshot)); err != nil {
			t.Fatal(err)
		}
	}
	wantSample(t, path)
}

func TestFailedSnapshotKeepsTheEarlierBackup(t *testing.T) {
	path, lost := written(t), errors.New("connection lost")
	err := Write(path, sample(), func(w io.Writer) error { return errors.Join(snapshotOf("half")(w), lost) })
	if !errors.Is(err, lost) {
		t.Errorf("got %v", err)
	}
	wantSample(t, path)
	wantAlone(t, path)
}
