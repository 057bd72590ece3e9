package resource

import (
	"context"
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/remote"
)

var (
	//go:embed packages_missing.sh
	missingScript string
	//go:embed packages_apt.sh
	aptScript string
	//go:embed packages_dnf.sh
	dnfScript string

	// apt takes a name that ends in a dash for an order to remove.
	packageName = regexp.MustCompile(`^[A-Za-z0-9]([A-Za-z0-9._+-]*[A-Za-z0-9+])?$`)
)

const exitLocked = 75

// Packages installs those of a list of packages that a host lacks. It never upgrades or removes one on purpose.
type Packages struct {
	// LockTimeout bounds the wait for another program that holds the package manager's lock.
	LockTimeout time.Duration

	host      *host.Host
	names     []string
	missing   *host.Probe
	refreshed bool
}

// NewPackages declares packages by the names that the host's family gives them.
func NewPackages(h *host.Host, names ...string) *Packages {
	p := &Packages{LockTimeout: 20 * time.Minute, host: h, names: slices.Compact(slices.Sorted(slices.Values(names)))}
	if len(names) > 0 {
		p.missing = h.Probe(remote.Script("missing-packages", missingScript, append([]string{string(h.Facts.Family)}, p.names...)...))
	}
	return p
}

// Check returns a change for each missing package.
func (p *Packages) Check(ctx context.Context) ([]engine.Change, error) {
	if p.missing == nil {
		return nil, nil
	}
	if err := p.validate(p.names); err != nil {
		return nil, err
	}
	output, err := p.missing.Read(ctx)
	if err != nil {
		return nil, err
	}
	var changes []engine.Change
	for _, name := range strings.Fields(output) {
		changes = append(changes, engine.Change{Kind: "package", Name: name, Summary: "install"})
	}
	return changes, nil
}

// Apply installs, in one run of the package manager, every package that the changes name.
func (p *Packages) Apply(ctx context.Context, changes []engine.Change) error {
	var names []string
	for _, change := range changes {
		if change.Kind == "package" {
			names = append(names, change.Name)
		}
	}
	if len(names) == 0 {
		return nil
	}
	verb := "refresh-and-install"
	if p.refreshed {
		verb = "install"
	}
	engine.Note(ctx, "installing %s", strings.Join(names, ", "))
	_, err := p.manage(ctx, verb, names)
	return err
}

// Offered refreshes the package lists, and returns the version of each of the names that the repositories have.
func (p *Packages) Offered(ctx context.Context, names ...string) (map[string]string, error) {
	engine.Note(ctx, "refreshing the package lists")
	output, err := p.manage(ctx, "offered", names)
	if err != nil {
		return nil, err
	}
	p.refreshed = true
	versions := map[string]string{}
	for line := range strings.Lines(output) {
		if name, version, found := strings.Cut(strings.TrimSpace(line), " "); found {
			versions[name] = version
		}
	}
	return versions, nil
}

func (p *Packages) validate(names []string) error {
	if p.host.Facts.Family == "" {
		return fmt.Errorf("cannot install %s: %q is of neither the Debian nor the RHEL family", strings.Join(names, ", "), p.host.Facts.OS)
	}
	for _, name := range names {
		if !packageName.MatchString(name) {
			return fmt.Errorf("%q is not a package name", name)
		}
	}
	return nil
}

// manage runs the package manager, again and again while its lock is held. One try may outlast what Await allows.
func (p *Packages) manage(ctx context.Context, verb string, names []string) (string, error) {
	if err := p.validate(names); err != nil {
		return "", err
	}
	program, script := "apt", aptScript
	if p.host.Facts.Family == host.RHEL {
		program, script = "dnf", dnfScript
	}
	cmd := remote.Script(program, script, append([]string{verb}, names...)...)
	cmd.Job = "packages-" + fingerprint(cmd.Name)

	deadline := time.Now().Add(p.LockTimeout)
	for pause := 100 * time.Millisecond; ; pause = min(2*pause, 2*time.Second) {
		output, err := p.host.Run(ctx, cmd)
		exit, ok := errors.AsType[*remote.ExitError](err)
		if !ok || exit.Code != exitLocked {
			return output, err
		}
		holder := strings.TrimPrefix(strings.TrimSpace(exit.Output), "E: ")
		if time.Now().After(deadline) {
			return "", fmt.Errorf("timed out after %s waiting for the package manager's lock: %s", p.LockTimeout, holder)
		}
		engine.Note(ctx, "waiting for the package manager's lock: %s", holder)
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return "", fmt.Errorf("stopped waiting for the package manager's lock (%s): %w", holder, context.Cause(ctx))
		}
	}
}

// fingerprint makes a short name, fit for a file or a job, of any text.
func fingerprint(text string) string {
	sum := sha256.Sum256([]byte(text))
	return fmt.Sprintf("%x", sum[:8])
}
