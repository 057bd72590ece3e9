package etcd

import (
	"bytes"
	"context"
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"hash"
	"io"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"installer/internal/host"
	"installer/internal/layout"
	"installer/internal/remote"
)

const manifestFile = layout.Manifests + "/etcd.yaml"

//go:embed snapshot.sh
var snapshotScript string

// Snapshot streams a snapshot of the host's member to w. After an error, what w received must be thrown away.
func Snapshot(ctx context.Context, h *host.Host, w io.Writer) error {
	manifest, err := h.ReadFile(ctx, manifestFile)
	if err != nil {
		return err
	}
	outside, inside, err := dataFolder(manifest)
	if err != nil {
		return fmt.Errorf("%s on %s: %w", manifestFile, h.Name, err)
	}
	const name = "installer-snapshot.db"
	cmd := remote.Script("snapshot", snapshotScript, path.Join(outside, name), path.Join(inside, name),
		"--endpoints="+clientURL(h), "--cacert="+caFile, "--cert="+certFile, "--key="+keyFile)
	check := newVerifier()
	cmd.Name, cmd.Stdout = "etcdctl snapshot save", io.MultiWriter(check, w)
	if _, err := h.Query(ctx, cmd); err != nil {
		return err
	}
	return check.result()
}

// dataFolder returns where etcd's data lies on the host and in the container.
func dataFolder(manifest string) (outside, inside string, err error) {
	var pod struct {
		Spec struct {
			Containers []struct {
				Name          string
				Command, Args []string
				VolumeMounts  []struct{ Name, MountPath string }
			}
			Volumes []struct {
				Name     string
				HostPath struct{ Path string }
			}
		}
	}
	if err := yaml.Unmarshal([]byte(manifest), &pod); err != nil {
		return "", "", err
	}
	for _, container := range pod.Spec.Containers {
		if container.Name != "etcd" {
			continue
		}
		for _, flag := range slices.Concat(container.Command, container.Args) {
			if value, ok := strings.CutPrefix(flag, "--data-dir="); ok {
				inside = path.Clean(value)
			}
		}
		deepest := ""
		for _, mount := range container.VolumeMounts {
			mountPath := path.Clean(mount.MountPath)
			below, ok := strings.CutPrefix(inside+"/", mountPath+"/")
			for _, volume := range pod.Spec.Volumes {
				if ok && volume.Name == mount.Name && volume.HostPath.Path != "" && len(mountPath) > len(deepest) {
					outside, deepest = path.Join(volume.HostPath.Path, below), mountPath
				}
			}
		}
	}
	if outside == "" {
		return "", "", errors.New("found no etcd container with its --data-dir on the host")
	}
	return outside, inside, nil
}

// verifier hashes all but the last bytes that it is given, which are the hash to expect.
type verifier struct {
	hash hash.Hash
	tail []byte
	size int64
}

func newVerifier() *verifier { return &verifier{hash: sha256.New()} }

func (v *verifier) Write(p []byte) (int, error) {
	v.size += int64(len(p))
	body := max(0, len(v.tail)+len(p)-sha256.Size)
	ofTail := min(body, len(v.tail))
	v.hash.Write(v.tail[:ofTail])
	v.hash.Write(p[:body-ofTail])
	v.tail = slices.Concat(v.tail[ofTail:], p[body-ofTail:])
	return len(p), nil
}

func (v *verifier) result() error {
	const sector = 512 // a database is whole pages
	if v.size < sector || v.size%sector != sha256.Size {
		return fmt.Errorf("the etcd snapshot is cut short or has no checksum (%d bytes)", v.size)
	}
	if !bytes.Equal(v.hash.Sum(nil), v.tail) {
		return errors.New("the etcd snapshot is damaged: it does not match its checksum")
	}
	return nil
}
