package system

import (
	"context"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"installer/internal/distro"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/remote"
	"installer/internal/resource"
)

var credentials = regexp.MustCompile(`://[^/\s]*@|://\S*\?|(?i:password)`)

// apt passes over a name with this ending without a word.
const setAsideSuffix = ".installer.disabled"

// Repositories returns the inventory's repositories as a file, and the family that can read it. Both may be empty.
func Repositories(inv *inventory.Cluster) (resource.File, host.Family, error) {
	var text strings.Builder
	switch given := inv.Services.Packages.Manager.Repositories.(type) {
	case []any:
		for _, line := range given {
			fmt.Fprintln(&text, line)
		}
	case map[string]any:
		for _, id := range slices.Sorted(maps.Keys(given)) {
			options, _ := given[id].(map[string]any)
			fmt.Fprintf(&text, "[%s]\n", id)
			for _, option := range slices.Sorted(maps.Keys(options)) {
				fmt.Fprintf(&text, "%s=%v\n", option, options[option])
			}
			if options["name"] == nil { // dnf complains at every run
				fmt.Fprintf(&text, "name=%s\n", id)
			}
		}
	case string:
		if given != "" && !strings.Contains(given, "\n") {
			content, err := os.ReadFile(given)
			if err != nil {
				return resource.File{}, "", fmt.Errorf("reading services.packages.package_manager.repositories: %w", err)
			}
			given = string(content)
		}
		text.WriteString(strings.ReplaceAll(given, "\r\n", "\n"))
	}
	if strings.TrimSpace(text.String()) == "" {
		return resource.File{}, "", nil
	}
	family, path := distro.RepositoryFile(text.String())
	file := resource.File{Path: path, Content: managedHeader + text.String()}
	if credentials.MatchString(file.Content) {
		file.Mode, file.Secret = 0o600, true
	}
	return file, family, nil
}

// repositories leaves a host alone whose package manager cannot read them. With packages, it fetches their lists.
func repositories(h *host.Host, inv *inventory.Cluster, packages *resource.Packages) engine.Action {
	file, family, err := Repositories(inv)
	if err != nil {
		return resource.Later(func(context.Context) (engine.Action, error) { return nil, err })
	}
	wanted := family != "" && family == h.Facts.Family
	return optional(h, "repositories", wanted, func() engine.Action {
		var files []resource.File
		if wanted {
			files = append(files, file)
		}
		sources := engine.Sequence{
			resource.HideDiffs(credentials, resource.NewFiles(h, "repositories", files...)),
			setAside(h, wanted && inv.Services.Packages.Manager.Replace),
		}
		if packages == nil {
			return sources
		}
		return notifying(h, sources, engine.Change{Kind: "lists", Name: "packages", Summary: "refresh"}, packages.Refresh)
	})
}

// setAside renames the host's own repository files out of the package manager's sight, or else back.
func setAside(h *host.Host, aside bool) engine.Action {
	from, to, summary := setAsideSuffix, "", "put back"
	if aside {
		from, to, summary = "", setAsideSuffix, "set aside"
	}
	const rename = `from=$1 to=$2; shift 2; for file; do mv -T --backup=numbered -- "$file$from" "$file$to"; done`
	return resource.Probed(h.Probe(distro.ListRepositories(from)), func(output string) []engine.Change {
		files := resource.Lines(strings.ReplaceAll(output, from+"\n", "\n"))
		return resource.Changes(engine.Change{Kind: "repository", Summary: summary}, files...)
	}, func(ctx context.Context, changes []engine.Change) error {
		args := append([]string{from, to}, resource.Names(changes, "repository")...)
		return h.Do(ctx, remote.Script("rename", rename, args...))
	})
}
