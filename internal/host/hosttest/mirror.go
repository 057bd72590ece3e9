package hosttest

import (
	"archive/tar"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
)

// SHA256 returns a text's digest in hex.
func SHA256(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

// Archive returns a .tar.gz of executable files, given as name and content.
func Archive(t testing.TB, files map[string]string) string {
	t.Helper()
	var archive strings.Builder
	compressed := gzip.NewWriter(&archive)
	writer := tar.NewWriter(compressed)
	var err error
	for _, name := range slices.Sorted(maps.Keys(files)) {
		err = errors.Join(err, writer.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: int64(len(files[name]))}))
		_, failure := writer.Write([]byte(files[name]))
		err = errors.Join(err, failure)
	}
	if err = errors.Join(err, writer.Close(), compressed.Close()); err != nil {
		t.Fatal(err)
	}
	return archive.String()
}

// FakeCurl answers every URL with the file of the same base name, and with 404 if there is none.
func (m *Machine) FakeCurl(files map[string]string) {
	m.t.Helper()
	for name, content := range files {
		m.Write("/srv/mirror/"+name, content)
	}
	m.Fake("curl", `
file=/srv/mirror/$(sed -n 's|^url = ".*/\(.*\)"$|\1|p')
[ -f "$file" ] || { echo 'curl: (22) The requested URL returned error: 404' >&2; exit 22; }
if [ "$3" = --output ]; then cat "$file" >"$4"; else cat "$file"; fi`)
}
