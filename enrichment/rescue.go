package enrichment

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"installer/internal/diag"
	"installer/internal/doc"
	"installer/internal/inventory"
)

// What no default can stand in for: the way to the hosts and to etcd, and what a rebuilt API server needs to come up.
var (
	neededToReach = regexp.MustCompile(
		`^(cluster_name|nodes|node_defaults|gateway_nodes|services\.kubeadm\.etcd\.external)\b`)
	neededToRebuild = regexp.MustCompile(`^(vrrp_ips|control_plain|files|services\.kubeadm_patches)\b`)
	nodeDecoration  = regexp.MustCompile(`^(nodes\[\d+\]|node_defaults)\.(labels|taints)\b`)
)

// rescue is how a file is read again without its failed templates. Values go by their paths.
type rescue struct {
	leftOut map[string]*doc.Node
	// results holds the other templates' texts, which must not change for what is left out.
	results map[string]string
}

func (r *rescue) result(n *doc.Node) (text string, ok bool) {
	if r != nil {
		text, ok = r.results[n.Path()]
	}
	return text, ok
}

func (r *rescue) prune(root *doc.Node) {
	if r == nil {
		return
	}
	gone := func(n *doc.Node) bool { return r.leftOut[n.Path()] != nil }
	root.Walk(func(n *doc.Node) {
		n.Delete(slices.DeleteFunc(slices.Clone(n.Keys()), func(key string) bool { return !gone(n.Get(key)) })...)
		n.MergeAt = len(slices.DeleteFunc(slices.Clone(n.Items[:min(n.MergeAt, len(n.Items))]), gone))
		n.Items = slices.DeleteFunc(slices.Clone(n.Items), gone)
	})
}

// needed reports whether a value is, or holds, one that the command cannot do without.
func (e *enricher) needed(n *doc.Node) (needed bool) {
	n.Walk(func(n *doc.Node) {
		path := n.Path()
		needed = needed || n.Typed() && !nodeDecoration.MatchString(path) &&
			(neededToReach.MatchString(path) || e.options.Rebuild && neededToRebuild.MatchString(path))
	})
	return needed
}

// rescue reads the file again as if the values whose templates fail were not in it, with a warning for each.
// If one of them is needed, the first reading stands.
func (e *enricher) rescue(path string, data []byte, first *inventory.Cluster) (*enricher, *inventory.Cluster) {
	r := &rescue{leftOut: map[string]*doc.Node{}, results: map[string]string{}}
	for n, failed := range e.failed {
		if failed && e.needed(n) {
			return e, first
		} else if failed {
			r.leftOut[n.Path()] = n
		}
	}
	for n := range e.renderings {
		if n.Template != "" {
			r.results[n.Path()] = n.Text
		}
	}
	options := e.options
	options.rescued = r
	for {
		again := newEnricher(path, data, options)
		cluster := again.load()
		if e.widen(r, again.problems) {
			continue
		}
		cluster.Secrets = append(cluster.Secrets, first.Secrets...)
		again.maskProblems(first.Secrets)
		for _, problem := range e.problems {
			if r.leftOut[problem.Path] != nil && !problem.Warning {
				problem.Warning = true
				again.problems = append(again.problems, problem)
			}
		}
		for place, n := range r.leftOut {
			if r.leftOut[holder(n).Path()] == nil {
				again.problems = append(again.problems, diag.Diagnostic{
					Line: n.At.Line, Column: n.At.Column, Path: place, Warning: true,
					Message: "this run goes on without it; correct the template, then run `installer apply`",
				})
			}
		}
		return again, cluster
	}
}

// widen also leaves out what is incomplete without a value, such as a step without its command.
func (e *enricher) widen(r *rescue, problems diag.List) (widened bool) {
	for _, n := range slices.Collect(maps.Values(r.leftOut)) {
		outer := holder(n)
		if outer == e.root || r.leftOut[outer.Path()] != nil || e.needed(outer) {
			continue
		}
		inside := func(problem diag.Diagnostic) bool {
			rest, found := strings.CutPrefix(problem.Path, outer.Path())
			return found && !problem.Warning && (rest == "" || rest[0] == '.' || rest[0] == '[')
		}
		if slices.ContainsFunc(problems, inside) {
			r.leftOut[outer.Path()], widened = outer, true
		}
	}
	return widened
}

// holder returns the list or map that a value was typed in.
func holder(n *doc.Node) *doc.Node {
	if n.Parent.Short == n {
		return n.Parent.Parent
	}
	return n.Parent
}
