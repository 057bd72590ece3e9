package sim

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/crypto/ssh"
)

// loginLine finds the random word and the size of the script in the first line that the installer sends.
var loginLine = regexp.MustCompile(`(\w+) (\d+)\n$`)

// rootShell speaks for the login shell, sudo and shell.sh.
func (h *host) rootShell(session context.Context, channel ssh.Channel) {
	defer channel.Close()
	input := bufio.NewReader(channel)
	line := func() string { text, _ := input.ReadString('\n'); return text }
	take := func(size string) string {
		count, _ := strconv.ParseInt(size, 10, 64)
		var text strings.Builder
		_, _ = io.CopyN(&text, input, count) // the end of the input shows in the next line
		return text.String()
	}
	login := loginLine.FindStringSubmatch(line())
	if login == nil {
		return
	}
	_, _ = fmt.Fprintf(channel, "%s:started\n%[1]s:root\n", login[1])
	take(login[2])
	mark := strings.TrimSpace(line())
	replies := make(chan string)
	go func() {
		for reply := fmt.Sprintf("\n%s ready 0 1000\n", mark); ; {
			_, _ = io.WriteString(channel, reply)
			select {
			case reply = <-replies:
			case <-session.Done():
				return
			}
		}
	}()
	stops := map[string]context.CancelFunc{}
	for request := strings.Fields(line()); len(request) > 1; request = strings.Fields(line()) {
		verb, id := request[0], request[1]
		if verb == "stop" {
			stops[id]()
		}
		if verb != "run" && verb != "stream" {
			continue
		}
		program, stdin := take(request[2]), take(request[3])
		if line() != "end\n" {
			return
		}
		ctx, stop := context.WithCancel(session)
		stops[id] = stop
		go func() {
			defer stop()
			argv, env := readProgram(program)
			h.mutex.Lock()
			output, err := h.serve(ctx, session, argv, env, stdin)
			h.mutex.Unlock()
			code, complaint := status(err)
			select {
			case replies <- fmt.Sprintf("%s\n%s out %s\n%s\n%[2]s exit %[3]s %[5]d\n", output, mark, id, complaint, code):
			case <-session.Done():
			}
		}()
	}
}
