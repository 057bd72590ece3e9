package controlplane

import (
	"context"
	"testing"

	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/host/hosttest"
	"installer/internal/resource"
)

const policyFile = "/etc/kubernetes/policy.yaml"

func withFile(m *hosttest.Machine, content string) hosttest.Build {
	return func(h *host.Host) engine.Action {
		action := rollout(m)(h).(*pods)
		action.Files = func(context.Context) ([]resource.File, error) {
			return []resource.File{{Path: policyFile, Content: content}}, nil
		}
		return action
	}
}

func TestAChangedFileRestartsTheAPIServerAlone(t *testing.T) {
	same := manifestsAt("v1.34.3", "3.6.4-0", "")
	m := rollable(t, same, same)
	m.Write(policyFile, "old")
	m.Converge(withFile(m, "new"), "file "+policyFile+" update")
	hosttest.WantEqual(t, m.Read("/run/stopped"), "kube-apiserver\n")
	hosttest.WantEqual(t, m.Read(policyFile), "new")
}

func TestAFileComesBackWithTheManifest(t *testing.T) {
	old := manifestsAt("v1.34.3", "3.6.4-0", "")
	m := rollable(t, old, manifestsAt("v1.34.3", "3.6.4-0", APIServer))
	m.Write(policyFile, "old")
	hosttest.WantError(t, m.Try(t.Context(), withFile(m, "new")), "the old configuration was put back")
	hosttest.WantEqual(t, m.Read(policyFile), "old")
	wantManifests(t, m, old)
}

func TestProvideNeverReplacesAFile(t *testing.T) {
	m := hosttest.New(t)
	m.Converge(func(h *host.Host) engine.Action { return Provide(h, policyFile, "first") }, "file "+policyFile+" create")
	hosttest.WantEqual(t, Provide(m.Host(), policyFile, "second").Apply(t.Context(), nil), nil)
	hosttest.WantEqual(t, m.Read(policyFile), "first")
	hosttest.WantEqual(t, m.Mode(policyFile), 0o600)
}

func TestHandOverFindsAMemberThatHasTheFile(t *testing.T) {
	reimaged, member, joiner := hosttest.New(t), hosttest.New(t), hosttest.New(t)
	members := []*host.Host{reimaged.Host(), member.Host()}
	hosttest.WantError(t, HandOver(t.Context(), members, joiner.Host(), policyFile, true), "no control plane has")
	member.Write(policyFile, "shared")
	joiner.Write(policyFile, "own")
	hosttest.WantEqual(t, HandOver(t.Context(), members, joiner.Host(), policyFile, false), nil)
	hosttest.WantEqual(t, joiner.Read(policyFile), "own")
	hosttest.WantEqual(t, HandOver(t.Context(), members, joiner.Host(), policyFile, true), nil)
	hosttest.WantEqual(t, joiner.Read(policyFile), "shared")
}
