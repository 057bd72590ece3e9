package keys

import (
	"archive/tar"
	"bytes"
	"context"
	_ "embed"
	"errors"
	"io/fs"

	"installer/internal/component/certs"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/layout"
	"installer/internal/pki"
	"installer/internal/remote"
)

//go:embed place.sh
var placeScript string

const (
	public  fs.FileMode = 0o644
	private fs.FileMode = 0o600
)

// File is a file to write, or with Link set, a symbolic link.
type File struct {
	Path, Content, Link string
	Mode                fs.FileMode
}

// fileList gathers the files that differ. After an error it reads nothing more.
type fileList struct {
	host  *host.Host
	files []File
	err   error
}

func (l *fileList) read(ctx context.Context, path string) (content string) {
	if l.err == nil {
		content, l.err = l.host.ReadFile(ctx, path)
	}
	return content
}

// certificate has none for a file that is missing or unreadable.
func (l *fileList) certificate(ctx context.Context, path string) certs.Stored {
	stored := certs.Stored{Path: path}
	stored.Certificate, stored.Err = pki.Parse([]byte(l.read(ctx, path)))
	return stored
}

func (l *fileList) add(path string, mode fs.FileMode, content string) {
	l.files = append(l.files, File{Path: path, Content: content, Mode: mode})
}

func (l *fileList) want(ctx context.Context, path string, mode fs.FileMode, content string) {
	if l.read(ctx, path) != content {
		l.add(path, mode, content)
	}
}

// edit changes a file that exists.
func (l *fileList) edit(ctx context.Context, path string, change func(string) string) {
	if before := l.read(ctx, path); before != "" {
		if after := change(before); after != before {
			l.add(path, private, after)
		}
	}
}

func (l *fileList) fail(err error) { l.err = errors.Join(l.err, err) }

// Place writes all the files before it gives any its name, so that a key and its certificate change together.
func Place(ctx context.Context, h *host.Host, files []File) error {
	if len(files) == 0 {
		return nil
	}
	var packed bytes.Buffer
	entries, args := tar.NewWriter(&packed), []string{layout.State + "/rotating"}
	for _, file := range files {
		header := &tar.Header{Name: file.Path[1:], Mode: int64(file.Mode), Size: int64(len(file.Content))}
		if file.Link != "" {
			header.Typeflag, header.Linkname = tar.TypeSymlink, file.Link
		}
		if err := entries.WriteHeader(header); err != nil {
			return err
		}
		_, _ = entries.Write([]byte(file.Content)) // it has the header's size, and goes to memory
		args = append(args, file.Path)
	}
	_ = entries.Close()
	cmd := host.TreeScript("place keys", placeScript, args...)
	cmd.Name, cmd.Stdin, cmd.Job = "place keys", packed.Bytes(), "place-keys"
	return h.Do(ctx, remote.AwaitJob(cmd.Job), cmd) // an earlier run's result must not pass for this one's
}

func isControlPlane(h *host.Host) bool { return h.Is(inventory.ControlPlane) }
