package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"installer/internal/catalog"
)

// release is one version's programs.
type release struct {
	version catalog.Version
	// run returns all that a program printed, and whether it ended with 0.
	run func(program string, args ...string) (output string, ok bool, err error)
}

func runIn(folder string) func(string, ...string) (string, bool, error) {
	return func(program string, args ...string) (string, bool, error) {
		ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
		defer cancel()
		output, err := exec.CommandContext(ctx, filepath.Join(folder, program), args...).CombinedOutput()
		if exit, ended := errors.AsType[*exec.ExitError](err); ended && exit.Exited() {
			return string(output), false, nil
		}
		return string(output), err == nil, err
	}
}

// ask is run for a command that must succeed.
func (r release) ask(program string, args ...string) (string, error) {
	output, ok, err := r.run(program, args...)
	if err == nil && !ok {
		err = fmt.Errorf("%s %s: %s", program, strings.Join(args, " "), output)
	}
	return output, err
}

// list returns what the pattern's group matches in a program's answer. Finding nothing means that its form has changed.
func (r release) list(pattern *regexp.Regexp, program string, args ...string) ([]string, error) {
	output, err := r.ask(program, args...)
	found := matches(pattern, output)
	if err == nil && len(found) == 0 {
		err = fmt.Errorf("%s %s of %s prints nothing like %s", program, strings.Join(args, " "), r.version, pattern)
	}
	return found, err
}

func matches(pattern *regexp.Regexp, text string) []string {
	var found []string
	for _, match := range pattern.FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return union(found)
}

func kubernetesVersion(r release) (catalog.Version, error) {
	tag, err := r.ask("kubeadm", "version", "--output", "short")
	if err != nil {
		return catalog.Version{}, err
	}
	version, _, err := catalog.ParseVersion(strings.TrimSpace(tag))
	return version, err
}

// etcdVersion leaves out the 3, so that a series is a minor.
func etcdVersion(r release) (version catalog.Version, err error) {
	output, err := r.ask("etcd", "--version")
	if err == nil {
		_, err = fmt.Sscanf(output, "etcd Version: 3.%d.%d", &version.Minor, &version.Patch)
	}
	return version, err
}

// findReleases returns a release for each copy of a program below the folders, oldest first.
func findReleases(
	folders []string, program string, versionOf func(release) (catalog.Version, error),
) ([]release, error) {
	var found []release
	visit := func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Name() != program || entry.IsDir() {
			return err
		}
		folder, err := filepath.Abs(filepath.Dir(path))
		if err != nil {
			return err
		}
		r := release{run: runIn(folder)}
		if r.version, err = versionOf(r); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		found = append(found, r)
		return nil
	}
	for _, folder := range folders {
		if err := filepath.WalkDir(folder, visit); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(found, func(a, b release) int { return a.version.Compare(b.version) })
	return found, nil
}

// newestOfEachMinor refuses a gap, across which nobody could tell in which minor a thing went.
func newestOfEachMinor(all []release) ([]release, error) {
	newest := all[:1:1]
	for _, r := range all[1:] {
		switch last := len(newest) - 1; r.version.Minor - newest[last].version.Minor {
		case 0:
			newest = append(newest[:last:last], r)
		case 1:
			newest = append(newest, r)
		default:
			return nil, fmt.Errorf("the programs of %s are missing; the minors must follow each other",
				newest[last].version.Minor+1)
		}
	}
	return newest, nil
}
