package host

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"sync"

	"al.essio.dev/pkg/shellescape"

	"installer/internal/remote"
)

// Probe is a read-only command that a step declares when it is built. Until a host is first changed,
// reading one probe fetches all that are declared, so a run with nothing to do costs a few round trips.
// It suits what only our own steps change; use Query for what moves by itself.
type Probe struct {
	host   *Host
	cmd    remote.Cmd
	output *string // fetched ahead, and good for one Read
}

type batch struct {
	mutex             sync.Mutex
	declared, waiting []*Probe
	expired           bool
	changes           int
}

func (b *batch) expire() {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.expired, b.declared, b.waiting = true, nil, nil
	b.changes++
}

// Rewind makes the next Read fetch all the probes anew, for the run that follows a plan.
func (h *Host) Rewind() {
	h.probes.mutex.Lock()
	defer h.probes.mutex.Unlock()
	h.probes.waiting = slices.Clone(h.probes.declared)
	for _, probe := range h.probes.waiting {
		probe.output = nil
	}
}

// Generation grows with each command that may have changed the host.
func (h *Host) Generation() int {
	h.probes.mutex.Lock()
	defer h.probes.mutex.Unlock()
	return h.probes.changes
}

// Probe declares a command, which takes arguments only: no input and no environment.
func (h *Host) Probe(cmd remote.Cmd) *Probe {
	probe := &Probe{host: h, cmd: cmd}
	h.probes.mutex.Lock()
	defer h.probes.mutex.Unlock()
	if !h.probes.expired {
		h.probes.declared, h.probes.waiting = append(h.probes.declared, probe), append(h.probes.waiting, probe)
	}
	return probe
}

// Read returns the probe's output.
func (p *Probe) Read(ctx context.Context) (string, error) {
	outputs, err := p.host.ReadAll(ctx, p)
	return strings.Join(outputs, ""), err
}

// Prints reports whether the probe has any output.
func (p *Probe) Prints(ctx context.Context) (bool, error) {
	output, err := p.Read(ctx)
	return output != "", err
}

// Is returns a function that tests the probe's output.
func (p *Probe) Is(test func(output string) bool) func(context.Context) (bool, error) {
	return func(ctx context.Context) (bool, error) {
		output, err := p.Read(ctx)
		return err == nil && test(output), err
	}
}

// ReadAll returns the outputs of some of the host's probes. Those that were not fetched ahead share one round trip.
func (h *Host) ReadAll(ctx context.Context, probes ...*Probe) ([]string, error) {
	answers := make([]*Probe, len(probes)) // copies, since other steps may be reading the same probes
	var stale []*Probe
	for i, probe := range probes {
		output, err := probe.fetchedAhead(ctx)
		if err != nil {
			return nil, err
		}
		if answers[i] = (&Probe{cmd: probe.cmd, output: output}); output == nil {
			stale = append(stale, answers[i])
		}
	}
	if len(stale) > 1 {
		if err := h.fetch(ctx, stale); err != nil {
			return nil, err
		}
	}
	outputs := make([]string, len(probes))
	for i, answer := range answers {
		var err error
		if answer.output != nil {
			outputs[i] = *answer.output
		} else if outputs[i], err = h.Query(ctx, answer.cmd); err != nil {
			return nil, err
		}
	}
	return outputs, nil
}

func (p *Probe) fetchedAhead(ctx context.Context) (*string, error) {
	probes := &p.host.probes
	probes.mutex.Lock()
	defer probes.mutex.Unlock()
	if probes.expired {
		return nil, nil
	}
	if p.output == nil && len(probes.waiting) > 0 {
		if err := p.host.fetch(ctx, probes.waiting); err != nil {
			return nil, err
		}
		probes.waiting = nil
	}
	output := p.output
	p.output = nil
	return output, nil
}

// fetch runs probes as one script. One that fails keeps no output, so Read runs it alone and gets its error.
func (h *Host) fetch(ctx context.Context, probes []*Probe) error {
	marker := rand.Text()
	var script strings.Builder
	for _, probe := range probes {
		fmt.Fprintf(&script, "%s </dev/null 2>/dev/null; printf '%s%%d%s' $?\n",
			shellescape.QuoteCommand(probe.cmd.Args), marker, marker)
	}
	output, err := h.Query(ctx, remote.Cmd{Args: []string{"sh", "-s"}, Name: "probes", Stdin: []byte(script.String())})
	if err != nil {
		return err
	}
	parts := strings.Split(output, marker)
	if len(parts) != 2*len(probes)+1 {
		return fmt.Errorf("%d probes gave %d answers", len(probes), len(parts)/2)
	}
	for i, probe := range probes {
		if parts[2*i+1] == "0" {
			probe.output = new(strings.Clone(parts[2*i])) // one that is kept must not hold on to all
		}
	}
	return nil
}
