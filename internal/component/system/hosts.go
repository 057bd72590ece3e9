package system

import (
	"context"
	"maps"
	"slices"
	"strings"

	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
)

const (
	hostsPath  = "/etc/hosts"
	blockBegin = "# BEGIN installer"
	blockEnd   = "# END installer"
)

// Hosts keeps the inventory's names in a marked block of /etc/hosts, and leaves the rest of the file alone
// but for lines that give the cluster's name another address. cloud-init's template, if in use, gets the same.
func Hosts(h *host.Host, inv *inventory.Cluster) engine.Action {
	names, templatePath := inv.Services.EtcHosts, h.Facts.System().HostsTemplate
	probes := []*host.Probe{h.Probe(host.Cat(hostsPath)), h.Probe(host.Cat(templatePath))}
	warned := false
	return engine.Funcs{
		OnCheck: func(ctx context.Context) ([]engine.Change, error) {
			found, err := h.ReadAll(ctx, probes...)
			if err != nil {
				return nil, err
			}
			var changes []engine.Change
			compare := func(path, before, after string) {
				if after != before {
					changes = append(changes, engine.Change{Kind: "file", Name: path, Summary: "update", Before: before, After: after})
				}
			}
			hosts, template := withNames(found[0], names, inv.Name), found[1]
			if h.Facts.State.Inherited {
				hosts = withNames(found[0], unlisted(found[0], names), inv.Name)
			}
			switch rewritten := h.Facts.CloudInitHosts && len(names) > 0; {
			case rewritten && template != "", strings.Contains(template, blockBegin):
				aliases := clusterPlaceholders(template, hosts, inv.Name)
				compare(templatePath, template, withNames(template, names, inv.Name, aliases...))
			case rewritten && !warned:
				warned = true
				engine.Warn(ctx, "%s says that cloud-init writes it at boot, but there is no %s to keep the cluster's names in; "+
					"turn manage_etc_hosts off, and delete the comment about it", hostsPath, templatePath)
			}
			compare(hostsPath, found[0], hosts)
			return changes, nil
		},
		OnApply: func(ctx context.Context, changes []engine.Change) error {
			for _, change := range changes {
				if err := h.Write(ctx, change.Name, 0o644, change.After); err != nil {
					return err
				}
			}
			return nil
		},
	}
}

// InHostsFile reports whether a host's /etc/hosts has an address for a name.
func InHostsFile(ctx context.Context, h *host.Host, name string) (bool, error) {
	file, err := h.ReadFile(ctx, hostsPath)
	return len(addressesOf(strings.Split(file, "\n"), name)) > 0, err
}

func addressesOf(lines []string, name string) (addresses []string) {
	for _, line := range lines {
		entry, _, _ := strings.Cut(line, "#")
		fields := strings.Fields(entry)
		if len(fields) > 1 && slices.ContainsFunc(fields[1:], func(other string) bool { return sameName(other, name) }) {
			addresses = append(addresses, fields[0])
		}
	}
	return addresses
}

// unlisted returns the names that a file lacks outside our block.
func unlisted(file string, names map[string][]string) map[string][]string {
	listed := map[[2]string]bool{}
	for _, line := range slices.Concat(aroundBlock(file)) {
		entry, _, _ := strings.Cut(line, "#")
		fields := strings.Fields(entry)
		for _, name := range fields {
			listed[[2]string{fields[0], name}] = true
		}
	}
	left := map[string][]string{}
	for address, all := range names {
		left[address] = slices.DeleteFunc(slices.Clone(all), func(name string) bool {
			return listed[[2]string{address, name}]
		})
	}
	return left
}

func sameName(name, cluster string) bool {
	return strings.EqualFold(strings.TrimSuffix(name, "."), cluster)
}

// withNames takes each of the aliases for the cluster's name too.
func withNames(file string, names map[string][]string, cluster string, aliases ...string) string {
	isCluster := func(name string) bool { return sameName(name, cluster) || slices.Contains(aliases, name) }
	var block strings.Builder
	clusterAt := map[string]bool{}
	for _, address := range slices.Sorted(maps.Keys(names)) {
		if len(names[address]) > 0 {
			block.WriteString(address + " " + strings.Join(names[address], " ") + "\n")
		}
		if slices.ContainsFunc(names[address], isCluster) {
			clusterAt[address] = true
		}
	}

	// Resolvers return every address that the file has for a name, so being first would not be enough.
	keep := func(text *strings.Builder, lines []string) {
		for _, line := range lines {
			entry, _, _ := strings.Cut(line, "#")
			fields := strings.Fields(entry)
			if len(fields) < 2 || len(clusterAt) == 0 || clusterAt[fields[0]] || !slices.ContainsFunc(fields[1:], isCluster) {
				text.WriteString(line + "\n")
				continue
			}
			text.WriteString(disabledLine + line + "\n")
			if others := slices.DeleteFunc(fields, isCluster); len(others) > 1 {
				text.WriteString(strings.Join(others, " ") + "\n")
			}
		}
	}
	above, below := aroundBlock(file)
	var text strings.Builder
	keep(&text, above)
	if block.Len() > 0 {
		text.WriteString(blockBegin + "\n" + block.String() + blockEnd + "\n")
	}
	keep(&text, below)
	return text.String()
}

// aroundBlock returns the lines before and after our block. Lines after a mark that has lost its partner are kept.
func aroundBlock(file string) (above, below []string) {
	var kept []string
	begin, place := -1, -1
	for line := range strings.Lines(file) {
		switch strings.TrimSpace(line) {
		case blockBegin:
			begin = len(kept)
		case blockEnd:
			if begin >= 0 {
				kept, place, begin = kept[:begin], begin, -1
			}
		default:
			kept = append(kept, strings.TrimSuffix(line, "\n"))
		}
	}
	if place < 0 {
		return kept, nil
	}
	return kept[:place], kept[place:]
}
