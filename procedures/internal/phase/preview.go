package phase

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"installer/internal/backup"
	"installer/internal/engine"
	"installer/internal/inventory"
	"installer/internal/layout"
	"installer/internal/secret"
	"installer/procedures/internal/observe"
)

// hookList is the hooks as a preview shows them, with secrets masked.
type hookList []string

func listHooks(inv *inventory.Cluster) (list hookList) {
	redactor := secret.NewRedactor(inv.Secrets...)
	add := func(label string, hooks inventory.Hooks) {
		for _, command := range hooks.Pre {
			list = append(list, label+"pre_kubeadm: "+redactor.Redact(command))
		}
		for _, command := range hooks.Post {
			list = append(list, label+"post_kubeadm: "+redactor.Redact(command))
		}
	}
	add("", inv.Hooks)
	for _, pool := range slices.Sorted(maps.Keys(inv.Pools)) {
		own := inv.For(inventory.Node{Pool: pool}).Hooks
		if !slices.Equal(own.Pre, inv.Hooks.Pre) || !slices.Equal(own.Post, inv.Hooks.Post) {
			add("in the pool "+pool+", ", own)
		}
	}
	return list
}

func (l hookList) String() (text string) {
	for _, hook := range l {
		text += "  on each node, " + strings.ReplaceAll(strings.TrimSpace(hook), "\n", "\n      ") + "\n"
	}
	return text
}

// hostsWith names, once each and in the plan's order, the hosts that have a change which passes a test.
func hostsWith(plan *engine.Result, test func(step string, change engine.Change) bool) []string {
	names, listed := []string{}, map[string]bool{"": true}
	for _, step := range plan.Steps {
		passes := func(change engine.Change) bool { return test(step.Name, change) }
		if !listed[step.Host] && slices.ContainsFunc(step.Changes, passes) {
			names, listed[step.Host] = append(names, step.Host), true
		}
	}
	return names
}

type restorePreview struct {
	Backup string `json:"backup"`
	backup.Info
	// Stopped are the nodes that hold a cluster now, and Fresh the others.
	Stopped  []string `json:"stopped"`
	Fresh    []string `json:"fresh"`
	First    string   `json:"first"`
	Hooks    hookList `json:"hooks,omitempty"`
	SetAside string   `json:"setAside"`
	// Etcd is its image's tag, if that is not the one that the backup's settings lead to.
	Etcd string `json:"etcd,omitempty"`
	// Rewrites is the inventory's file, if its version changes.
	Rewrites string `json:"rewrites,omitempty"`
}

// PreviewRestore sums up a restore's plan.
func PreviewRestore(seen *observe.Restore) func(*engine.Result) fmt.Stringer {
	return func(plan *engine.Result) fmt.Stringer {
		stops := func(op engine.Op) []string {
			return hostsWith(plan, func(step string, change engine.Change) bool { return step == stopStep && change.Op == op })
		}
		preview := restorePreview{
			Backup: seen.Backup.Path, Info: seen.Backup.Info, Stopped: stops(engine.Delete), Fresh: stops(engine.Add),
			First: seen.InitNode.Name, Hooks: listHooks(seen.Inventory), SetAside: seen.Folder, Etcd: seen.PinnedEtcd,
		}
		if seen.StaleVersion {
			preview.Rewrites = seen.Inventory.VersionFile
		}
		return preview
	}
}

func (p restorePreview) String() string {
	text := fmt.Sprintf("Restore %s to %s, at Kubernetes %s, from %s\n",
		p.Cluster, p.Time.Format(time.RFC3339), p.Version, p.Backup)
	if len(p.Stopped) > 0 {
		text += "  stop the API and every pod on " + strings.Join(p.Stopped, ", ") +
			"; later changes and emptyDir volumes are lost\n" +
			"  set the old etcd data and " + layout.Kubernetes + " aside in " + p.SetAside + "\n"
	}
	if len(p.Fresh) > 0 {
		text += "  set up " + strings.Join(p.Fresh, ", ") + " anew\n"
	}
	text += "  start " + p.First + " from the snapshot, then join every other node to it\n"
	if p.Etcd != "" {
		text += fmt.Sprintf("  run etcd %s, as the cluster did, since the one of %s cannot read the snapshot\n",
			p.Etcd, p.Version)
	}
	text += p.Hooks.String()
	if p.Rewrites != "" {
		text += fmt.Sprintf("  write %s into %s\n", p.Version, p.Rewrites)
	}
	return text
}
