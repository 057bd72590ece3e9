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
// but for lines that give the cluster's name another address.
func Hosts(h *host.Host, inv *inventory.Cluster) engine.Action {
	content := h.Probe(host.Cat(hostsPath))
	return engine.Funcs{
		OnCheck: func(ctx context.Context) ([]engine.Change, error) {
			before, err := content.Read(ctx)
			if err != nil {
				return nil, err
			}
			after := withNames(before, inv.Services.EtcHosts, inv.Name)
			if after == before {
				return nil, nil
			}
			return []engine.Change{{Kind: "file", Name: hostsPath, Summary: "update", Before: before, After: after}}, nil
		},
		OnApply: func(ctx context.Context, changes []engine.Change) error {
			return h.Write(ctx, hostsPath, 0o644, changes[0].After)
		},
	}
}

func withNames(file string, names map[string][]string, cluster string) string {
	isCluster := func(name string) bool { return strings.EqualFold(strings.TrimSuffix(name, "."), cluster) }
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
