package balancer

import (
	"context"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"sync"

	"installer/internal/event"
	"installer/internal/remote"
)

// fakeConn is a host with files, and a haproxy whose socket is /run/own.sock.
type fakeConn struct {
	remote.Conn
	files   map[string]string
	servers []*fakeServer
	// answers holds the output of other commands, by the start of their name.
	answers map[string]string
	stopped bool
	// refuse fails the commands whose name starts with it.
	refuse  string
	changes []string
}

type fakeServer struct {
	id, address  string
	port         int
	state, admin int
	unchecked    bool
}

func (c *fakeConn) Upload(_ context.Context, file remote.File) error {
	content, err := io.ReadAll(file.Content)
	c.files[file.Path] = string(content)
	c.changes = append(c.changes, "write "+file.Path)
	return err
}

func (c *fakeConn) Run(_ context.Context, cmd remote.Cmd) ([]byte, error) {
	name, last := cmd.String(), cmd.Args[len(cmd.Args)-1]
	verb, _, _ := strings.Cut(name, " ")
	switch {
	case c.refuse != "" && strings.HasPrefix(name, c.refuse):
		return nil, &remote.ExitError{Command: name, Code: 1, Output: "refused"}
	case verb == "probes": // each fails, and is then run alone
		var statuses string
		for _, after := range strings.Split(string(cmd.Stdin), "2>/dev/null; printf '")[1:] {
			format, _, _ := strings.Cut(after, "'")
			statuses += fmt.Sprintf(format, 1)
		}
		return []byte(statuses), nil
	case verb == "read":
		return []byte(c.files[last]), nil
	case verb == "rm":
		delete(c.files, last)
	case verb == "list":
		var listing string
		for file := range c.files {
			if path.Dir(file) == last {
				listing += path.Base(file) + "\n"
			}
		}
		return []byte(listing), nil
	case verb == "describe" && c.files[last] != "":
		return []byte("644 root root 0 0\n" + c.files[last]), nil
	case verb == "haproxy" && (c.stopped || !slices.Contains(cmd.Args, "/run/own.sock")):
		return nil, &remote.ExitError{Command: name, Code: 7}
	case verb == "haproxy":
		return []byte(c.haproxy(strings.TrimSpace(string(cmd.Stdin)))), nil
	}
	for prefix, answer := range c.answers {
		if strings.HasPrefix(name, prefix) {
			return []byte(answer), nil
		}
	}
	return nil, nil
}

func (c *fakeConn) haproxy(line string) string {
	if line == "show servers state" {
		answer := "1\n# be_id be_name srv_id srv_name srv_addr srv_op_state srv_admin_state srv_uweight srv_check_state srv_port\n"
		for _, s := range c.servers {
			proxy, name, _ := strings.Cut(s.id, "/")
			check := 6
			if s.unchecked {
				check = 0
			}
			answer += fmt.Sprintln(2, proxy, 1, name, s.address, s.state, s.admin, 1, check, s.port)
		}
		return answer + "\n"
	}
	for command := range strings.SplitSeq(line, "; ") {
		id, setting, _ := strings.Cut(strings.TrimPrefix(command, "set server "), " ")
		c.changes = append(c.changes, id+" "+setting)
		s := c.servers[slices.IndexFunc(c.servers, func(s *fakeServer) bool { return s.id == id })]
		switch setting {
		case "state maint":
			s.state, s.admin = 0, 1
		case "state ready":
			s.state, s.admin = stateRunning, 0
		}
	}
	return "\n"
}

type warnings struct {
	mutex    sync.Mutex
	messages []string
}

func (w *warnings) Emit(e event.Event) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if e.Kind == event.Warning {
		w.messages = append(w.messages, e.Message)
	}
}
