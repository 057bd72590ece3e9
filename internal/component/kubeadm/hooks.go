package kubeadm

import (
	"context"
	_ "embed"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/remote"
)

//go:embed hooks.sh
var hooksScript string

const (
	hooksJob = "hooks"
	// debtPath names an event from before its first change until its post hooks have succeeded.
	debtPath = remote.StateDir + "/hooks-owed"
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
	pre := hooks{h, inv, "hooks.pre_kubeadm", inv.Hooks.Pre}
	if len(pre.commands) == 0 {
		return action
	}
	return engine.Funcs{
		OnCheck: func(ctx context.Context) ([]engine.Change, error) {
			changes, err := action.Check(ctx)
			if len(engine.Visible(changes)) > 0 {
				changes = slices.Concat(pre.changes(), changes)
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
	post := hooks{h, inv, "hooks.post_kubeadm", inv.Hooks.Post}
	if len(post.commands) == 0 {
		return action
	}
	debt := h.Probe(host.Cat(debtPath))
	var own []engine.Change
	return engine.Funcs{
		OnCheck: func(ctx context.Context) (_ []engine.Change, err error) {
			if own, err = action.Check(ctx); err != nil {
				return nil, err
			}
			if owed, err := debt.Read(ctx); err != nil || owed == "" && len(own) == 0 {
				return nil, err
			}
			return slices.Concat(own, post.changes()), nil
		},
		OnApply: func(ctx context.Context, _ []engine.Change) error {
			if len(own) > 0 {
				if err := h.Write(ctx, debtPath, 0o644, string(event)+"\n"); err != nil {
					return err
				}
				if err := action.Apply(ctx, own); err != nil {
					return err
				}
			}
			return post.run(ctx, event, debtPath)
		},
	}
}

// OwedHooks runs the post hooks that a member still owes.
func OwedHooks(h *host.Host, inv *inventory.Cluster) engine.Action {
	return WithPostHooks(h, inv, "", engine.Sequence{})
}

// hooks is one of the inventory's two lists, for one host.
type hooks struct {
	host      *host.Host
	inventory *inventory.Cluster
	key       string
	commands  []string
}

func (k hooks) changes() []engine.Change {
	var changes []engine.Change
	for i, command := range k.commands {
		changes = append(changes, engine.Change{Kind: "run", Name: fmt.Sprintf("%s[%d]", k.key, i), After: command})
	}
	return changes
}

// run makes one job of the list, so that a lost connection or a killed installer cuts none of it short.
func (k hooks) run(ctx context.Context, event Event, debt ...string) error {
	engine.Note(ctx, "%s", k.key)
	if err := k.host.Do(ctx, remote.AwaitJob(hooksJob)); err != nil { // an earlier run's result may be of other commands
		return err
	}
	var roles []string
	for _, role := range k.host.Roles {
		roles = append(roles, string(role))
	}
	cmd := remote.Script("hooks", hooksScript, append([]string{k.key, strconv.Itoa(len(k.commands))}, debt...)...)
	cmd.Name, cmd.Job, cmd.Env = k.key, hooksJob, map[string]string{
		"INSTALLER_EVENT": string(event), "INSTALLER_NODE": k.host.Name, "INSTALLER_ROLES": strings.Join(roles, ","),
		"INSTALLER_KUBERNETES_VERSION": k.inventory.Version.String(),
	}
	for i, command := range k.commands {
		cmd.Env[fmt.Sprint("HOOK_", i)] = command
	}
	return k.host.Do(ctx, cmd)
}
