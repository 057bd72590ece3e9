package controlplane

import (
	"context"
	"errors"
	"slices"
	"time"

	"installer/internal/engine"
)

// ProvenAfter suits a Rollout. A scheduler or controller-manager passes its probes before it has judged all its flags.
const ProvenAfter = 5 * time.Second

func isElected(component string) bool {
	return component == Scheduler || component == ControllerManager
}

// leases names the Leases that the components compete for. One that a flag renames or switches off is left out.
func leases(components []string, manifests map[string]Manifest) []string {
	return slices.DeleteFunc(slices.Clone(components), func(component string) bool {
		flag := manifests[component].Flag
		return !isElected(component) || flag("leader-elect") != "true" ||
			flag("leader-elect-resource-name") != "" || flag("leader-elect-resource-namespace") != ""
	})
}

// steady is verdict, and asks too that the same containers have been healthy for some time.
func (w *watch) steady(span time.Duration) func(context.Context) error {
	var since time.Time
	var healthy [2]string
	return func(ctx context.Context) error {
		if err := w.verdict(ctx); err != nil {
			healthy = [2]string{}
			return err
		}
		if now := [2]string{w.newest[Scheduler].ID, w.newest[ControllerManager].ID}; now != healthy {
			since, healthy = time.Now(), now
		}
		if time.Since(since) < span {
			return errors.New("it has only just started")
		}
		return nil
	}
}

// prove waits until a restarted scheduler and controller-manager stay up, and some instance of each leads.
func (p *pods) prove(ctx context.Context, components []string, apiServes bool) error {
	if !slices.ContainsFunc(components, isElected) {
		return nil
	}
	w := newWatch(p.host, nil)
	err := w.explained(ctx, engine.Await(ctx, "the control plane", p.Timeout, w.steady(p.ProvenAfter)))
	if err != nil || !apiServes {
		return err
	}
	return p.Leads(ctx, leases(components, p.wanted))
}
