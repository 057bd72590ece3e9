package federation

import (
	"context"
	"fmt"
	"slices"

	"installer/internal/diag"
	"installer/internal/engine"
)

// Unjoin returns the steps that take a cluster out of a federation. The registration goes last, so that `list` shows
// an unfinished one.
func Unjoin(ctx context.Context, options MemberOptions) (*engine.Graph, error) {
	m, err := options.openFederation(ctx)
	if err != nil {
		return nil, err
	}
	tokens, err := m.registry.tokens(ctx, m.owner)
	if err != nil {
		return nil, err
	}
	g := &engine.Graph{}
	var left *engine.Step
	if !m.RegistryOnly {
		if err := m.openMember(ctx); diag.IsRefusal(err) {
			return nil, err
		} else if err != nil {
			return nil, fmt.Errorf("%w; if the cluster is gone for good, pass --registry-only", err)
		}
		if _, err := m.dropBlock().Check(ctx); err != nil {
			return nil, err
		}
		dropEntry := m.kubeDNS().Edit(m.dropEntry)
		dns := g.Add("member DNS", m.cluster.Name, engine.Sequence{m.withRestart(m.dropBlock()), dropEntry})
		left = g.Add("account", m.cluster.Name, engine.Sequence{m.closeAccount(), m.releaseNamespace()}, dns)
	}
	unpublished := g.Add("zone", m.zone.files.Client.Name, m.zone.publish(m.otherMembers, m.Timeout))
	var unregister engine.Sequence
	for _, token := range tokens {
		unregister = append(unregister, m.remove(m.registry.core("Secret", token.Namespace, token.Name)))
	}
	g.Add("unregister", m.registry.Name, append(unregister, m.remove(m.registry.profileRef(m.Name))), left, unpublished)
	return g, nil
}

func (m *membership) otherMembers(ctx context.Context) ([]profile, error) {
	members, err := m.registry.members(ctx)
	return slices.DeleteFunc(members, func(member profile) bool { return member.Name == m.Name }), err
}
