package savedplan

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"installer/internal/cluster"
	"installer/internal/engine"
	"installer/internal/fingerprint"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/remote"
)

// Step is one that changes something, or may.
type Step struct {
	Name    string   `json:"name"`
	Host    string   `json:"host,omitempty"`
	Pending bool     `json:"pending,omitempty"`
	Changes []Change `json:"changes,omitempty"`
}

// Change names one change. Its digest covers all that a plan shows of it, and the content that a plan hides.
type Change struct {
	Op     engine.Op `json:"op"`
	Kind   string    `json:"kind"`
	Name   string    `json:"name"`
	Digest string    `json:"digest"`
}

// steps are sorted, since the order of a run follows etcd's leader.
func (s Subject) steps(ctx context.Context, key fingerprint.Key, plan *engine.Result) ([]Step, error) {
	contents, err := hiddenContents(ctx, s.Cluster, plan)
	steps, controlPlanes := []Step{}, cluster.Names(s.Cluster.With(inventory.ControlPlane))
	for _, found := range plan.Steps {
		step := Step{Name: s.Redact(found.Name), Host: found.Host, Pending: fingerprint.Pending(found)}
		for _, c := range fingerprint.Changes(found) {
			if slices.Contains(controlPlanes, found.Host) { // which of them is the canary follows etcd's leader too
				if c.Canary = false; c.Kind == "soak" {
					continue
				}
			}
			digest := key.Sum(found.Name, found.Host, steady(c), contents[found.Host][c.Name])
			step.Changes = append(step.Changes, Change{c.Operation(), c.Kind, s.Redact(c.Name), digest})
		}
		slices.SortFunc(step.Changes, func(a, b Change) int {
			return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Digest, b.Digest))
		})
		if step.Pending || len(step.Changes) > 0 {
			steps = append(steps, step)
		}
	}
	slices.SortFunc(steps, func(a, b Step) int { return cmp.Or(cmp.Compare(a.Host, b.Host), cmp.Compare(a.Name, b.Name)) })
	return steps, err
}

// steady clears what moves by itself: the count of pods, and the words of an error that a summary quotes.
func steady(c engine.Change) engine.Change {
	c.EmptyDirs, c.Losses = 0, slices.Sorted(slices.Values(c.Losses))
	if c.Kind == "host" || c.Kind == "service" {
		c.Summary, _, _ = strings.Cut(c.Summary, ": ")
	}
	return c
}

const digestsScript = `for file; do if [ -f "$file" ]; then sha256sum <"$file"; else echo none; fi; done`

// hiddenContents returns, by host and path, a digest of each file that a plan replaces or removes without showing it.
func hiddenContents(
	ctx context.Context, c *cluster.Cluster, plan *engine.Result,
) (map[string]map[string]string, error) {
	paths := map[string][]string{}
	for _, step := range plan.Steps {
		for _, change := range fingerprint.Changes(step) {
			if change.Kind == "file" && change.Before == "" && path.IsAbs(change.Name) {
				paths[step.Host] = append(paths[step.Host], change.Name)
			}
		}
	}
	hosts := cluster.Filter(c.Hosts, func(h *host.Host) bool { return len(paths[h.Name]) > 0 })
	return cluster.Gather(ctx, hosts, func(ctx context.Context, h *host.Host) (map[string]string, error) {
		output, err := h.Query(ctx, remote.Script("digests", digestsScript, paths[h.Name]...))
		digests := map[string]string{}
		for _, file := range paths[h.Name] {
			digests[file], output, _ = strings.Cut(output, "\n")
		}
		return digests, err
	})
}
