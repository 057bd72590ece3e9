package plugins

import (
	"context"
	"fmt"
	"slices"
)

// wants returns what a plugin will have once it has run. With unsure, there may be more.
func (p *plugin) wants(ctx context.Context) (wanted *record, unsure bool, err error) {
	inputs, err := p.inputs()
	if err != nil || inputs == p.record().Inputs {
		return p.record(), false, err
	}
	c := &comparison{plugin: p, changed: true, listing: true}
	err = c.preview(ctx)
	return &c.wanted, c.unsure, err
}

// otherClaims returns, for each other plugin, what must not be deleted for its sake: what it wants, and, if its turn
// is still to come, what it has. So of the plugins that give up a shared object, the last one deletes it.
func (s *Set) otherClaims(ctx context.Context, name string) (map[string]*record, error) {
	claims, last := map[string]*record{}, s.records[name]
	for _, p := range s.plugins {
		if p.Name == name {
			continue
		}
		wanted, unsure, err := p.wants(ctx)
		if err != nil {
			return nil, fmt.Errorf("plugins.%s: %w", p.Name, err)
		}
		claims[p.Name] = wanted.clone()
		if unsure && slices.ContainsFunc(wanted.Releases,
			func(id string) bool { return slices.Contains(last.Releases, id) }) {
			// It takes over a release whose objects it cannot tell yet.
			byHelm := slices.DeleteFunc(slices.Clone(last.Objects), func(o owned) bool { return !o.Helm })
			claims[p.Name].Objects = append(claims[p.Name].Objects, byHelm...)
		}
	}
	order := s.order()
	for other, r := range s.records {
		turn := slices.Index(order, other)
		if other == name || turn >= 0 && turn < slices.Index(order, name) {
			continue
		}
		if claims[other] == nil {
			claims[other] = &record{}
		}
		claim := claims[other]
		claim.Objects, claim.Files = append(claim.Objects, r.Objects...), append(claim.Files, r.Files...)
		claim.Releases = append(claim.Releases, r.Releases...)
	}
	return claims, nil
}

// order returns the plugins that may delete something, as they take their turns.
func (s *Set) order() []string {
	var first, last []string
	for _, name := range s.removed() {
		switch {
		case s.following || name == s.abandoned:
		case s.records[name].Network:
			first = append(first, name)
		default:
			last = append(last, name)
		}
	}
	for _, p := range s.plugins {
		first = append(first, p.Name)
	}
	return append(first, last...)
}

// handOver records what moves to a plugin that has not run yet, which would otherwise take it for the user's.
func (l *leftovers) handOver(ctx context.Context) error {
	last := l.set.records[l.name]
	for _, p := range l.set.plugins {
		claims, successor := l.others[p.Name], p.record()
		if claims == nil {
			continue
		}
		before := successor.clone()
		for _, o := range last.Objects {
			if claims.find(o) != nil && successor.find(o) == nil && l.wanted.find(o) == nil {
				successor.put(o)
			}
		}
		for _, release := range last.Releases {
			if slices.Contains(claims.Releases, release) && !slices.Contains(l.wanted.Releases, release) {
				successor.addRelease(release, slices.Contains(last.FoundReleases, release))
			}
		}
		for _, file := range last.Files {
			if slices.Contains(claims.Files, file) && !slices.Contains(l.wanted.Files, file) {
				addOnce(&successor.Files, file)
			}
		}
		if successor.within(before) {
			continue
		}
		l.set.records[p.Name], successor.Network, successor.Priority = successor, p.Network, p.Priority
		if err := writeRecord(ctx, l.set.api.Client, p.Name, successor); err != nil {
			return err
		}
	}
	return nil
}
