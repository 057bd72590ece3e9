package resource

import (
	"context"
	"regexp"
	"strings"

	"installer/internal/engine"
	"installer/internal/host"
)

// Probed is an action whose changes follow from a probe's output.
func Probed(
	probe *host.Probe, compare func(output string) []engine.Change, apply func(context.Context, []engine.Change) error,
) engine.Action {
	return engine.Funcs{OnApply: apply, OnCheck: func(ctx context.Context) ([]engine.Change, error) {
		output, err := probe.Read(ctx)
		if err != nil {
			return nil, err
		}
		return compare(output), nil
	}}
}

// Listed is an action with a change like the given one for each name that a probe prints, one to a line.
func Listed(probe *host.Probe, like engine.Change, do func(ctx context.Context, names []string) error) engine.Action {
	return Probed(probe, func(output string) []engine.Change { return Changes(like, Lines(output)...) },
		func(ctx context.Context, changes []engine.Change) error { return do(ctx, Names(changes, like.Kind)) })
}

// Changes returns a copy of a change for each name.
func Changes(like engine.Change, names ...string) (changes []engine.Change) {
	for _, like.Name = range names {
		changes = append(changes, like)
	}
	return changes
}

// Names returns the names of the changes of one kind.
func Names(changes []engine.Change, kind string) (names []string) {
	for _, change := range changes {
		if change.Kind == kind {
			names = append(names, change.Name)
		}
	}
	return names
}

// Lines returns the lines of a text that are not empty.
func Lines(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == '\n' })
}

// HideDiffs keeps out of plans the diff of a file that held a secret before the change.
func HideDiffs(secret *regexp.Regexp, action engine.Action) engine.Action {
	return Described(action, func(change engine.Change) engine.Change {
		if secret.MatchString(change.Before) {
			change.Before, change.After = "", ""
		}
		return change
	})
}
