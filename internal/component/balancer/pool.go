package balancer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/layout"
	"installer/internal/remote"
)

const (
	// takenOutFolder has a file for each control plane that we took out, with one proxy/server on each line.
	takenOutFolder = layout.State + "/taken-out"
	upTimeout      = 2 * time.Minute
)

// Pool takes control planes out of every haproxy and puts them back. It is safe for concurrent use.
type Pool struct {
	members []*member
}

type member struct {
	host    *host.Host
	records *host.Probe
	// taking keeps two control planes from each counting on the other to stay.
	taking sync.Mutex
	warned sync.Once
}

// NewPool returns the pool of some balancers. With none, its methods do nothing.
func NewPool(balancers []*host.Host) *Pool {
	pool := &Pool{}
	for _, h := range balancers {
		records := h.Probe(remote.Script("list", `[ ! -d "$1" ] || exec ls "$1"`, takenOutFolder))
		pool.members = append(pool.members, &member{host: h, records: records})
	}
	return pool
}

// TakeOut stops new connections to a control plane, and lets those that exist be. It leaves alone the last
// live backend, one that the operator disabled, and a haproxy without a runtime socket.
func (p *Pool) TakeOut(ctx context.Context, cp inventory.Node) error {
	return p.each(func(m *member) error {
		err := m.takeOut(ctx, cp)
		if !errors.Is(err, ErrNoSocket) {
			return err
		}
		m.warned.Do(func() {
			engine.Warn(ctx, "%s: %v, so control planes stay in it while they restart and some requests may fail",
				m.host.Name, err)
		})
		return nil
	})
}

// PutBack undoes TakeOut, of this run or an interrupted one, and waits until haproxy finds the control plane up.
func (p *Pool) PutBack(ctx context.Context, cp inventory.Node) error {
	return p.undo(ctx, cp, true)
}

// Forget is PutBack for a control plane that has left the cluster. If still listed, it stays down by its health check.
func (p *Pool) Forget(ctx context.Context, cp inventory.Node) error {
	return p.undo(ctx, cp, false)
}

func (p *Pool) undo(ctx context.Context, cp inventory.Node, await bool) error {
	return p.each(func(m *member) error {
		ours, err := m.recorded(ctx, cp)
		if err != nil || len(ours) == 0 {
			return err
		}
		// A haproxy that has stopped has forgotten what we told it.
		if err := m.putBack(ctx, cp, ours, await); err != nil && !errors.Is(err, ErrNoSocket) {
			return err
		}
		return m.host.Do(ctx, remote.Command("rm", "-f", "--", recordOf(cp)))
	})
}

// TakenOut returns the sorted names of the control planes that were taken out and not put back.
func (p *Pool) TakenOut(ctx context.Context) ([]string, error) {
	listings := make([]string, len(p.members))
	err := p.each(func(m *member) (err error) {
		listings[slices.Index(p.members, m)], err = m.records.Read(ctx)
		return err
	})
	if err != nil {
		return nil, err
	}
	return slices.Compact(slices.Sorted(strings.FieldsSeq(strings.Join(listings, " ")))), nil
}

func (p *Pool) each(do func(*member) error) error {
	failures := make([]error, len(p.members))
	var group sync.WaitGroup
	for i, m := range p.members {
		group.Go(func() { failures[i] = onHost(m.host, do(m)) })
	}
	group.Wait()
	return errors.Join(failures...)
}

func recordOf(cp inventory.Node) string { return takenOutFolder + "/" + cp.Name }

func (m *member) recorded(ctx context.Context, cp inventory.Node) ([]string, error) {
	record, err := m.host.ReadFile(ctx, recordOf(cp))
	return strings.Fields(record), err
}

func (m *member) servers(ctx context.Context) (runtime, []Backend, error) {
	r, err := findRuntime(ctx, m.host)
	if err != nil {
		return r, nil, err
	}
	backends, err := r.backends(ctx)
	return r, backends, err
}

func (m *member) takeOut(ctx context.Context, cp inventory.Node) error {
	m.taking.Lock()
	defer m.taking.Unlock()
	r, backends, err := m.servers(ctx)
	if err != nil {
		return err
	}
	ours, err := m.recorded(ctx, cp)
	if err != nil {
		return err
	}
	for _, b := range backends {
		if !b.Serves(cp) || b.Maintenance {
			continue
		}
		remains := func(other Backend) bool { return other.Proxy == b.Proxy && other.Up && !other.Serves(cp) }
		if !slices.ContainsFunc(backends, remains) {
			engine.Warn(ctx, "%s: haproxy has no live backend but %s in %s, "+
				"so it stays in and the API pauses while it restarts", m.host.Name, cp.Name, b.Proxy)
			continue
		}
		if !slices.Contains(ours, b.id()) {
			ours = append(ours, b.id())
			if err := m.host.Write(ctx, recordOf(cp), 0o644, strings.Join(ours, "\n")+"\n"); err != nil {
				return err
			}
		}
		if err := r.set(ctx, b, "state maint"); err != nil {
			return err
		}
	}
	return nil
}

func (m *member) putBack(ctx context.Context, cp inventory.Node, ours []string, await bool) error {
	r, backends, err := m.servers(ctx)
	if err != nil {
		return err
	}
	for _, b := range backends {
		if !b.Maintenance || !slices.Contains(ours, b.id()) {
			continue
		}
		settings := []string{"state ready"}
		if b.checked {
			// haproxy takes a server that leaves maintenance for healthy. This way it must pass a check first.
			settings = []string{"state drain", "health down", "state ready"}
		}
		if err := r.set(ctx, b, settings...); err != nil {
			return err
		}
	}
	if !await {
		return nil
	}
	return r.awaitUp(ctx, cp)
}

func (r runtime) awaitUp(ctx context.Context, cp inventory.Node) error {
	return engine.Await(ctx, "haproxy to find "+cp.Name+" up", upTimeout, func(ctx context.Context) error {
		backends, err := r.backends(ctx)
		if errors.Is(err, ErrNoSocket) {
			return engine.Final(err)
		}
		for _, b := range backends {
			if b.Serves(cp) && !b.Up && !b.Maintenance {
				return fmt.Errorf("%s fails its health check at %s", b.id(), b.Address)
			}
		}
		return err
	})
}
