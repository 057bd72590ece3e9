package balancer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"installer/internal/diag"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/remote"
)

// bench is one balancer with an operator's own haproxy.cfg, which lists cp1 and cp2.
type bench struct {
	*fakeConn
	*warnings
	ctx           context.Context
	host          *host.Host
	controlPlanes []inventory.Node
}

func newBench(t *testing.T) *bench {
	inv := sample("192.0.2.")
	b := &bench{warnings: &warnings{}, controlPlanes: controlPlanesOf(inv), fakeConn: &fakeConn{
		files: map[string]string{haproxyConfig: "global\n # stats socket /run/old.sock level admin\n stats socket /run/view.sock level user\n" +
			" stats  socket unix@/run/own.sock mode 660\tlevel admin # ours\n"},
		servers: []*fakeServer{
			{id: "web/one", address: "192.0.2.13", port: 443, state: stateRunning},
			{id: "k8s/one", address: "192.0.2.13", port: 6443, state: stateRunning},
			{id: "k8s/two", address: "192.0.2.14", port: 6443, state: stateRunning},
		},
	}}
	b.ctx, b.host = engine.WithSink(t.Context(), b.warnings), hostOf(inv.Nodes[0], b.fakeConn)
	must(t, b.host.Do(b.ctx, remote.Command("true"))) // from here on, probes run one by one
	return b
}

func (b *bench) pool() *Pool { return NewPool([]*host.Host{b.host}) }

func (b *bench) expect(t *testing.T, warnings int, changes ...string) {
	t.Helper()
	if !slices.Equal(b.changes, changes) || len(b.messages) != warnings {
		t.Errorf("changes %q and warnings %q; want %q and %d", b.changes, b.messages, changes, warnings)
	}
	b.changes, b.messages = nil, nil
}

func TestAnotherRunPutsBackWhatWasTakenOut(t *testing.T) {
	b := newBench(t)
	for range 2 {
		must(t, b.pool().TakeOut(b.ctx, b.controlPlanes[0]))
	}
	b.expect(t, 0, "write "+takenOutFolder+"/cp1", "k8s/one state maint")
	if names, err := b.pool().TakenOut(b.ctx); fmt.Sprint(names) != "[cp1]" {
		t.Errorf("taken out: %v, %v", names, err)
	}
	for range 2 {
		must(t, b.pool().PutBack(b.ctx, b.controlPlanes[0]))
	}
	b.expect(t, 0, "k8s/one state drain", "k8s/one health down", "k8s/one state ready")
	if names, err := b.pool().TakenOut(b.ctx); len(names) > 0 || err != nil {
		t.Errorf("still taken out: %v, %v", names, err)
	}
}

func TestAServerWithoutChecksIsNeverMarkedDown(t *testing.T) {
	b := newBench(t)
	b.servers[1].unchecked = true
	must(t, b.pool().TakeOut(b.ctx, b.controlPlanes[0]))
	b.changes = nil
	must(t, b.pool().PutBack(b.ctx, b.controlPlanes[0]))
	b.expect(t, 0, "k8s/one state ready")
}

func TestWhatIsLeftAlone(t *testing.T) {
	for name, test := range map[string]struct {
		arrange  func(*bench)
		warnings int
	}{
		"the last live backend":    {func(b *bench) { b.servers[2].state = 0 }, 2},
		"disabled by the operator": {func(b *bench) { b.servers[1].admin = 1 }, 0},
		"drained by the operator":  {func(b *bench) { b.servers[1].admin = 8 }, 0},
		"not listed":               {func(b *bench) { b.servers[1].address = "192.0.2.99" }, 0},
		"no socket":                {func(b *bench) { b.files[haproxyConfig] = "listen api\n" }, 1},
		"not running":              {func(b *bench) { b.stopped = true }, 1},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t)
			test.arrange(b)
			pool := b.pool()
			for range 2 {
				must(t, pool.TakeOut(b.ctx, b.controlPlanes[0]))
				must(t, pool.PutBack(b.ctx, b.controlPlanes[0]))
			}
			b.expect(t, test.warnings)
		})
	}
}

func TestTheRecordStaysUntilTheBackendIsUp(t *testing.T) {
	b := newBench(t)
	must(t, b.pool().TakeOut(b.ctx, b.controlPlanes[0]))
	b.servers[1].admin = 0 // enabled by an interrupted PutBack, and still down
	ctx, cancel := context.WithTimeout(b.ctx, time.Millisecond)
	defer cancel()
	if err := b.pool().PutBack(ctx, b.controlPlanes[0]); err == nil || b.files[recordOf(b.controlPlanes[0])] == "" {
		t.Errorf("got %v and files %v", err, b.files)
	}
}

