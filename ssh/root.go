package ssh

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"time"

	cryptossh "golang.org/x/crypto/ssh"

	"installer/internal/secret"
)

//go:embed shell.sh
var shellScript string

// The launchers are all that the login shell sees, and mean the same to sh, fish and tcsh.
// read takes one line and no more, so what follows it is left for sudo or the root shell.
const (
	launcher    = `sh -c 'read -r line; eval "$line"'`
	ttyLauncher = `sh -c 'stty raw -echo -iexten; echo installer:raw; read -r line; eval "$line"'`
	ttyIsRaw    = "installer:raw"
)

// loader proves that it is root, then reads the script and runs it. Its arguments are the login's
// user ID, a random word and the script's size.
const loader = `sh -c '[ "$(id -u)" = 0 ] || { echo "the user ID is not 0"; exit 1; }; echo "$2:root"; ` +
	`eval "$(dd bs=65536 count="$3" iflag=count_bytes,fullblock status=none)"' installer "$(id -ru)"`

var errNeedsTTY = errors.New("sudo requires a terminal")

// account is the user who logs in, and how that user becomes root.
type account struct {
	user     string
	password secret.Value
	tty      bool
}

// startShell opens the root shell on a new link.
func startShell(ctx context.Context, l *link, who account) (*shell, error) {
	defer context.AfterFunc(ctx, l.close)()
	limit := l.timing.login
	defer time.AfterFunc(limit, func() {
		l.fail(fmt.Errorf("logged in as %s, but no root shell started within %s: "+
			"a start-up file or sudo may be waiting for input", who.user, limit))
	}).Stop()

	channel, err := l.openSession(ctx)
	if err != nil {
		return nil, err
	}
	s := &shell{
		link: l, channel: channel, output: bufio.NewReader(channel), mark: []byte(rand.Text()),
		requests: make(chan []byte), pending: map[int]chan reply{},
	}
	if err := s.launch(who); err != nil {
		_ = channel.Close()
		return nil, l.explain(ctx, err)
	}
	go s.readReplies()
	go s.writeRequests()
	return s, nil
}

func (s *shell) launch(who account) error {
	// What the login shell says on standard error is all that explains an expired password or a nologin shell.
	stderr := make(chan []byte, 1)
	go func() {
		text, _ := io.ReadAll(io.LimitReader(s.channel.Stderr(), 64<<10))
		_, _ = io.Copy(io.Discard, s.channel.Stderr())
		stderr <- text
	}()
	if err := s.exec(who.tty); err != nil {
		return err
	}

	word := rand.Text()
	started, prompt, root := word+":started", word+":password", word+":root"
	load := fmt.Sprintf("%s %s %d", loader, word, len(shellScript))
	line := fmt.Sprintf(`exec 2>&1; echo %s; export LC_ALL=C; unset LANGUAGE; `, started)
	payload := shellScript + string(s.mark) + "\n"
	if who.user == "root" {
		// No sudo will compete for the input, so the script need not wait for the proof.
		line, payload = line+"exec "+load+"\n"+payload, ""
	} else {
		ask := "-n"
		if who.password != "" {
			ask = "-S -p " + prompt
		}
		line += fmt.Sprintf(`[ "$(id -u)" = 0 ] || set -- sudo -H %s --; exec "$@" %s`+"\n", ask, load)
	}
	s.write(line)
	// cloud-init lets the key in, prints this in place of any command, and hangs up ten seconds later.
	redirected := ` rather than the user "` + who.user + `"`
	if found, text := s.expect(started, redirected); found == redirected {
		return otherUserWanted(who, text)
	} else if found == "" {
		return fmt.Errorf("logged in as %s, but the login shell did not run sh%s",
			who.user, outputSuffix(append(text, <-stderr...)))
	}

	found, text := s.expect(root, prompt)
	if found == prompt {
		s.write(who.password.Reveal() + "\n")
		if found, text = s.expect(root, prompt); found == prompt {
			return wrongSudoPassword(who)
		}
	}
	if found == "" {
		return sudoError(who, text)
	}
	s.write(payload)
	ready, err := s.next()
	if err != nil {
		return fmt.Errorf("the root shell did not start%s", outputSuffix(ready.data))
	}
	s.loginUID = ready.detail
	return nil
}

func (s *shell) exec(tty bool) error {
	command := launcher
	if tty {
		command = ttyLauncher
		granted, err := s.channel.SendRequest("pty-req", true, cryptossh.Marshal(struct {
			Term                         string
			Columns, Rows, Width, Height uint32
			Modes                        string
		}{Term: "dumb", Columns: 80, Rows: 24, Modes: "\x00"}))
		if err != nil || !granted {
			return errors.New("sudo requires a terminal (requiretty), and sshd grants none (PermitTTY)")
		}
	}
	// The reply is not worth a round trip: the output shows whether the command started.
	if _, err := s.channel.SendRequest("exec", false, cryptossh.Marshal(struct{ Command string }{command})); err != nil {
		return unreachable("the connection was lost")
	}
	if tty {
		if found, text := s.expect(ttyIsRaw); found == "" {
			return fmt.Errorf("the login shell did not run sh on a terminal%s", outputSuffix(text))
		}
	}
	return nil
}

// write leaves a failed write for the next read to report, along with what the host printed.
func (s *shell) write(text string) { _, _ = io.WriteString(s.channel, text) }

// expect reads up to the first of the words, or to the end, where it returns no word.
func (s *shell) expect(words ...string) (found string, before []byte) {
	for {
		b, err := s.output.ReadByte()
		if err != nil {
			return "", before
		}
		if before = append(before, b); len(before) > 64<<10 {
			before = before[32<<10:]
		}
		for _, word := range words {
			if text, ok := bytes.CutSuffix(before, []byte(word)); ok {
				return word, text
			}
		}
	}
}

const nameAnotherUser = "set username to the image's own user, such as ubuntu, debian, rocky or ec2-user"

// cloud-init says NONE for an image with no default user.
var wantedUser = regexp.MustCompile(`the user "([a-z_][\w.-]*)"$`)

func otherUserWanted(who account, text []byte) error {
	if user := wantedUser.FindSubmatch(text); user != nil {
		return fmt.Errorf("the host does not let %s log in: set username to %s", who.user, user[1])
	}
	return fmt.Errorf("the host does not let %s log in: %s", who.user, nameAnotherUser)
}

func wrongSudoPassword(who account) error {
	return fmt.Errorf("wrong sudo password for %s: check sudo_password", who.user)
}

func sudoError(who account, output []byte) error {
	text := strings.ToLower(string(output))
	says := func(phrase string) bool { return strings.Contains(text, phrase) }
	switch {
	case who.user == "root":
		return fmt.Errorf("the root shell did not start%s", outputSuffix(output))
	case says("must have a tty") && !who.tty:
		return errNeedsTTY
	case says("incorrect password"), says("authentication failed"), says("incorrect authentication"):
		return wrongSudoPassword(who)
	case says("password is required"), says("authentication is required"):
		return fmt.Errorf("sudo asks %s for a password: set sudo_password, or permit sudo without one", who.user)
	case says("sudo: not found"), says("sudo: command not found"):
		return fmt.Errorf("%s is not root, and sudo is not installed", who.user)
	}
	// sudo quotes the command that it refuses, which tells the user nothing.
	if head, _, quoted := bytes.Cut(output, []byte(" to execute '")); quoted {
		output = fmt.Appendf(nil, "%s to run sh as root", head)
	}
	return fmt.Errorf("%s is not permitted to use sudo%s", who.user, outputSuffix(output))
}
