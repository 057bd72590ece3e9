package kubeadm

import (
	"cmp"
	"context"
	"crypto/sha256"
	_ "embed"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/layout"
	"installer/internal/remote"
)

//go:embed hooks.sh
var hooksScript string

const (
	// hooksJobs starts the name of each version of the hooks' job.
	hooksJobs = "hooks@"
	// pendingPath names an event from before its first change until its post hooks have succeeded.
	pendingPath = layout.State + "/hooks-owed"
)

// Event is what hooks surround.
type Event string

// The events, as hooks see them in INSTALLER_EVENT.
const (
	OnInit    Event = "init"
	OnJoin    Event = "join"
	OnUpgrade Event = "upgrade"
)

// WithHooks is action between the pre and post hooks.
func WithHooks(h *host.Host, inv *inventory.Cluster, event Event, action engine.Action) engine.Action {
	return WithPostHooks(h, inv, event, WithPreHooks(h, inv, event, action))
}

// WithPreHooks runs the pre hooks whenever action has something to do, and before it does.
func WithPreHooks(h *host.Host, inv *inventory.Cluster, event Event, action engine.Action) engine.Action {
	inv = inv.For(h.Node)
	pre := hooks{h, inv, "hooks.pre_kubeadm", inv.Hooks.Pre}
	if len(pre.commands) == 0 {
		return engine.Funcs{OnCheck: action.Check, OnApply: func(ctx context.Context, changes []engine.Change) error {
			if len(engine.Visible(changes)) > 0 { // the fix for a hook that hangs may be to take it out
				if err := h.Do(ctx, pre.stopOutdated()); err != nil {
					return err
				}
			}
			return action.Apply(ctx, changes)
		}}
	}
	return engine.Funcs{
		OnCheck: func(ctx context.Context) ([]engine.Change, error) {
			changes, err := action.Check(ctx)
			if len(engine.Visible(changes)) > 0 {
				changes = slices.Concat(pre.changes(event), changes)
			}
			return changes, err
		},
		OnApply: func(ctx context.Context, changes []engine.Change) error {
			if len(engine.Visible(changes)) > 0 {
				if err := pre.run(ctx, event); err != nil {
					return err
				}
			}
			return engine.Converge(ctx, action)
		},
	}
}

// WithPostHooks runs the post hooks after action has done something, also if that was in a run which was killed.
func WithPostHooks(h *host.Host, inv *inventory.Cluster, event Event, action engine.Action) engine.Action {
	inv = inv.For(h.Node)
	post := hooks{h, inv, "hooks.post_kubeadm", inv.Hooks.Post}
	if len(post.commands) == 0 {
		return action
	}
	record := h.Probe(host.Cat(pendingPath))
	var own []engine.Change
	return engine.Funcs{
		OnCheck: func(ctx context.Context) (_ []engine.Change, err error) {
			if own, err = action.Check(ctx); err != nil {
				return nil, err
			}
			pending, err := record.Read(ctx)
			if err != nil || pending == "" && len(own) == 0 {
				return nil, err
			}
			return slices.Concat(own, post.changes(cmp.Or(event, Event(strings.TrimSpace(pending))))), nil
		},
		OnApply: func(ctx context.Context, _ []engine.Change) error {
			if len(own) > 0 {
				if err := h.Write(ctx, pendingPath, 0o644, string(event)+"\n"); err != nil {
					return err
				}
				if err := action.Apply(ctx, own); err != nil {
					return err
				}
			}
			return post.run(ctx, event, pendingPath)
		},
	}
}

// PendingHooks runs the post hooks that are still pending on a member.
func PendingHooks(h *host.Host, inv *inventory.Cluster) engine.Action {
	return WithPostHooks(h, inv, "", engine.Sequence{})
}

// hooks is one of the inventory's two lists, for one host.
type hooks struct {
	host      *host.Host
	inventory *inventory.Cluster
	key       string
	commands  []string
}

// changes count as additions when they are part of adding a node.
func (k hooks) changes(event Event) []engine.Change {
	op := engine.Add
	if event == OnUpgrade {
		op = engine.Modify
	}
	var changes []engine.Change
	for i, command := range k.commands {
		name := fmt.Sprintf("%s[%d]", k.key, i)
		changes = append(changes, engine.Change{Op: op, Kind: "run", Name: name, Script: command})
	}
	return changes
}

// job is named after the whole section, so that a later run can tell whether the user has corrected it since.
func (k hooks) job() string {
	section := k.inventory.Hooks
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %d", section.Pre, section.Post, section.Timeout))
	return fmt.Sprintf("%s%x", hooksJobs, sum[:8])
}

// stopOutdated ends the hooks of an earlier run that are no longer those of the inventory.
func (k hooks) stopOutdated() remote.Cmd { return remote.StopJobs(hooksJobs, k.job()) }

// run makes one job of the list, so that a lost connection or a killed installer cuts none of it short.
func (k hooks) run(ctx context.Context, event Event, record ...string) error {
	engine.Note(ctx, "%s", k.key)
	var roles []string
	for _, role := range k.host.Roles {
		roles = append(roles, string(role))
	}
	limit := remote.Limit{Time: cmp.Or(k.inventory.Hooks.Timeout, inventory.CommandTimeout), Key: "hooks.timeout"}
	cmd := limit.Script("hooks", hooksScript, append([]string{k.key, strconv.Itoa(len(k.commands))}, record...)...)
	cmd.Name, cmd.Job, cmd.Env = k.key, k.job(), map[string]string{
		"INSTALLER_EVENT": string(event), "INSTALLER_NODE": k.host.Name, "INSTALLER_ROLES": strings.Join(roles, ","),
		"INSTALLER_KUBERNETES_VERSION": k.inventory.Version.String(), "INSTALLER_POOL": k.host.Pool,
	}
	for i, command := range k.commands {
		cmd.Env[fmt.Sprint("HOOK_", i)] = command
	}
	// The result of a job that still runs may be that of the other list.
	return k.host.Do(ctx, k.stopOutdated(), remote.AwaitJob(k.job()), cmd)
}
