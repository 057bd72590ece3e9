package rollout

import (
	"cmp"
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"sync/atomic"
	"testing"
	"time"

	"installer/internal/cluster"
	"installer/internal/host"
	"installer/internal/host/hosttest"
	"installer/internal/inventory"
	"installer/internal/remote"
)

// shell runs commands on this machine.
type shell struct{ remote.Conn }

func (shell) Run(ctx context.Context, cmd remote.Cmd) ([]byte, error) {
	process := exec.CommandContext(ctx, cmd.Args[0], cmd.Args[1:]...)
	process.Env = os.Environ()
	for name, value := range cmd.Env {
		process.Env = append(process.Env, name+"="+value)
	}
	if output, err := process.CombinedOutput(); err != nil {
		return nil, &remote.ExitError{Command: cmd.String(), Code: process.ProcessState.ExitCode(), Output: string(output)}
	}
	return nil, nil
}

func TestGates(t *testing.T) {
	var asked atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/down" || asked.Add(1) == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	t.Cleanup(server.Close)
	h := host.New(inventory.Node{Name: "w1", Pool: "gpu", Roles: []inventory.Role{inventory.Worker}}, shell{})
	for name, test := range map[string]struct {
		gate inventory.Gate
		want string
	}{
		"command":       {inventory.Gate{Command: `test "$INSTALLER_NODE" = 'w1'`}, ""},
		"its output":    {inventory.Gate{Command: "echo no $((6*7)); false; true"}, "no 42"},
		"hangs":         {inventory.Gate{Command: "sleep 60"}, "rollout.gates[0].timeout sets the limit"},
		"its pool":      {inventory.Gate{Command: "false", Selector: inventory.Selector{Groups: []inventory.Role{"gpu"}}}, "exited with 1"},
		"another node":  {inventory.Gate{Command: "false", Selector: inventory.Selector{Nodes: []string{"w2"}}}, ""},
		"http":          {inventory.Gate{HTTP: server.URL + "/down"}, "503"},
		"http, at last": {inventory.Gate{HTTP: server.URL, Timeout: time.Minute}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test.gate.Timeout = cmp.Or(test.gate.Timeout, time.Second)
			inv := &inventory.Cluster{Rollout: inventory.Rollout{Gates: []inventory.Gate{test.gate}}}
			err := New(&cluster.Cluster{Source: cluster.Source{Inventory: inv}}, nil).PassGates(t.Context(), h)
			if test.want != "" {
				hosttest.WantError(t, err, test.want)
			} else if err != nil {
				t.Error(err)
			}
		})
	}
}
