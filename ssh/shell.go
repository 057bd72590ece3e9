package ssh

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	cryptossh "golang.org/x/crypto/ssh"

	"installer/internal/remote"
)

// streamWindow is how many pieces of a stream shell.sh sends ahead of the reader.
const streamWindow = 64

// largestWrite is small because a connection keeps two buffers of that size for good.
const largestWrite = 8 << 10

// shell is the client of shell.sh. One session carries every command, so a command costs one round trip,
// sudo runs once, and MaxSessions 1 is enough.
type shell struct {
	link     *link
	channel  cryptossh.Channel
	output   *bufio.Reader
	mark     []byte
	loginUID string
	requests chan []byte
	transfer transfer

	mu      sync.Mutex
	lastID  int
	pending map[int]chan reply
}

type reply struct {
	kind   string
	id     int
	detail string
	data   []byte
}

func (s *shell) alive() bool { return s.link.alive() }

func (s *shell) close() { s.link.close() }

// next reads one reply. With an error comes whatever the host printed before it.
func (s *shell) next() (reply, error) {
	var data bytes.Buffer
	for start := 0; ; { // of the last line in data
		piece, err := s.output.ReadSlice('\n')
		data.Write(piece)
		if errors.Is(err, bufio.ErrBufferFull) {
			continue
		} else if err != nil {
			return reply{data: data.Bytes()}, err
		}
		header, isHeader := bytes.CutPrefix(data.Bytes()[start:], s.mark)
		if !isHeader {
			start = data.Len()
			continue
		}
		kind, rest, _ := strings.Cut(strings.TrimSpace(string(header)), " ")
		number, detail, _ := strings.Cut(rest, " ")
		id, err := strconv.Atoi(number)
		return reply{kind, id, detail, bytes.TrimSuffix(data.Bytes()[:start], []byte("\n"))}, err
	}
}

func (s *shell) readReplies() {
	for {
		r, err := s.next()
		if err != nil {
			s.link.fail(unreachable("the connection was lost%s", outputSuffix(r.data)))
			return
		}
		s.mu.Lock()
		replies := s.pending[r.id]
		s.mu.Unlock()
		if replies != nil {
			replies <- r // never blocks: there is room for a whole window
		}
	}
}

func (s *shell) writeRequests() {
	for {
		select {
		case request := <-s.requests:
			for piece := range slices.Chunk(request, largestWrite) {
				if _, err := s.channel.Write(piece); err != nil {
					return // readReplies sees the end too, and knows more about it
				}
			}
		case <-s.link.life.Done():
			return
		}
	}
}

func (s *shell) send(ctx context.Context, request []byte) error {
	select {
	case s.requests <- request:
		return nil
	case <-s.link.life.Done():
		return context.Cause(s.link.life)
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *shell) register(room int) (id int, replies chan reply, forget func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lastID++
	id, replies = s.lastID, make(chan reply, room)
	s.pending[id] = replies
	return id, replies, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.pending, id)
	}
}

func (s *shell) run(ctx context.Context, cmd remote.Cmd) ([]byte, error) {
	text, err := program(cmd)
	if err != nil {
		return nil, err
	}
	verb, room := "run", 2
	if cmd.Stdout != nil {
		verb, room = "stream", streamWindow+2
	}
	id, replies, forget := s.register(room)
	defer forget()

	request := fmt.Appendf(nil, "%s %d %d %d\n%s%send\n", verb, id, len(text), len(cmd.Stdin), text, cmd.Stdin)
	if err := s.send(ctx, request); err != nil {
		return nil, err
	}
	stop := func() {
		go func() { _ = s.send(context.WithoutCancel(ctx), fmt.Appendf(nil, "stop %d\n", id)) }()
	}

	var output, latest []byte
	for {
		r, err := s.await(ctx, replies)
		switch {
		case err != nil:
		case r.kind == "exit":
			if cmd.Stderr != nil {
				_, _ = cmd.Stderr.Write(r.data) // the command's own result matters more
			}
			return output, exitError(cmd, r.detail, r.data, latest)
		case cmd.Stdout == nil:
			output, latest = r.data, r.data
		default:
			latest = r.data
			if _, err = cmd.Stdout.Write(r.data); err == nil {
				// If this fails, so does await, unless the command has already ended.
				_ = s.send(ctx, fmt.Appendf(nil, "more %d\n", id))
			}
		}
		if err != nil {
			stop()
			return nil, err
		}
	}
}

func (s *shell) await(ctx context.Context, replies chan reply) (reply, error) {
	select {
	case r := <-replies:
		return r, nil
	case <-ctx.Done():
		return reply{}, ctx.Err()
	case <-s.link.life.Done():
		if len(replies) > 0 {
			return <-replies, nil
		}
		return reply{}, context.Cause(s.link.life)
	}
}
