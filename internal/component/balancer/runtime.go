package balancer

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/remote"
)

// ErrNoSocket means that haproxy.cfg names no Unix socket of level admin, or that nothing listens on it.
var ErrNoSocket = errors.New("haproxy has no runtime socket")

// Backend is one server of one proxy, as the running haproxy sees it.
type Backend struct {
	Proxy, Server string
	Address       netip.AddrPort // port 0 stands for the one that the client connected to
	// Up says that it gets new connections.
	Up bool
	// Maintenance says that it is disabled or draining, whatever its health.
	Maintenance bool

	checked bool
}

// Serves reports whether the backend is the node's API server.
func (b Backend) Serves(cp inventory.Node) bool {
	return b.Address.Addr() == cp.InternalAddress && b.ofAPI()
}

func (b Backend) ofAPI() bool { return b.Address.Port() == apiPort || b.Address.Port() == 0 }

func (b Backend) id() string { return b.Proxy + "/" + b.Server }

// Backends returns the servers of every proxy of the host's haproxy, whoever wrote its configuration.
func Backends(ctx context.Context, h *host.Host) ([]Backend, error) {
	r, err := findRuntime(ctx, h)
	if err != nil {
		return nil, err
	}
	return r.backends(ctx)
}

// runtime is the command socket of a running haproxy.
type runtime struct {
	host   *host.Host
	socket string
}

func findRuntime(ctx context.Context, h *host.Host) (runtime, error) {
	config, err := h.ReadFile(ctx, h.Program("haproxy").Config)
	if err != nil {
		return runtime{}, err
	}
	for line := range strings.Lines(config) {
		line, _, _ = strings.Cut(line, "#")
		words := strings.Fields(line)
		if len(words) < 3 || words[0] != "stats" || words[1] != "socket" {
			continue
		}
		path := strings.TrimPrefix(strings.Trim(words[2], `"'`), "unix@")
		if strings.HasPrefix(path, "/") && strings.Contains(strings.Join(words, " "), " level admin") {
			return runtime{h, path}, nil
		}
	}
	return runtime{}, ErrNoSocket
}

//go:embed haproxy-ask.sh
var askScript string

func (r runtime) command(line string) remote.Cmd {
	cmd := remote.Script("haproxy", askScript, r.socket, "10")
	cmd.Name, cmd.Stdin = "haproxy "+line, []byte(line+"\n")
	return cmd
}

func (r runtime) ask(ctx context.Context, line string) (string, error) {
	const couldNotConnect = 7
	output, err := r.host.Query(ctx, r.command(line))
	if exit, ok := errors.AsType[*remote.ExitError](err); ok && exit.Code == couldNotConnect {
		return "", fmt.Errorf("%w: nothing listens on %s", ErrNoSocket, r.socket)
	}
	return output, err
}

// set changes a server. haproxy answers only to complain.
func (r runtime) set(ctx context.Context, b Backend, settings ...string) error {
	prefix := "set server " + b.id() + " "
	reply, err := r.host.Run(ctx, r.command(prefix+strings.Join(settings, "; "+prefix)))
	if reply = strings.TrimSpace(reply); err == nil && reply != "" {
		return fmt.Errorf("haproxy would not change %s: %s", b.id(), reply)
	}
	return err
}

func (r runtime) backends(ctx context.Context) ([]Backend, error) {
	output, err := r.ask(ctx, "show servers state")
	if err != nil {
		return nil, err
	}
	return parseServers(output)
}

// Values in the answer to "show servers state".
const (
	stateStarting = 1
	stateRunning  = 2
	// adminDisabled is every maintenance and drain flag but 0x04, which only remembers the configuration.
	adminDisabled = 0x7b
	checkEnabled  = 0x04
)

func parseServers(output string) ([]Backend, error) {
	lines := strings.Split(strings.TrimSpace(output), "\n")
	if len(lines) < 2 || lines[0] != "1" || !strings.HasPrefix(lines[1], "#") {
		return nil, fmt.Errorf("haproxy did not list its servers, and said %q", lines[0])
	}
	columns := strings.Fields(lines[1])[1:]
	var backends []Backend
	for _, line := range lines[2:] {
		fields := strings.Fields(line)
		if len(fields) < len(columns) {
			return nil, fmt.Errorf("haproxy's list of servers is cut short at %q", line)
		}
		text := func(column string) string {
			if i := slices.Index(columns, column); i >= 0 {
				return fields[i]
			}
			return ""
		}
		number := func(column string) uint16 {
			value, _ := strconv.ParseUint(text(column), 10, 16)
			return uint16(value)
		}
		ip, _ := netip.ParseAddr(text("srv_addr")) // a socket or an unresolved name has none, and matches no node
		state, disabled := number("srv_op_state"), number("srv_admin_state")&adminDisabled != 0
		backends = append(backends, Backend{
			Proxy: text("be_name"), Server: text("srv_name"), Address: netip.AddrPortFrom(ip.Unmap(), number("srv_port")),
			Up:          (state == stateRunning || state == stateStarting) && !disabled && number("srv_uweight") > 0,
			Maintenance: disabled || number("srv_uweight") == 0,
			checked:     number("srv_check_state")&checkEnabled != 0,
		})
	}
	return backends, nil
}
