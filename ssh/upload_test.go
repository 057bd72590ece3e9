package ssh

import (
	"bytes"
	"context"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"installer/internal/remote"
	"installer/internal/sshtest"
)

func modeOf(t *testing.T, file string) fs.FileMode {
	t.Helper()
	info, err := os.Stat(file)
	must(t, err)
	return info.Mode()
}

func TestAnyPathAndContentSurvive(t *testing.T) {
	onEveryHabit(t, func(t *testing.T, server *sshtest.Server, conn remote.Conn) {
		random, dir := rand.New(rand.NewPCG(3, 4)), t.TempDir()
		name := func() string { return strings.ReplaceAll(hostileText(random), "/", "") + "x" + "\n"[:random.IntN(2)] }
		for _, size := range []int{0, 1, 100, 4096, 40000, smallFile - 1, smallFile, 2*smallFile + 1} {
			target, content := dir+"/"+name()+"/"+name(), randomBytes(size)
			mode := []fs.FileMode{0o600, 0o644, 0o755, 0o4755}[random.IntN(4)]
			must(t, conn.Upload(t.Context(), remote.File{Path: target, Mode: mode, Content: bytes.NewReader(content)}))
			if read(target) != string(content) {
				t.Fatalf("%q differs", target)
			}
			if mode == 0o4755 {
				mode = 0o755 | fs.ModeSetuid
			}
			equal(t, modeOf(t, target), mode)
			equal(t, modeOf(t, filepath.Dir(target)), fs.ModeDir|0o755)
		}
		if sessions := server.Uploads.Load(); sessions > 1 {
			t.Errorf("%d SFTP sessions", sessions)
		}
	})
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

// halfway returns large content that calls do when the host has begun to stage it.
func halfway(do func()) io.Reader {
	return io.MultiReader(bytes.NewReader(randomBytes(4*smallFile)), readerFunc(func([]byte) (int, error) {
		do()
		return 0, io.EOF
	}), strings.NewReader("rest"))
}

func stagedFile(t *testing.T, server *sshtest.Server) string {
	files, _ := filepath.Glob(server.RunDir + ".*/staging.*/*")
	if len(files) != 1 {
		t.Errorf("staged: %q", files)
		return ""
	}
	return files[0]
}

func TestFailedUploadsLeaveTheTargetAlone(t *testing.T) {
	for _, options := range []sshtest.Options{{}, {NoSFTP: true}} {
		server := sshtest.Start(t, options)
		conn, dir := connect(t, newDialer(t, Options{}), server.Node()), t.TempDir()
		target := write(t, filepath.Join(dir, "file"), "old")

		damaged := halfway(func() {
			staged := stagedFile(t, server)
			if info, err := os.Stat(filepath.Dir(staged)); err != nil || info.Mode().Perm() != 0o700 {
				t.Errorf("the staging folder is not private: %v", err)
			}
			_ = os.Truncate(staged, 0)
		})
		fails(t, conn.Upload(t.Context(), remote.File{Path: target, Content: damaged}), "arrived damaged")

		cutShort := io.MultiReader(halfway(func() {}), iotest.ErrReader(io.ErrUnexpectedEOF))
		is(t, conn.Upload(t.Context(), remote.File{Path: target, Content: cutShort}), io.ErrUnexpectedEOF)
		is(t, conn.Upload(t.Context(), remote.File{Path: target, Content: iotest.ErrReader(fs.ErrPermission)}), fs.ErrPermission)

		ctx, cancel := context.WithCancel(t.Context())
		is(t, conn.Upload(ctx, remote.File{Path: target, Content: halfway(cancel)}), context.Canceled)

		fails(t, conn.Upload(t.Context(), remote.File{Path: target, Owner: "no-such-user"}), "no-such-user")
		fails(t, conn.Upload(t.Context(), remote.File{Path: "relative"}), "absolute")
		must(t, os.Mkdir(filepath.Join(dir, "folder"), 0o755))
		fails(t, conn.Upload(t.Context(), remote.File{Path: filepath.Join(dir, "folder")}), "directory")

		equal(t, read(target), "old")
		left, err := os.ReadDir(dir)
		must(t, err)
		equal(t, len(left), 2)
		eventually(t, func() bool {
			staged, _ := filepath.Glob(server.RunDir + ".*/staging.*/*")
			return len(staged) == 0
		})
	}
}

func TestOnlyLargeUploadsUseSFTP(t *testing.T) {
	server, c := plainHost(t)
	for sessions, size := range []int{smallFile - 1, smallFile} {
		must(t, c.Upload(t.Context(), remote.File{Path: filepath.Join(t.TempDir(), "file"), Content: bytes.NewReader(randomBytes(size))}))
		equal(t, int(server.Uploads.Load()), sessions)
	}
	s, err := c.(*conn).shells.get(t.Context())
	must(t, err)
	equal(t, s.sftp() != nil, true)
}
