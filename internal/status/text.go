package status

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"installer/internal/diag"
	"installer/internal/preflight"
)

// maxWorkerRows is how many workers with nothing to report still get a row each.
const maxWorkerRows = 12

// WriteText prints the status as one screen.
func (s *Status) WriteText(w io.Writer) error {
	var page page
	name := strings.TrimSpace(s.Cluster + " " + s.Kubernetes)
	switch {
	case !s.Installed:
		page.line("%s is not installed on the hosts that answer; `installer install` does that.", name)
	case s.Healthy:
		page.line("%s is healthy.", name)
	default:
		page.line("%s is not healthy: %s.", name, countProblems(s.Report))
	}
	s.writeNodes(&page)
	s.writeEtcd(&page)

	balancers := [][]string{{"BALANCER", "BACKENDS", "HOLDS"}}
	alike := map[string][]string{} // the nodes whose own haproxies are in one state
	for _, b := range s.Balancers {
		var backends, held []string
		for _, backend := range b.Backends {
			backends = append(backends, backend.Name+" "+backend.State)
		}
		for _, vip := range s.VIPs {
			held = append(held, when(slices.Contains(vip.Holders, b.Name), vip.Address))
		}
		state := cmp.Or(words(backends...), when(b.Running, "unknown: no runtime socket"), "not running")
		if b.NodeLocal {
			alike[state] = append(alike[state], b.Name)
		} else {
			balancers = append(balancers, []string{b.Name, state, words(held...)})
		}
	}
	for _, state := range slices.Sorted(maps.Keys(alike)) {
		balancers = append(balancers, []string{diag.Some(alike[state], hostsNamed), state, ""})
	}
	page.table(balancers)
	s.writeBackups(&page)
	page.findings(s.Report)
	return page.flush(w)
}

func (s *Status) writeNodes(page *page) {
	rows := [][]string{{"NODE", "ROLES", "POOL", "STATE", "KUBELET", "CONTROL PLANE", "CERTIFICATES"}}
	for _, n := range foldWorkers(s.Nodes) {
		state := words(string(n.State), when(n.Maintenance, "maintenance"), when(n.Cordoned, "cordoned"),
			when(!n.Listed, "unlisted"), when(n.Listed && !n.Reachable, "unreachable"))
		cp := n.ControlPlane
		if cp != "" && cp != healthy {
			cp = "unhealthy"
		}
		kubelet := n.Kubelet + when(n.Lagging, " (behind)")
		certificates := when(!n.CertificatesExpire.IsZero(), expiry(n.CertificatesExpire, s.Time))
		rows = append(rows, []string{n.Name, strings.Join(n.Roles, ","), n.Pool, state, kubelet, cp, certificates})
	}
	if !slices.ContainsFunc(s.Nodes, func(n Node) bool { return n.Pool != "" }) {
		for i, row := range rows {
			rows[i] = slices.Delete(row, 2, 3)
		}
	}
	page.table(rows)
}

// foldWorkers gives many workers with nothing to report one row for each pool and version.
func foldWorkers(nodes []Node) []Node {
	var rows, folded []Node
	counts := map[[2]string]int{}
	for _, n := range nodes {
		plain := slices.Equal(n.Roles, []string{"worker"}) && n.State == Ready && n.Reachable
		kind := [2]string{n.Pool, n.Kubelet}
		if !plain || n.Cordoned || n.Maintenance {
			rows = append(rows, n)
		} else if counts[kind]++; counts[kind] == 1 {
			folded = append(folded, n)
		}
	}
	if len(nodes)-len(rows) <= maxWorkerRows {
		return nodes
	}
	for _, n := range folded {
		if count := counts[[2]string{n.Pool, n.Kubelet}]; count > 1 {
			n.Name, n.CertificatesExpire = fmt.Sprintf("(%d more)", count), time.Time{}
		}
		rows = append(rows, n)
	}
	return rows
}

// WriteText prints the verdict, then what to do.
func (v *Verdict) WriteText(w io.Writer) error {
	var page page
	switch {
	case v.Installed && v.Healthy:
		page.line("%s is healthy.", v.Cluster)
	case v.Installed:
		page.line("%s is not healthy: %s.", v.Cluster, countProblems(v.Report))
	case v.Healthy:
		page.line("The hosts are ready for `installer install`.")
	default:
		page.line("The hosts are not ready: %s.", countProblems(v.Report))
	}
	page.findings(v.Report)
	return page.flush(w)
}

// page is blocks of text with an empty line between them.
type page struct{ blocks []string }

func (p *page) line(format string, args ...any) {
	p.blocks = append(p.blocks, fmt.Sprintf(format+"\n", args...))
}

// table leaves out one that has only its heading.
func (p *page) table(rows [][]string) {
	if len(rows) < 2 {
		return
	}
	var text strings.Builder
	columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i := range row {
			row[i] = cmp.Or(row[i], "-")
		}
		_, _ = fmt.Fprintln(columns, strings.Join(row, "\t")) // a Builder does not fail
	}
	_ = columns.Flush()
	p.blocks = append(p.blocks, text.String())
}

func (p *page) findings(r preflight.Report) {
	list := func(heading string, findings []preflight.Finding) {
		for _, finding := range preflight.Group(findings) {
			heading += strings.ReplaceAll("\n"+finding.String(), "\n", "\n  ")
		}
		if len(findings) > 0 {
			p.line("%s", heading)
		}
	}
	list("What to do:", r.Problems)
	list("Warnings:", r.Warnings)
}

func (p *page) flush(w io.Writer) error {
	_, err := io.WriteString(w, strings.Join(p.blocks, "\n"))
	return err
}

func countProblems(r preflight.Report) string {
	count := len(preflight.Group(r.Problems))
	return fmt.Sprintf("%d problem%s", count, when(count != 1, "s"))
}

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

func words(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ", ")
}

func day(t time.Time) string { return t.UTC().Format(time.DateOnly) }

func expiry(expires, now time.Time) string {
	switch {
	case expires.IsZero():
		return "unreadable"
	case expires.Before(now):
		return day(expires) + " (expired)"
	}
	return fmt.Sprintf("%s (%dd)", day(expires), int(expires.Sub(now).Hours()/24))
}
