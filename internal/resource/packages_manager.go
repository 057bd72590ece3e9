package resource

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"installer/internal/engine"
	"installer/internal/remote"
)

var outOfSpace = regexp.MustCompile(
	`(?i)no space left on device|enough free space|more space (needed )?on the|disk is full|quota exceeded`)

const (
	exitLocked = 75

	// With less than this, the package managers fail with words that hide the cause, such as a bad signature.
	leastFreeKiB = 16 << 10
	printFree    = `df --output=avail,itotal,iavail,target /usr /var/cache /var/lib /tmp | tail -n +2`
)

func (p *Packages) validate(specs []string) error {
	if p.host.Facts.Family == "" {
		return fmt.Errorf("cannot install %s: %q is not a supported system", strings.Join(specs, ", "), p.host.Facts.OS)
	}
	for _, spec := range specs {
		if !packageSpec.MatchString(spec) {
			return fmt.Errorf("%q is not a package name", spec)
		}
	}
	return nil
}

// manage runs the package manager, again and again while its lock is held. One try may outlast what Await allows.
// It leaves alone the packages that match spared.
func (p *Packages) manage(ctx context.Context, verb string, specs, spared []string) (string, error) {
	if err := p.validate(specs); err != nil {
		return "", err
	}
	cmd := p.manager.Manage(verb, specs...)
	cmd.Job = "packages-" + fingerprint(cmd.Name)
	cmd.Env = map[string]string{"SPARED": strings.Join(spared, " ")}
	if p.Dormant {
		cmd.Env["SYSTEMD_OFFLINE"] = "1"
	}
	var added []string
	if verb != "offered" && verb != "remove" {
		added = specs
	}
	cmd, cleanup, err := fromBundle(ctx, p.host, cmd, added)
	defer cleanup()
	if err != nil {
		return "", err
	}

	started := time.Now()
	for pause := 100 * time.Millisecond; ; pause = min(2*pause, 2*time.Second) {
		output, err := p.host.Run(ctx, p.host.Outbound(cmd))
		exit, ok := errors.AsType[*remote.ExitError](err)
		if !ok {
			return output, err
		} else if exit.Code != exitLocked {
			return "", p.withFullDisks(ctx, exit)
		}
		holder := strings.TrimPrefix(strings.TrimSpace(exit.Output), "E: ")
		if time.Since(started) >= p.LockTimeout {
			return "", fmt.Errorf("timed out after %s waiting for the package manager's lock: %s\n"+
				"let that program finish, or raise globals.nodes.dpkg_lock_timeout_seconds", p.LockTimeout, holder)
		}
		engine.Note(ctx, "waiting for the package manager's lock: %s", holder)
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return "", fmt.Errorf("stopped waiting for the package manager's lock (%s): %w", holder, context.Cause(ctx))
		}
	}
}

// withFullDisks puts a full disk, if there is one, before the failure that it caused.
func (p *Packages) withFullDisks(ctx context.Context, failure *remote.ExitError) error {
	output, _ := p.host.Query(ctx, remote.Script("free-space", printFree)) // the failure stands without it
	said := outOfSpace.MatchString(failure.Output)
	var disks []string
	for line := range strings.Lines(output) {
		fields := strings.Fields(line)
		if len(fields) < 4 {
			continue
		}
		switch free, err := strconv.Atoi(fields[0]); {
		case fields[1] != "0" && fields[2] == "0":
			disks = append(disks, fields[3]+" has no free inodes")
		case err == nil && (said || free < leastFreeKiB):
			disks = append(disks, fmt.Sprintf("%s has %d MiB free", fields[3], free>>10))
		}
	}
	if len(disks) == 0 {
		return failure
	}
	slices.Sort(disks)
	return fmt.Errorf("the disk is full, with no space left for packages (%s); make room and run again\n%w",
		strings.Join(slices.Compact(disks), ", "), failure)
}

// fingerprint makes a short name, fit for a file or a job, of any text.
func fingerprint(text string) string {
	sum := sha256.Sum256([]byte(text))
	return fmt.Sprintf("%x", sum[:8])
}
