package kubeadm

import (
	"context"
	"testing"

	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/host/hosttest"
	"installer/internal/inventory"
	"installer/internal/remote"
	"installer/internal/resource"
)

func joining(hooks inventory.Hooks) hosttest.Build {
	return func(h *host.Host) engine.Action {
		due := func(ctx context.Context) (bool, error) {
			joined, err := h.ReadFile(ctx, "/etc/joined")
			return joined == "", err
		}
		join := resource.When(due, engine.Change{Kind: "join"}, func(ctx context.Context) error {
			return h.Do(ctx, remote.Script("join", `mkdir -p /etc; echo join | tee /etc/joined >>"$ROOT/log"`))
		})
		return WithHooks(h, &inventory.Cluster{Extras: inventory.Extras{Hooks: hooks}}, OnJoin, join)
	}
}

func TestHooksSurroundAChangeOnce(t *testing.T) {
	m := hosttest.New(t)
	m.Converge(joining(inventory.Hooks{
		Pre:  []string{`printf '%s\n' 'a "b" $c \n' >>"$ROOT/log" # comment`, "cat <<'END' >>$ROOT/log\n`two`\nEND\n"},
		Post: []string{`echo "$INSTALLER_EVENT $INSTALLER_NODE $INSTALLER_ROLES" >>"$ROOT/log"`},
	}), "run hooks.pre_kubeadm[0]", "run hooks.pre_kubeadm[1]", "join", "run hooks.post_kubeadm[0]")
	hosttest.WantEqual(t, m.Read("/log"), "a \"b\" $c \\n\n`two`\njoin\njoin w1 worker\n")
}

func TestAFailedPreHookStopsEverything(t *testing.T) {
	m := hosttest.New(t)
	err := m.Try(t.Context(), joining(inventory.Hooks{Pre: []string{"true", "echo why; false; true", `echo late >>"$ROOT/log"`}}))
	hosttest.WantError(t, err, "why", "hooks.pre_kubeadm[1] failed")
	hosttest.WantEqual(t, m.Read("/log"), "")
}

func TestAPostHookStaysPending(t *testing.T) {
	m := hosttest.New(t)
	hosttest.WantError(t, m.Try(t.Context(), joining(inventory.Hooks{Post: []string{"exit 7"}})), "exited with 7", "hooks.post_kubeadm[0] failed")
	repaired := &inventory.Cluster{Extras: inventory.Extras{Hooks: inventory.Hooks{Post: []string{`echo "after $INSTALLER_EVENT" >>"$ROOT/log"`}}}}
	m.Converge(func(h *host.Host) engine.Action { return PendingHooks(h, repaired) }, "run hooks.post_kubeadm[0]")
	hosttest.WantEqual(t, m.Read("/log"), "join\nafter join\n")
}

func TestHooksAreShownWholeAndAddOnlyWithANode(t *testing.T) {
	const text = "first\nsecond"
	inv := &inventory.Cluster{Extras: inventory.Extras{Hooks: inventory.Hooks{Post: []string{text}}}}
	for event, op := range map[Event]engine.Op{OnInit: engine.Add, OnJoin: engine.Add, OnUpgrade: engine.Modify} {
		m := hosttest.New(t)
		m.Write(pendingPath, string(event)+"\n")
		changes, err := PendingHooks(m.Host(), inv).Check(t.Context())
		if err != nil || len(changes) != 1 || changes[0].Operation() != op || changes[0].Script != text {
			t.Errorf("%s: got %+v, %v", event, changes, err)
		}
	}
}
