package balancer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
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
	// patience is how long a host that is not vital may take.
	patience = 30 * time.Second
)

// Pool takes control planes out of every haproxy and puts them back. It is safe for concurrent use.
type Pool struct {
	members []*member
	warned  sync.Map
}

type member struct {
	host    *host.Host
	records *host.Probe
	// taking keeps two control planes from each counting on the other to stay.
	taking sync.Mutex
	// owed has the control planes that it could not be told to put back, by name.
	owed sync.Map
	// failed says that it has used up its patience once, and gets only single tries.
	failed atomic.Bool
}

// NewPool returns the pool of some hosts that run haproxy. With none, its methods do nothing.
func NewPool(hosts []*host.Host) *Pool {
	pool := &Pool{}
	for _, h := range hosts {
		records := h.Probe(remote.Script("list", `[ ! -d "$1" ] || exec ls "$1"`, takenOutFolder))
		pool.members = append(pool.members, &member{host: h, records: records})
	}
	return pool
}

// Vital reports whether a run depends on a host's haproxy. That of a worker, or of a node that has yet to join, serves
// only its own host, and must not hold up the cluster.
func Vital(h *host.Host) bool {
	return h.Is(inventory.Balancer) || h.Is(inventory.ControlPlane) && h.Facts.State.Member()
}

// TakeOut stops new connections to a control plane, and lets those that exist be. It leaves alone the last
// live backend, one that the operator disabled, and a haproxy without a runtime socket.
func (p *Pool) TakeOut(ctx context.Context, cp inventory.Node) error {
	var warned sync.Map
	return p.each(ctx, func(ctx context.Context, m *member) error {
		m.owed.Delete(cp.Name)
		if err := m.settle(ctx); err != nil {
			return err
		}
		last, err := m.takeOut(ctx, cp)
		for _, proxy := range last {
			m.warn(ctx, &warned, "haproxy has no live backend but %s in %s, "+
				"so it stays in and the API pauses while it restarts", cp.Name, proxy)
		}
		if !errors.Is(err, ErrNoSocket) {
			return err
		}
		if m.host.Is(inventory.Balancer) || m.host.Facts.State.Member() {
			m.warn(ctx, &p.warned, "%v, so control planes stay in it while they restart and some requests may fail; "+
				"to drain them, it needs a Unix `stats socket` with `level admin`", err)
		}
		return nil
	})
}

// warn says a thing once for each balancer, and once for all the other nodes, which may be thousands.
func (m *member) warn(ctx context.Context, warned *sync.Map, format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	key := [2]string{text}
	if m.host.Is(inventory.Balancer) {
		key[1] = m.host.Name
	}
	if _, told := warned.LoadOrStore(key, true); !told {
		engine.Warn(ctx, "%s: %s", m.host.Name, text)
	}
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
	return p.each(ctx, func(ctx context.Context, m *member) error {
		if !Vital(m.host) {
			m.owed.Store(cp.Name, debt{cp, await})
			return m.settle(ctx)
		}
		return m.undo(ctx, cp, await)
	})
}

// debt is a call of undo that has yet to succeed.
type debt struct {
	cp    inventory.Node
	await bool
}

// settle catches up with what a host has missed while it did not answer.
func (m *member) settle(ctx context.Context) (err error) {
	m.owed.Range(func(name, value any) bool {
		owed, _ := value.(debt)
		if err = m.undo(ctx, owed.cp, owed.await); err == nil {
			m.owed.Delete(name)
		}
		return err == nil
	})
	return err
}

func (m *member) undo(ctx context.Context, cp inventory.Node, await bool) error {
	ours, err := m.recorded(ctx, cp)
	if err != nil || len(ours) == 0 {
		return err
	}
	// A haproxy that has stopped has forgotten what we told it.
	if err := m.putBack(ctx, cp, ours, await); err != nil && !errors.Is(err, ErrNoSocket) {
		return err
	}
	return m.host.Do(ctx, remote.Command("rm", "-f", "--", recordOf(cp)))
}

// TakenOut returns the sorted names of the control planes that were taken out and not put back.
func (p *Pool) TakenOut(ctx context.Context) ([]string, error) {
	var mutex sync.Mutex
	var names []string
	err := p.each(ctx, func(ctx context.Context, m *member) error {
		listing, err := m.records.Read(ctx)
		mutex.Lock()
		defer mutex.Unlock()
		names = append(names, strings.Fields(listing)...)
		return err
	})
	if err != nil {
		return nil, err
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

// each works on all hosts at once. One that is not vital has a time limit, and its failure is a warning.
func (p *Pool) each(ctx context.Context, do func(context.Context, *member) error) error {
	failures := make([]error, len(p.members))
	var group sync.WaitGroup
	for i, m := range p.members {
		group.Go(func() {
			if Vital(m.host) {
				failures[i] = onHost(m.host, do(ctx, m))
			} else {
				m.try(ctx, do)
			}
		})
	}
	group.Wait()
	return cmp.Or(errors.Join(failures...), ctx.Err())
}

func (m *member) try(ctx context.Context, do func(context.Context, *member) error) {
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var cause error
	err := engine.Await(limited, "the haproxy of "+m.host.Name, patience, func(ctx context.Context) error {
		if cause = do(ctx, m); cause != nil && m.failed.Load() {
			return engine.Final(cause)
		}
		return cause
	})
	if err != nil && ctx.Err() == nil && !m.failed.Swap(true) {
		engine.Warn(ctx, "%s: the run goes on without its haproxy, which `installer apply` sets right: %v",
			m.host.Name, cmp.Or(cause, err))
	}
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

// takeOut returns the proxies in which the control plane stays, as their last live backend.
func (m *member) takeOut(ctx context.Context, cp inventory.Node) (last []string, err error) {
	m.taking.Lock()
	defer m.taking.Unlock()
	r, backends, err := m.servers(ctx)
	if err != nil {
		return last, err
	}
	ours, err := m.recorded(ctx, cp)
	if err != nil {
		return last, err
	}
	for _, b := range backends {
		if !b.Serves(cp) || b.Maintenance {
			continue
		}
		remains := func(other Backend) bool { return other.Proxy == b.Proxy && other.Up && !other.Serves(cp) }
		if !slices.ContainsFunc(backends, remains) {
			last = append(last, b.Proxy)
			continue
		}
		if !slices.Contains(ours, b.id()) {
			ours = append(ours, b.id())
			if err := m.host.Write(ctx, recordOf(cp), 0o644, strings.Join(ours, "\n")+"\n"); err != nil {
				return last, err
			}
		}
		if err := r.set(ctx, b, "state maint"); err != nil {
			return last, err
		}
	}
	return last, nil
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
