// Package backup writes and reads the archive that a cluster is restored from: a gzipped tar with a manifest first.
package backup

import (
	"archive/tar"
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"time"

	"github.com/klauspost/compress/gzip"

	"installer/internal/catalog"
)

const (
	// format is the newest. Only a backup with overlays needs it, so earlier releases still open the others.
	format = 2

	manifestEntry  = "manifest.json"
	snapshotEntry  = "etcd.db"
	clusterEntry   = "kubeadm.yaml"
	kubeletEntry   = "kubelet.yaml"
	inventoryEntry = "cluster.yaml"
	// filesFolder holds the control planes' files, each under its own path.
	filesFolder = "files"

	// memoryLimit bounds all that is not the snapshot, which alone is streamed.
	memoryLimit = 64 << 20
	readSize    = 256 << 10
)

// overlayEntry names one of Contents.Overlays. The inventory's first file counts as number 1.
func overlayEntry(index int) string { return fmt.Sprintf("cluster-%d.yaml", index+2) }

var errNotBackup = errors.New("it is not a backup made by the installer")

// Info says what a backup is of.
type Info struct {
	Cluster string    `json:"cluster"`
	Time    time.Time `json:"time"`
	// Version is the lowest that the API servers ran.
	Version catalog.Version `json:"kubernetesVersion"`
	Nodes   []string        `json:"nodes"`
	// EtcdVersion is that of the member that gave the snapshot, and EtcdTag its image's unless it is external.
	// An early backup has neither.
	EtcdVersion string `json:"etcdVersion,omitempty"`
	EtcdTag     string `json:"etcdTag,omitempty"`
}

// Contents is all that a backup holds beside the etcd snapshot.
type Contents struct {
	Info
	// ClusterConfiguration and KubeletConfiguration are as the cluster stored them.
	ClusterConfiguration, KubeletConfiguration string
	// Inventory is its first file, and Overlays are those that were merged over it, in order.
	Inventory string
	Overlays  []string
	// Files are the same on every control plane: keys, and what the API server's flags name.
	Files []File
}

// File is a file of the control planes.
type File struct {
	Path    string // absolute
	Mode    fs.FileMode
	Content string
}

// File returns the content of one of Files, or nothing.
func (c Contents) File(path string) string {
	for _, file := range c.Files {
		if file.Path == path {
			return file.Content
		}
	}
	return ""
}

type manifest struct {
	Format int `json:"format"`
	Info
	// Entries are all that follow the manifest, in order.
	Entries []entry `json:"entries"`
}

type entry struct {
	Name   string `json:"name"`
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256"`
}

// stream is an archive that has been read up to the end of its manifest.
type stream struct {
	manifest
	unzipped io.Reader
	entries  *tar.Reader
}

func begin(r io.Reader) (*stream, error) {
	unzipped, err := gzip.NewReader(bufio.NewReaderSize(r, readSize))
	if errors.Is(err, gzip.ErrHeader) {
		return nil, errNotBackup
	} else if err != nil {
		return nil, explain(err)
	}
	s := &stream{unzipped: unzipped, entries: tar.NewReader(unzipped)}
	header, err := s.entries.Next()
	if errors.Is(err, tar.ErrHeader) || err == nil && (header.Name != manifestEntry || header.Size > memoryLimit) {
		return nil, errNotBackup
	} else if err != nil {
		return nil, explain(err)
	}
	text, err := io.ReadAll(s.entries)
	if err != nil {
		return nil, explain(err)
	}
	// The format comes first, since another one may give any other field another shape.
	var versioned struct{ Format int }
	if json.Unmarshal(text, &versioned) != nil || versioned.Format < 1 {
		return nil, errNotBackup
	}
	if versioned.Format > format {
		return nil, fmt.Errorf("it has format %d, which a newer installer wrote; use that one", versioned.Format)
	}
	if err := json.Unmarshal(text, &s.manifest); err != nil {
		return nil, fmt.Errorf("its manifest: %w", err)
	}
	return s, nil
}

// explain says what an error from the readers means for the archive.
func explain(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("it is cut short")
	}
	if _, unreadable := errors.AsType[*fs.PathError](err); unreadable {
		return err
	}
	return fmt.Errorf("it is damaged: %w", err)
}
