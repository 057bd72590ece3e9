package resource_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/host/hosttest"
	"installer/internal/resource"
)

func files(list ...resource.File) hosttest.Build {
	return func(h *host.Host) engine.Action { return resource.NewFiles(h, "set", list...) }
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestFiles(t *testing.T) {
	m := hosttest.New(t)
	m.Write("/etc/theirs", "kept")
	a, b := resource.File{Path: "/etc/a b", Content: "one\n"}, resource.File{Path: "/etc/new/b", Mode: 0o600}
	m.Converge(files(a, b), "file /etc/a b create", "file /etc/new/b create")

	m.Write(a.Path, "edited")
	m.Shell("chmod 644 /etc/new/b")
	change := m.Plan(files(a, b))[0]
	hosttest.WantEqual(t, change.Before+"|"+change.After, "edited|one\n")
	m.Converge(files(a, b), "file /etc/a b update", "file /etc/new/b mode 0644 becomes 0600")

	m.Converge(files(a), "file /etc/new/b remove")
	hosttest.WantEqual(t, m.Exists(b.Path), false)
	hosttest.WantEqual(t, m.Read("/etc/theirs"), "kept")

	a.Owner = "haproxy"
	hosttest.WantEqual(t, m.Plan(files(a))[0].Summary, "owner root:root becomes haproxy")
	a.Content, a.Secret = "hunter2", true
	hosttest.WantText(t, fmt.Sprint(m.Plan(files(a))), "update", "!hunter2", "!one")
}

func TestPreviousKeepsTheOldestCopy(t *testing.T) {
	m, ctx := hosttest.New(t), t.Context()
	m.Write("/etc/a", "original")
	for range 2 { // the first run is interrupted
		must(t, resource.NewPrevious(m.Host(), "x").Save(ctx, "/etc/a", "/etc/b"))
		m.Write("/etc/a", "new")
		m.Write("/etc/b", "new")
	}
	previous := resource.NewPrevious(m.Host(), "x")
	pending, err := previous.Pending(ctx)
	hosttest.WantEqual(t, pending && err == nil, true)
	must(t, errors.Join(previous.Restore(ctx), previous.Forget(ctx)))
	hosttest.WantEqual(t, m.Read("/etc/a"), "original")
	hosttest.WantEqual(t, m.Exists("/etc/b"), false)
	pending, err = previous.Pending(ctx)
	hosttest.WantEqual(t, pending || err != nil, false)
}

func service(spec resource.Service, content string) hosttest.Build {
	spec.Unit, spec.Files = "demo", []resource.File{{Path: "/etc/demo.conf", Content: content}}
	return func(h *host.Host) engine.Action { return resource.NewService(h, spec) }
}

func runningService(t *testing.T) *hosttest.Machine {
	m := hosttest.New(t)
	m.FakeSystemctl()
	m.Converge(service(resource.Service{}, "v1"), "file /etc/demo.conf create", "service demo enable", "service demo start")
	m.Calls("systemctl")
	return m
}

func TestServiceRestartsInsideItsGuard(t *testing.T) {
	m := runningService(t)
	var seen string
	guarded := resource.Service{Guard: func(ctx context.Context, change func(context.Context) error) error {
		seen = m.Read("/etc/demo.conf")
		err := change(ctx)
		seen += m.Read("/etc/demo.conf")
		return err
	}}
	m.Converge(service(guarded, "v1"))
	hosttest.WantText(t, m.Calls("systemctl"), "!restart")
	m.Converge(service(guarded, "v2"), "file /etc/demo.conf update", "service demo restart")
	hosttest.WantEqual(t, seen, "v1v2")
	m.Calls("systemctl")
	m.Converge(service(resource.Service{Reload: true}, "v3"), "file /etc/demo.conf update", "service demo reload")
	hosttest.WantText(t, m.Calls("systemctl"), "\nreload demo.service", "!restart")
}

func TestServicePutsABadChangeBack(t *testing.T) {
	m := runningService(t)
	err := m.Try(t.Context(), service(resource.Service{}, "broken"))
	hosttest.WantError(t, err, "demo.service failed", "put back")
	hosttest.WantEqual(t, errors.As(err, new(resource.Reverted)), true)
	m.Converge(service(resource.Service{}, "v1"))

	invalid := resource.Service{Validate: func(context.Context) error { return errors.New("bad syntax") }}
	hosttest.WantError(t, m.Try(t.Context(), service(invalid, "v2")), "bad syntax")
	hosttest.WantEqual(t, m.Read("/etc/demo.conf"), "v1")
}

func TestServiceKeepsARestartPendingAfterAnInterruption(t *testing.T) {
	m := runningService(t)
	ctx, cancel := context.WithCancel(t.Context())
	interrupted := resource.Service{Healthy: func(context.Context) error {
		cancel()
		return ctx.Err()
	}}
	hosttest.WantError(t, m.Try(ctx, service(interrupted, "v2")), "canceled")
	m.Converge(service(resource.Service{}, "v2"), "service demo restart")
}

func TestServiceThatAnInterruptedChangeLeftDownIsPutBack(t *testing.T) {
	m := runningService(t)
	must(t, resource.NewPrevious(m.Host(), "demo").Save(t.Context(), "/etc/demo.conf"))
	m.Write("/etc/demo.conf", "broken")
	m.Remove("/run/units/demo.service")

	err := m.Try(t.Context(), service(resource.Service{}, "broken"))
	hosttest.WantError(t, err, "demo.service failed", "put back")
	hosttest.WantEqual(t, errors.As(err, new(resource.Reverted)), true)
	m.Converge(service(resource.Service{}, "v1"))
}

func TestServiceThatWasDownAnywayIsNotPutBack(t *testing.T) {
	m := runningService(t)
	m.Remove("/run/units/demo.service")
	hosttest.WantError(t, m.Try(t.Context(), service(resource.Service{}, "broken")), "demo.service failed", "!put back")
	hosttest.WantEqual(t, m.Read("/etc/demo.conf"), "broken")
}

func TestANewFilesTextStaysOutOfPlans(t *testing.T) {
	change := hosttest.New(t).Plan(files(resource.File{Path: "/etc/a", Content: "one\n"}))[0]
	hosttest.WantEqual(t, change.Summary+"|"+change.Before+"|"+change.After, "create||")
}
