package resource

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strings"

	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/remote"
)

//go:embed service_activate.sh
var activateScript string

// Guard runs a disruptive change with whatever must surround it, such as a drain.
type Guard func(ctx context.Context, change func(context.Context) error) error

// Service is a systemd unit that is enabled and runs with the given files.
type Service struct {
	Unit string // without ".service"
	// Files are removed again when they leave the list.
	Files []File
	// Edited are files that belong to another program and that we only amend. They are never removed.
	Edited []File
	// OnlyEdits leaves alone the Files that another declaration of the unit has placed.
	OnlyEdits bool
	// Validate, if set, must pass before any file changes. For a service that runs, it is part of the check.
	Validate func(context.Context) error
	// BeforeStart, if set, runs before the service is started with other files, be they the new or the old.
	BeforeStart func(context.Context) error
	// Healthy, if set, waits until the service works. If it fails after a change, the old files are put back.
	Healthy func(context.Context) error
	// Guard, if set, surrounds a change to a service that is running.
	Guard Guard
	// Drains says that Guard drains the node.
	Drains bool
	// Reload applies a change with systemctl reload.
	Reload bool
}

type service struct {
	Service
	host          *host.Host
	files, edited *Files
	previous      *Previous
	state         *host.Probe
}

// NewService declares a service on a host.
func NewService(h *host.Host, spec Service) engine.Action {
	set := spec.Unit
	if spec.OnlyEdits {
		set = ""
	}
	return &service{
		Service: spec, host: h,
		files: NewFiles(h, set, spec.Files...), edited: NewFiles(h, "", spec.Edited...), previous: NewPrevious(h, spec.Unit),
		state: h.Probe(remote.Command("systemctl", "show", "--property=ActiveState,UnitFileState", spec.Unit+".service")),
	}
}

func (s *service) Check(ctx context.Context) ([]engine.Change, error) {
	probes := slices.Concat([]*host.Probe{s.state, s.previous.exists}, s.files.probes, s.edited.probes)
	found, err := s.host.ReadAll(ctx, probes...)
	if err != nil {
		return nil, err
	}
	state, pending, files := found[0], found[1] != "", found[2:]
	changes := append(s.files.changes(files), s.edited.changes(files[len(s.files.probes):])...)
	if !strings.Contains(state, "UnitFileState=enabled\n") {
		changes = append(changes, engine.Change{Op: engine.Add, Kind: "service", Name: s.Unit, Summary: "enable"})
	}
	active := strings.Contains(state, "ActiveState=active\n")
	if active && s.Validate != nil && len(Names(changes, "file")) > 0 {
		if err := s.Validate(ctx); err != nil {
			return nil, err
		}
	}
	switch {
	case !active:
		changes = append(changes, engine.Change{Op: engine.Add, Kind: "service", Name: s.Unit, Summary: "start"})
	case len(Names(changes, "file")) == 0 && !pending:
	case s.Reload:
		changes = append(changes, engine.Change{Kind: "service", Name: s.Unit, Summary: "reload"})
	default:
		changes = append(changes,
			engine.Change{Kind: "service", Name: s.Unit, Summary: "restart", Restarts: []string{s.Unit}, Drains: s.Drains})
	}
	return changes, nil
}

func (s *service) Apply(ctx context.Context, changes []engine.Change) error {
	wants := func(verb string) bool {
		return slices.ContainsFunc(changes, func(c engine.Change) bool { return c.Kind == "service" && c.Summary == verb })
	}
	paths := Names(changes, "file")
	if s.Validate != nil && len(paths) > 0 && wants("start") {
		if err := s.Validate(ctx); err != nil {
			return err
		}
	}
	switch {
	case wants("start"):
		// It may be down because of a change that was interrupted before it could be undone.
		interrupted, err := s.previous.Pending(ctx)
		if err != nil {
			return err
		}
		return s.change(ctx, paths, "restart", interrupted)
	case wants("reload"):
		return s.guarded(ctx, paths, "reload")
	case wants("restart"):
		return s.guarded(ctx, paths, "restart")
	}
	if err := engine.Converge(ctx, s.files); err != nil {
		return err
	}
	return s.host.Do(ctx, remote.Command("systemctl", "enable", "--quiet", s.Unit+".service"))
}

func (s *service) guarded(ctx context.Context, paths []string, verb string) error {
	change := func(ctx context.Context) error { return s.change(ctx, paths, verb, true) }
	if s.Guard == nil {
		return change(ctx)
	}
	return s.Guard(ctx, change)
}

func (s *service) change(ctx context.Context, paths []string, verb string, revertible bool) error {
	if err := s.previous.Save(ctx, paths...); err != nil {
		return err
	}
	if err := (engine.Sequence{s.files, s.edited}).Apply(ctx, nil); err != nil {
		return err
	}
	failure := s.activate(ctx, verb)
	if failure == nil {
		return s.previous.Forget(ctx)
	}
	if ctx.Err() != nil {
		return failure
	}
	if !revertible {
		// Stopped, it is started anew by the next run, which must not take the saved files for a configuration that worked.
		stop := remote.Command("systemctl", "stop", s.Unit+".service")
		return errors.Join(failure, s.host.Do(ctx, stop), s.previous.Forget(ctx))
	}
	engine.Note(ctx, "putting back the old configuration of %s", s.Unit)
	err := s.previous.Restore(ctx)
	if err == nil {
		err = errors.Join(s.activate(ctx, "reload-or-restart"), s.previous.Forget(ctx))
	}
	if err != nil {
		return fmt.Errorf("%w\nputting the old configuration back failed too: %w", failure, err)
	}
	return Reverted{failure}
}

func (s *service) activate(ctx context.Context, verb string) error {
	if s.BeforeStart != nil {
		if err := s.BeforeStart(ctx); err != nil {
			return err
		}
	}
	err := s.host.Do(ctx, remote.Script("systemctl", activateScript, verb, s.Unit+".service"))
	if err == nil && s.Healthy != nil {
		err = s.Healthy(ctx)
	}
	return WithJournal(ctx, s.host, s.Unit, err)
}

// RestartUnit restarts a service with the unit and the files that are on disk.
func RestartUnit(ctx context.Context, h *host.Host, unit string) error {
	return h.Do(ctx, remote.Script("systemctl", activateScript, "restart", unit+".service"))
}

// Reverted is a failed change that was undone, so the host is as healthy as it was before.
type Reverted struct{ Cause error }

func (r Reverted) Error() string { return r.Cause.Error() + "\nthe old configuration was put back" }
func (r Reverted) Unwrap() error { return r.Cause }

// WithJournal adds a unit's last log lines to an error, unless that is nil.
func WithJournal(ctx context.Context, h *host.Host, unit string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w%s", err, Journal(ctx, h, unit))
}

// Journal returns a unit's last log lines, indented to follow an error, or nothing if they cannot be had.
func Journal(ctx context.Context, h *host.Host, unit string) string {
	lines, err := h.Query(ctx,
		remote.Command("journalctl", "--no-pager", "--quiet", "--output=cat", "--lines=12", "--unit="+unit))
	if err != nil || lines == "" {
		return ""
	}
	return fmt.Sprintf("\n  last log lines of %s:%s", unit, Indent(lines))
}

// Indent puts each line of a log on a line of its own below an error.
func Indent(lines string) string {
	return strings.ReplaceAll("\n"+strings.TrimRight(lines, "\n"), "\n", "\n    ")
}
