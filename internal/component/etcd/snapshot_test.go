package etcd

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/remote"
)

func sampleSnapshot() []byte {
	database := bytes.Repeat([]byte("etcd"), 1024)
	sum := sha256.Sum256(database)
	return append(database, sum[:]...)
}

func manifestWith(hostPath string) string {
	return fmt.Sprintf(`spec:
  containers:
  - name: etcd
    command: [etcd, --data-dir=/ignored, --data-dir=/var/lib/etcd/]
    volumeMounts: [{name: near, mountPath: /var/lib/et}, {name: data, mountPath: /var/lib/etcd}, {name: wide, mountPath: /var}]
  volumes: [{name: near, hostPath: {path: /near}}, {name: data, hostPath: {path: %q}}, {name: wide, hostPath: {path: /wide}}]
`, hostPath)
}

func TestVerifySnapshot(t *testing.T) {
	good := sampleSnapshot()
	if err := verifySnapshot(iotest.OneByteReader(bytes.NewReader(good))); err != nil {
		t.Error(err)
	}
	empty := sha256.Sum256(nil)
	if verifySnapshot(bytes.NewReader(empty[:])) == nil {
		t.Error("a checksum of nothing passed")
	}
	for i := range good {
		damaged := slices.Clone(good)
		damaged[i] ^= 1
		if verifySnapshot(bytes.NewReader(good[:i])) == nil || verifySnapshot(bytes.NewReader(damaged)) == nil {
			t.Fatalf("passed though cut or changed at byte %d", i)
		}
	}
}

func TestDataFolder(t *testing.T) {
	if outside, inside, err := dataFolder(manifestWith("/srv/etcd")); outside != "/srv/etcd" || inside != "/var/lib/etcd" {
		t.Errorf("got %q, %q, %v", outside, inside, err)
	}
	if _, _, err := dataFolder(""); err == nil {
		t.Error("a missing manifest gave no error")
	}
}

// shellConn runs the snapshot script here, with programs from bin.
type shellConn struct {
	remote.Conn
	bin, manifest string
}

func (c shellConn) Run(ctx context.Context, cmd remote.Cmd) ([]byte, error) {
	if strings.HasPrefix(cmd.Name, "read") {
		return []byte(c.manifest), nil
	}
	process := exec.CommandContext(ctx, cmd.Args[0], cmd.Args[1:]...)
	process.Env, process.Stdout = append(os.Environ(), "PATH="+c.bin+":"+os.Getenv("PATH")), cmd.Stdout
	return nil, process.Run()
}

func TestSnapshotLeavesNothingOnTheHost(t *testing.T) {
	good := sampleSnapshot()
	for name, test := range map[string]struct {
		saved []byte
		exit  int
		ok    bool
	}{"whole": {good, 0, true}, "cut short": {good[:1000], 0, false}, "etcdctl fails": {good, 1, false}} {
		bin, data := t.TempDir(), t.TempDir()
		crictl := fmt.Sprintf("#!/bin/sh\n[ $1 = ps ] && echo id && exit\ncp '%s/saved' '%s/installer-snapshot.db'; echo chatter; exit %d", bin, data, test.exit)
		for file, content := range map[string][]byte{"crictl": []byte(crictl), "saved": test.saved} {
			if err := os.WriteFile(filepath.Join(bin, file), content, 0o700); err != nil {
				t.Fatal(err)
			}
		}
		var received bytes.Buffer
		err := Snapshot(t.Context(), host.New(inventory.Node{}, shellConn{bin: bin, manifest: manifestWith(data)}), &received)
		if left, _ := os.ReadDir(data); (err == nil) != test.ok || test.ok && !bytes.Equal(received.Bytes(), good) || len(left) > 0 {
			t.Errorf("%s: %v, %d bytes, left %v", name, err, received.Len(), left)
		}
	}
}

func verifySnapshot(r io.Reader) error {
	check := newVerifier()
	if _, err := io.Copy(check, r); err != nil {
		return fmt.Errorf("reading the etcd snapshot: %w", err)
	}
	return check.result()
}
