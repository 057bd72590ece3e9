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

// What no default can stand in for: the way to the hosts and to etcd, and the address of a rebuilt API.
var (
	neededToReach = regexp.MustCompile(
		`^(cluster_name|nodes|node_defaults|gateway_nodes|services\.kubeadm\.etcd\.external)\b`)
	neededToRebuild = regexp.MustCompile(
		`^(vrrp_ips\[\d+\](\.ip|\.control_endpoint)?|control_plain\.internal)$`)
	// Neither kind of value leads to a host, but the second shapes a rebuilt one.
	nodeDetail  = regexp.MustCompile(`^(\w+\[\d+\]|node_defaults)\.(labels|taints|annotations|boot|connection_timeout)\b`)
	nodeNetwork = regexp.MustCompile(`^(nodes\[\d+\]|node_defaults)\.(secondary_address|control_endpoint|pool)$`)
)

// indivisible matches what would do harm with a part missing, as a removal would without its exceptions,
// a file without its permissions, or a hook without the one before it.
var indivisible = regexp.MustCompile(`^(pools\.[^.]+\.)?(hooks|(files|patches|services\.kubeadm_patches\.\w+)\[\d+\]|` +
	`services\.packages\.(install|upgrade|remove|package_manager))$`)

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

// prunePool takes out of a pool's tree what is indivisible, and lacks the pool's part or the cluster's.
func (r *rescue) prunePool(tree *doc.Node, pool string) {
	if r == nil {
		return
	}
	for path := range r.leftOut {
		path = strings.TrimPrefix(path, "pools."+pool+".")
		if key, found := strings.CutPrefix(path, "services.packages."); found && indivisible.MatchString(path) {
			tree.Set("services", tree.Get("services").Copy())
			tree.Get("services").Set("packages", tree.Get("services", "packages").Copy())
			tree.Get("services", "packages").Delete(key)
		} else if path == "hooks" {
			tree.Delete(path)
		}
	}
}

// leaveOut adds a value, and whatever cannot be used without it.
func (r *rescue) leaveOut(n *doc.Node) {
	r.leftOut[n.Path()] = n
	for outer := n.Parent; outer != nil && outer.Parent != nil; outer = outer.Parent {
		if indivisible.MatchString(outer.Path()) || outer.Parent.Path() == "services.thirdparties" {
			r.leftOut[outer.Path()] = outer
		}
	}
}

func (r *rescue) leavesOutAround(n *doc.Node) bool {
	for outer := holder(n); outer != nil; outer = outer.Parent {
		if outer.Path() != n.Path() && r.leftOut[outer.Path()] != nil {
			return true
		}
	}
	return false
}

// askForPlainValue tells the way out at a needed value, which has no error of its own if it only reads a failed one.
func (e *enricher) askForPlainValue(n *doc.Node) {
	const advice = "this command cannot do without the value, so write the plain value here in place of the template"
	for i, problem := range e.problems {
		if problem.Path == n.Path() && !problem.Warning {
			e.problems[i].Message += "; " + advice
			return
		}
	}
	e.problems = append(e.problems, diagnostic(n.At, n.Path(), errFailedSource.Error()+"; "+advice, false))
}

// needed reports whether a value is, or holds, one that the command cannot do without.
func (e *enricher) needed(n *doc.Node) (needed bool) {
	n.Walk(func(n *doc.Node) {
		path := n.Path()
		spare := nodeDetail.MatchString(path) || isSparePassword(n) ||
			!e.options.Rebuild && nodeNetwork.MatchString(path)
		needed = needed || n.Typed() && !spare &&
			(neededToReach.MatchString(path) || e.options.Rebuild && neededToRebuild.MatchString(path))
	})
	return needed
}

// rescue reads the file again as if the values whose templates fail were not in it, with a warning for each.
// If one of them is needed, the first reading stands.
func (e *enricher) rescue(first *inventory.Cluster) (*enricher, *inventory.Cluster) {
	r := &rescue{leftOut: map[string]*doc.Node{}, results: map[string]string{}}
	needed := map[string]*doc.Node{}
	for n, failed := range e.failed {
		if failed && e.needed(n) {
			needed[n.Path()] = n
		} else if failed {
			r.leaveOut(n)
		}
	}
	if len(needed) > 0 {
		for _, n := range needed {
			e.askForPlainValue(n)
		}
		return e, first
	}
	for n := range e.renderings {
		if n.Template != "" {
			r.results[n.Path()] = n.Text
		}
	}
	options := e.options
	options.rescued = r
	for {
		again := newEnricher(e.files, options)
		cluster := again.load()
		if e.widen(r, again.problems) {
			continue
		}
		cluster.Secrets = append(cluster.Secrets, first.Secrets...)
		cluster.LeftOut = slices.Sorted(maps.Keys(r.leftOut))
		again.maskProblems(first.Secrets)
		for _, problem := range e.problems {
			if r.leftOut[problem.Path] != nil && !problem.Warning {
				problem.Warning = true
				again.problems = append(again.problems, problem)
			}
		}
		for place, n := range r.leftOut {
			if !r.leavesOutAround(n) {
				again.problems = append(again.problems, diagnostic(n.At, place,
					"this run goes on without it; correct the template, then run `installer apply`", true))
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
