package ssh

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/pkg/sftp"
	cryptossh "golang.org/x/crypto/ssh"

	"installer/internal/remote"
)

//go:embed upload.sh
var uploadScript string

// smallFile is the size below which a file travels with the command that places it: that is one round trip,
// and it waits in memory, where a power cut leaves no secret behind.
// It is also the size of the pieces in which a larger one travels without SFTP.
const smallFile = 1 << 20

// transfer is what the uploads of one connection share.
type transfer struct {
	once   sync.Once
	client *sftp.Client // nil if the host offers none that works

	mu     sync.Mutex
	folder string // for staging
}

func (c *conn) Upload(ctx context.Context, file remote.File) error {
	if !path.IsAbs(file.Path) || strings.HasSuffix(file.Path, "/") {
		return fmt.Errorf("upload %q: not the absolute path of a file", file.Path)
	}
	s, err := c.shells.get(ctx)
	if err != nil {
		return err
	}
	// SFTP calls take no context.
	done := make(chan error, 1)
	go func() { done <- s.upload(ctx, file) }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *shell) upload(ctx context.Context, file remote.File) error {
	if file.Content == nil {
		file.Content = bytes.NewReader(nil)
	}
	digest := sha256.New()
	content := &source{ctx: ctx, reader: io.TeeReader(file.Content, digest)}
	head, err := io.ReadAll(io.LimitReader(content, smallFile))
	if err != nil {
		return fmt.Errorf("upload %s: %w", file.Path, cmp.Or(content.err, err))
	}

	staged, input := "-", head
	if len(head) == smallFile {
		folder, err := s.stagingFolder(ctx)
		if err != nil {
			return fmt.Errorf("upload %s: %w", file.Path, err)
		}
		staged, input = path.Join(folder, rand.Text()), nil
		if err := s.stage(ctx, staged, io.MultiReader(bytes.NewReader(head), content)); err != nil {
			go func() { _, _ = s.run(context.WithoutCancel(ctx), remote.Command("rm", "-f", staged)) }()
			if content.err != nil {
				return fmt.Errorf("upload %s: %w", file.Path, content.err)
			}
			return fmt.Errorf("upload %s: %w", file.Path, s.link.explain(ctx, err))
		}
	}
	sum, mode := fmt.Sprintf("%x", digest.Sum(nil)), fmt.Sprintf("%04o", uint32(file.Mode&0o7777))
	place := remote.Script("upload", uploadScript, "place", staged, file.Path, sum, mode, file.Owner)
	place.Name, place.Stdin = "upload "+file.Path, input
	_, err = s.run(ctx, place)
	return err
}

// stage writes a new file on the host.
func (s *shell) stage(ctx context.Context, staged string, content io.Reader) error {
	client := s.sftp()
	if client == nil {
		return s.stageInPieces(ctx, staged, content)
	}
	out, err := client.OpenFile(staged, os.O_WRONLY|os.O_CREATE|os.O_EXCL)
	if err != nil {
		// The server may be read-only, or see another root folder.
		return s.stageInPieces(ctx, staged, content)
	}
	// Every write is acknowledged and the checksum has the last word, so closing is not worth a round trip.
	defer func() { go func() { _ = out.Close() }() }()
	if _, err = out.ReadFromWithConcurrency(content, 64); err == nil {
		return nil
	}
	if _, refused := errors.AsType[*sftp.StatusError](err); refused {
		// SFTP has no code for a full disk. A write by the shell gets the reason in words.
		if reason := s.stageInPieces(ctx, staged, bytes.NewReader(make([]byte, smallFile))); reason != nil {
			return reason
		}
	}
	return fmt.Errorf("write to %s: %w", path.Dir(staged), err)
}

func (s *shell) stageInPieces(ctx context.Context, staged string, content io.Reader) error {
	for {
		piece, err := io.ReadAll(io.LimitReader(content, smallFile))
		if err != nil {
			return err
		}
		cmd := remote.Script("write", `umask 077; cat >>"$1"`, staged)
		cmd.Stdin = piece
		if _, err := s.run(ctx, cmd); err != nil || len(piece) < smallFile {
			return err
		}
	}
}

// stagingFolder returns a folder that only the login user and root can enter.
func (s *shell) stagingFolder(ctx context.Context) (string, error) {
	t := &s.transfer
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.folder == "" {
		cmd := remote.Script("upload", uploadScript, "stage", s.loginUID)
		cmd.Name = "create a staging folder"
		folder, err := s.run(ctx, cmd)
		if err != nil {
			return "", err
		}
		t.folder = string(folder)
	}
	return t.folder, nil
}

// sftp returns the connection's SFTP client, or nil if the subsystem is off, sshd allows no second
// session, or a start-up file prints into the stream.
func (s *shell) sftp() *sftp.Client {
	s.transfer.once.Do(func() {
		channel, requests, err := s.link.client.OpenChannel("session", nil)
		if err != nil {
			return
		}
		go cryptossh.DiscardRequests(requests)
		go func() { _, _ = io.Copy(io.Discard, channel.Stderr()) }()
		stream := bridge(channel, "sftp")
		defer time.AfterFunc(s.link.timing.silence, func() { _ = stream.Close() }).Stop()
		if started, _ := channel.SendRequest("subsystem", true, cryptossh.Marshal(struct{ Name string }{"sftp"})); started {
			s.transfer.client, _ = sftp.NewClientPipe(stream, stream)
		}
		if s.transfer.client == nil {
			_ = stream.Close()
		}
	})
	return s.transfer.client
}

// source stops reading when the upload is cancelled, and remembers a failure that is not the host's.
type source struct {
	ctx    context.Context
	reader io.Reader
	err    error
}

func (s *source) Read(p []byte) (n int, err error) {
	if err = s.ctx.Err(); err != nil {
		return 0, err
	}
	if n, err = s.reader.Read(p); err != nil && !errors.Is(err, io.EOF) {
		s.err = err
		// SFTP would take io.ErrUnexpectedEOF, as from a truncated archive, for the end of the file.
		err = fmt.Errorf("read the content: %s", err.Error())
	}
	return n, err
}
