//go:build e2e

package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
)

const (
	soakStateFile = "soak.json"
	// editTime ends an apply that hangs.
	editTime = 12 * time.Minute
)

// TestSoak applies random edits, good and bad. After each, either apply has succeeded and the edit is in effect, or it
// has failed and the cluster is as it was. SEED and EDITS choose the edits, or ONLY names them.
func TestSoak(t *testing.T) {
	skipIfShort(t)
	s := &scenario{T: t}
	seed := uint64(s.setting("SEED", 1))
	hand, err := chooseEdits(os.Getenv("ONLY"), seed, s.setting("EDITS", 25))
	s.must(err)

	s = newScenario(t, "1.31.4", "lb", "cp1", "cp2", "cp3", "w1", "w2")
	s.say("seed %d: ONLY=%s", seed, strings.Join(hand, ","))
	s.step("install", func(s *scenario) {
		s.skipIfInstalled()
		s.set("rollout.drain_timeout", "2m")
		s.set("pools.blue.labels", "{soak/pool: blue}")
		s.write(inventoryFile, strings.Replace(s.read(inventoryFile), "{name: w2, ", "{name: w2, pool: blue, ", 1))
		s.install()
		// The shop needs room when w2 is tainted and w1 is drained.
		s.openShop("[{key: node-role.kubernetes.io/control-plane, operator: Exists}]")
		s.write(soakStateFile, "{}")
		s.write(baselineFile, s.read(inventoryFile))
	})

	k := &soak{seed: seed}
	s.must(json.Unmarshal([]byte(s.read(soakStateFile)), &k.state))
	k.save(s)
	k.seen = s.wantServing("a cluster fit to start on")
	var findings []string
	started := time.Now()
	for i, name := range hand {
		label := fmt.Sprintf("edit_%02d_%s", i+1, name)
		if !s.subtest(label, func(s *scenario) { k.play(s, name) }) {
			findings = append(findings, label)
			k.carryOn(s)
		}
	}
	s.figure("seed %d: %d edits in %.0f s; findings: %v", seed, len(hand), time.Since(started).Seconds(), findings)
	s.subtest("converged", func(s *scenario) {
		s.installer("plan", "--exit-code")
		s.installer("check")
	})
}

type soak struct {
	seed  uint64
	state soakState
	seen  facts // after the last edit
}

// soakState is kept in the working folder, so that a later run can go on with the same lab.
type soakState struct {
	Played  int
	Applied []draw // the edits that the inventory has
}

// A draw is a kind of edit with the seed of its values.
type draw struct {
	Name string
	Seed [2]uint64
	// Lost marks an edit whose effect has gone. That is one finding, and not one more for each later edit.
	Lost bool
}

func (d draw) edit() edit {
	kind, _ := editKindNamed(d.Name)
	return kind.make(dice{rand.New(rand.NewPCG(d.Seed[0], d.Seed[1]))})
}

// save writes the state, and the inventory that goes with it.
func (k *soak) save(s *scenario) {
	text, err := json.Marshal(k.state)
	s.must(err)
	s.write(soakStateFile, string(text))
	writeEdits(s, k.state.Applied)
}

func writeEdits(s *scenario, draws []draw) {
	s.write(inventoryFile, s.read(baselineFile))
	for _, d := range draws {
		for _, one := range d.edit().settings {
			one.writeTo(s)
		}
	}
}

// play applies one edit and judges the outcome. The inventory keeps the edit only if it succeeded and the cluster is healthy.
func (k *soak) play(s *scenario, name string) {
	defer k.save(s)
	k.state.Played++
	kindName, undoing := strings.CutPrefix(name, undoPrefix)
	kind, _ := editKindNamed(kindName)
	same := func(d draw) bool { return d.Name == kindName }
	next := slices.DeleteFunc(slices.Clone(k.state.Applied), same)
	var played edit
	if undoing {
		i := slices.IndexFunc(k.state.Applied, same)
		if i < 0 {
			s.Skipf("the inventory does not have the edit %s", kindName)
		}
		played = edit{hides: k.state.Applied[i].edit().shows}
	} else {
		next = append(next, draw{Name: name, Seed: [2]uint64{k.seed, uint64(k.state.Played)}})
		played = next[len(next)-1].edit()
	}
	writeEdits(s, next)

	started := time.Now()
	if played.first != "" {
		s.installer("apply", "--yes", "--nodes", played.first)
		early := slices.DeleteFunc(slices.Clone(played.shows), func(fact string) bool { return slices.Contains(played.waits, fact) })
		s.wantServing("the edit to be in effect on "+played.first+" alone", edit{shows: early, hides: played.waits}.inEffect)
		s.startInstaller("plan", "--exit-code").wait(3)
	}
	code := s.startInstaller("apply", "--yes").exitWithin(editTime)
	applying := time.Since(started)
	defer func() {
		s.figure("exit code %d after %.0f s, observed in %.0f s, finding: %t; %v",
			code, applying.Seconds(), (time.Since(started) - applying).Seconds(), s.Failed(), played.settings)
	}()
	switch {
	case code != 0 && !kind.bad:
		s.Errorf("a good edit ended with exit code %d", code)
		fallthrough
	case code != 0:
		s.wantAsBefore(k.seen)
	case kind.bad && len(played.shows) == 0:
		s.Error("an edit that cannot work ended with exit code 0")
	default:
		k.seen = s.wantServing("this edit and the earlier ones to be in effect", played.inEffect, allInEffect(next))
		k.state.Applied = next
	}
}

func allInEffect(draws []draw) func(facts) error {
	return func(f facts) (all error) {
		for _, d := range draws {
			if err := d.edit().inEffect(f); err != nil && !d.Lost {
				all = errors.Join(all, fmt.Errorf("%s: %w", d.Name, err))
			}
		}
		return all
	}
}

// carryOn returns to the inventory before a finding. If the cluster does not serve then, the run ends.
func (k *soak) carryOn(s *scenario) {
	s.repair()
	k.seen = s.wantServing("the cluster to serve after a finding")
	for i, d := range k.state.Applied {
		if err := d.edit().inEffect(k.seen); err != nil && !d.Lost {
			s.Errorf("the repair has not brought back the edit %s: %v", d.Name, err)
			k.state.Applied[i].Lost = true
		}
	}
	k.save(s)
}
