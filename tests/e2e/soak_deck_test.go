//go:build e2e

package e2e

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

const (
	// undoPrefix names the removal of an earlier edit, as in undo-labels.
	undoPrefix = "undo-"
	// secondsPerEdit is the average that a hand may cost. Restarts take minutes, so one run has room for only some.
	secondsPerEdit = 36
	// quick is the cost of an edit that restarts nothing.
	quick        = 12
	undosPerDeck = 4
)

// An editKind is a card of the deck.
type editKind struct {
	name    string
	seconds int  // about how long it takes on two cores
	bad     bool // apply may fail
	lasting bool // taking it out of the inventory does not undo it, or needs consent
	make    func(dice) edit
}

// An edit is some settings, and the facts that they bring about or rule out. A bad one that shows none can never work.
type edit struct {
	settings     []keySetting
	shows, hides []string
	// first, if set, is a --nodes that the edit goes to before the rest, which must not show yet what waits has.
	first string
	waits []string
}

func (e edit) inEffect(f facts) error { return f.hold(e.shows, e.hides) }

// A keySetting is a value of one line. Spaces part the keys of its path; "nodes NAME" stands for that node's keys.
type keySetting struct{ path, value string }

func (k keySetting) writeTo(s *scenario) {
	if name, onNode := strings.CutPrefix(k.path, "nodes "); onNode {
		s.setOnNode(name, k.value)
		return
	}
	s.setAt(strings.Fields(k.path), k.value)
}

// setKey returns an edit of one key.
func setKey(path string, value any, shows ...string) edit {
	return edit{settings: []keySetting{{path, fmt.Sprint(value)}}, shows: shows}
}

// dice give an edit its values.
type dice struct{ *rand.Rand }

func (d dice) between(low, high int) int { return low + d.IntN(high-low+1) }

func (d dice) word() string { return fmt.Sprintf("w%05d", d.IntN(100000)) }

func (d dice) oneOf(choices ...string) string { return choices[d.IntN(len(choices))] }

func editKinds() []editKind {
	bad := badEdits()
	for i := range bad {
		bad[i].bad = true
	}
	return slices.Concat(hostEdits(), clusterEdits(), componentEdits(), partialEdits(), bad)
}

func editKindNamed(name string) (editKind, bool) {
	for _, kind := range editKinds() {
		if kind.name == name {
			return kind, true
		}
	}
	return editKind{}, false
}

func (k editKind) undoable() bool { return !k.bad && !k.lasting }

// chooseEdits returns the names in only, every kind for "all", or else a random hand.
func chooseEdits(only string, seed uint64, count int) (names []string, err error) {
	switch only {
	case "":
		return dealEdits(rand.New(rand.NewPCG(seed, 0)), count), nil
	case "all":
		for _, kind := range editKinds() {
			names = append(names, kind.name)
		}
		return names, nil
	}
	names = strings.Split(only, ",")
	for _, name := range names {
		kindName, undoing := strings.CutPrefix(name, undoPrefix)
		if kind, known := editKindNamed(kindName); !known || undoing && !kind.undoable() {
			return nil, fmt.Errorf("ONLY: there is no edit %q", name)
		}
	}
	return names, nil
}

// dealEdits draws without replacement, and passes over a card that costs more than the hand has left. It goes by
// estimates and not by the clock, so that a seed always gives the same hand.
func dealEdits(random *rand.Rand, count int) (hand []string) {
	var deck, undoable []editKind
	spare := count * (secondsPerEdit - quick)
	for len(hand) < count {
		if len(deck) == 0 {
			deck = append(editKinds(), make([]editKind, undosPerDeck)...) // a blank card undoes an earlier edit
			random.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
		}
		card, prefix := deck[0], ""
		deck = deck[1:]
		if card.name == "" && len(undoable) > 0 {
			card, prefix = undoable[random.IntN(len(undoable))], undoPrefix
		}
		if card.name == "" || card.seconds-quick > spare {
			continue
		}
		spare -= card.seconds - quick
		hand = append(hand, prefix+card.name)
		undoable = slices.DeleteFunc(undoable, func(other editKind) bool { return other.name == card.name })
		if prefix == "" && card.undoable() && card.seconds <= 2*secondsPerEdit { // time is better spent on new kinds
			undoable = append(undoable, card)
		}
	}
	return hand
}