func TestBackends(t *testing.T) {
	b := newBench(t)
	b.servers[2].admin = 4 // "disabled" in the file, and enabled since
	backends, err := Backends(b.ctx, b.host)
	must(t, err)
	if got := fmt.Sprint(backends[2]); got != "{k8s two 192.0.2.14:6443 true false true}" {
		t.Errorf("got %s", got)
	}
	b.stopped = true
	if _, err := Backends(b.ctx, b.host); !errors.Is(err, ErrNoSocket) {
		t.Errorf("got %v", err)
	}
	for _, answer := range []string{"", "Permission denied\n", "1\n# be_name srv_name\nk8s"} {
		if _, err := parseServers(answer); err == nil {
			t.Errorf("%q was accepted", answer)
		}
	}
}

func TestARefusedConfigurationChangesNothing(t *testing.T) {
	b, inv := newBench(t), sample("192.0.2.")
	b.refuse = "check /usr/sbin/haproxy -c"
	if err := engine.Converge(b.ctx, HAProxy(b.host, inv, b.controlPlanes, nil)); !diag.IsRefusal(err) {
		t.Errorf("got %v", err)
	}
	b.expect(t, 0)
}

func TestKeptConfiguration(t *testing.T) {
	for present, wantWrite := range map[string]bool{"listen api\n bind :6443\n": false, "global\n daemon\n": true, "": true} {
		b, inv := newBench(t), sample("192.0.2.")
		inv.Services.LoadBalancer.HAProxy.KeepConfigsUpdated = false
		b.files[haproxyConfig] = present
		changes, err := HAProxy(b.host, inv, b.controlPlanes, nil).Check(b.ctx)
		must(t, err)
		if slices.ContainsFunc(changes, func(c engine.Change) bool { return c.Name == haproxyConfig }) != wantWrite {
			t.Errorf("with %q: %v", present, changes)
		}
	}
}

func TestEdited(t *testing.T) {
	b, inv := newBench(t), sample("192.0.2.")
	ours, _ := renderHAProxy(b.host.Node, inv, b.controlPlanes)
	for present, want := range map[string]bool{ours: false, strings.Replace(ours, "server cp1", "#server cp1", 1): true} {
		b.files[haproxyConfig] = present
		if got, err := Edited(b.ctx, b.host, inv, b.controlPlanes); got != want || err != nil {
			t.Errorf("got %v, %v; want %v", got, err, want)
		}
	}
}

func TestKeepalivedKeepsItsPasswordOutOfPlans(t *testing.T) {
	b := newBench(t)
	changes, err := Keepalived(b.host, sample("192.0.2.")).Check(b.ctx)
	must(t, err)
	if text := fmt.Sprint(changes); !strings.Contains(text, keepalivedConfig) || strings.Contains(text, "sesame") {
		t.Errorf("got %s", text)
	}
}

func TestWithoutAVIPOnlyOurKeepalivedIsStopped(t *testing.T) {
	for found, want := range map[string]int{"": 0, "running\n": 0, "ours\n": 1} {
		b := newBench(t)
		b.answers = map[string]string{"find keepalived": found}
		if changes, err := Keepalived(b.host, &inventory.Cluster{}).Check(b.ctx); len(changes) != want || err != nil {
			t.Errorf("with %q: %v, %v", found, changes, err)
		}
	}
}

func TestEachVIPNeedsExactlyOneHolder(t *testing.T) {
	inv := sample("192.0.2.")
	for want, addresses := range map[string][]string{
		"<nil>":               {"192.0.2.250", "192.0.2.25"},
		"no balancer holds":   {"192.0.2.25", "192.0.2.25"},
		"lb1 and lb2 at once": {"192.0.2.250", "192.0.2.250"},
	} {
		var balancers []*host.Host
		for i, address := range addresses {
			listing := "2: ens3    inet " + address + "/32 scope global vip_0123456789\n"
			balancers = append(balancers, hostOf(inv.Nodes[i], &fakeConn{answers: map[string]string{"ip": listing}}))
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		if err := engine.Converge(ctx, AwaitVIPs(balancers, inv)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v; want %s", err, want)
		}
		cancel()
	}
}
