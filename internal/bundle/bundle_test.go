package bundle

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"installer/internal/catalog"
	"installer/internal/diag"
)

const address = "https://me:hunter2@mirror.example/tool?token=s3cret"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// sample writes a bundle with a file, and an image whose layer is that file again.
func sample(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "bundle.tar")
	w := must(Create(path))
	defer w.Discard()
	file := must(w.AddFile(address, func(out io.Writer) error { _, err := io.WriteString(out, "shared content"); return err }))
	layer := must(w.AddBytes([]byte("shared content")))
	w.AddImage("r.example/a:1", "arm64", Image{MediaType: "m", Manifest: must(w.AddBytes([]byte("{}"))), Parts: []Blob{layer, file.Blob}})
	w.Releases = []Release{{Version: catalog.Version{Minor: 31, Patch: 2}, Tags: catalog.Tags{Etcd: "x"}}}
	must(w.Commit())
	return path
}

func TestWhatIsWrittenIsRead(t *testing.T) {
	path := sample(t)
	a := must(Open(path))
	defer a.Close()
	if got := must(a.ReadFile(strings.Replace(address, "hunter2", "rotated", 1))); string(got) != "shared content" {
		t.Errorf("read %q", got)
	}
	if _, err := a.File(address + "2"); !errors.Is(err, ErrLacks) || strings.Contains(err.Error(), "s3cret") || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("another query: %v", err)
	}
	if _, err := a.Image("r.example/a:1", "amd64"); !errors.Is(err, ErrLacks) {
		t.Errorf("another architecture: %v", err)
	}
	if version := a.Resolve(31); version.Patch != 2 || a.Tags(version).Etcd != "x" {
		t.Errorf("1.31 is %s, with %v", version, a.Tags(version))
	}
	whole := string(must(os.ReadFile(path)))
	if strings.Count(whole, "shared content") != 1 || strings.Contains(whole, "hunter2") || strings.Contains(whole, "s3cret") {
		t.Error("a content is stored twice, or a secret once")
	}

	var names []string
	entries := tar.NewReader(a.Layout("r.example/a:1", must(a.Image("r.example/a:1", "arm64"))))
	for header, err := entries.Next(); err == nil; header, err = entries.Next() {
		names = append(names, header.Name[:10])
		if header.Name == "index.json" && !bytes.Contains(must(io.ReadAll(entries)), []byte(`"io.containerd.image.name":"r.example/a:1"`)) {
			t.Error("the index does not name the image")
		}
	}
	if !slices.Equal(names, []string{"oci-layout", "index.json", "blobs/sha2", "blobs/sha2"}) {
		t.Errorf("the layout holds %q", names)
	}
}

func TestAnyDamageIsRefused(t *testing.T) {
	path := sample(t)
	whole := must(os.ReadFile(path))
	refused := func(content []byte, want string) {
		t.Helper()
		must(0, os.WriteFile(path, content, 0o600))
		if _, err := Open(path); !diag.IsRefusal(err) || !strings.Contains(err.Error(), want) {
			t.Fatalf("%d of %d bytes: got %v, want a refusal with %q", len(content), len(whole), err, want)
		}
	}
	for at := len(whole) - 1; at >= 0; at -= 211 {
		flipped := slices.Clone(whole)
		flipped[at] ^= 1
		refused(flipped, path)
		refused(whole[:at], path)
	}
	refused(whole[:len(whole)-512], "truncated")
	refused(append(slices.Clone(whole), 0), "damaged")
	refused(bytes.Replace(whole, []byte(formatName+" 1"), []byte(formatName+" 2"), 1), "has format 2")
}

func TestAChangeAfterOpeningIsNoticed(t *testing.T) {
	path := sample(t)
	a := must(Open(path))
	defer a.Close()
	must(0, os.WriteFile(path, bytes.Replace(must(os.ReadFile(path)), []byte("shared"), []byte("SHARED"), 1), 0o600))
	if _, err := a.ReadFile(address); err == nil {
		t.Error("a changed file was read")
	}
	if _, err := io.ReadAll(a.Layout("r.example/a:1", must(a.Image("r.example/a:1", "arm64")))); err == nil {
		t.Error("a changed layer was read")
	}
}

func TestCreateLosesNothing(t *testing.T) {
	path := sample(t)
	before := must(os.ReadFile(path))
	killed := must(Create(path))
	defer killed.Close()
	failed := must(Create(path))
	if _, err := killed.Commit(); err == nil {
		t.Error("a run committed another's draft")
	}
	failed.Discard()
	if left := must(os.ReadDir(filepath.Dir(path))); len(left) != 1 || !bytes.Equal(must(os.ReadFile(path)), before) {
		t.Errorf("the folder holds %v, or the earlier bundle has changed", left)
	}

	must(0, os.WriteFile(path, []byte("cluster_name: x\n"), 0o600))
	for _, target := range []string{path, filepath.Dir(path), filepath.Join(filepath.Dir(path), "absent", "b.tar")} {
		if _, err := Create(target); !diag.IsRefusal(err) {
			t.Errorf("%s: %v", target, err)
		}
	}
}
