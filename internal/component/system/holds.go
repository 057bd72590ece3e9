package system

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/resource"
)

const (
	holdsSet        = "holds"
	unattendedHolds = "/etc/apt/apt.conf.d/zz-installer-holds"
	restartHolds    = "/etc/needrestart/conf.d/zz-installer.conf"
	dnfAutomatic    = "/etc/dnf/automatic.conf"
)

var (
	aptVersion = regexp.MustCompile(`[=:].*`)
	rpmVersion = regexp.MustCompile(`-\d.*`)
	// dnf has two names for one list, and adds up both.
	dnfExcludes = regexp.MustCompile(`^(exclude|excludepkgs)\s*=`)
)

// Holds keeps automatic updates from replacing or restarting what the cluster runs on, which they would do with no drain.
// Only the updaters are told, so apt and dnf still do as they are asked, and the host's own holds are never touched.
func Holds(h *host.Host, inv *inventory.Cluster) engine.Action {
	var programs, packages []string
	if h.InKubernetes() {
		programs, packages = []string{"containerd"}, append(kubernetesPackages(), "containerd", "containerd.io", "runc")
	}
	if h.Is(inventory.Balancer) {
		programs = append(programs, "haproxy", "keepalived")
	}
	version := aptVersion
	if h.Facts.Family == host.RHEL {
		version = rpmVersion
	}
	var services []string
	for _, program := range programs {
		association := inv.Services.Packages.Association(h.Facts.Release(), program)
		services = append(services, association.Service)
		for _, spec := range association.Packages {
			packages = append(packages, version.ReplaceAllString(spec, ""))
		}
	}
	return hold(h, slices.Compact(slices.Sorted(slices.Values(packages))), services)
}

// Release undoes Holds.
func Release(h *host.Host) engine.Action { return hold(h, nil, nil) }

func hold(h *host.Host, packages, services []string) engine.Action {
	if h.Facts.Family == host.RHEL {
		return holdFromDnf(h, packages)
	}
	if len(packages) == 0 {
		return resource.NewFiles(h, holdsSet)
	}
	// Both files add to a list. An entry of unattended-upgrades is a regular expression, anchored only at its start.
	asExpression := strings.NewReplacer(".", "[.]", "+", "[+]", "*", ".*", "?", ".")
	unattended, restarts := managedHeader, managedHeader
	for _, name := range packages {
		unattended += `Unattended-Upgrade::Package-Blacklist:: "` + asExpression.Replace(name) + "$\";\n"
	}
	for _, service := range services { // Ubuntu's needrestart restarts whatever uses an updated library
		restarts += `$nrconf{override_rc}{qr'^` + regexp.QuoteMeta(service) + `\.service$'} = 0;` + "\n"
	}
	return resource.NewFiles(h, holdsSet, resource.File{Path: unattendedHolds, Content: unattended}, resource.File{Path: restartHolds, Content: restarts})
}

// holdFromDnf keeps a block in dnf-automatic's one file, on a host that has it.
func holdFromDnf(h *host.Host, packages []string) engine.Action {
	content := h.Probe(host.Cat(dnfAutomatic))
	var after string
	return engine.Funcs{
		OnCheck: func(ctx context.Context) ([]engine.Change, error) {
			before, err := content.Read(ctx)
			if err != nil || before == "" || len(packages) == 0 && !strings.Contains(before, blockBegin) {
				return nil, err
			}
			var held bool
			if after, held = withExcludes(before, packages); !held {
				engine.Warn(ctx, "dnf-automatic may still replace %s, since [base] in %s has both exclude and excludepkgs; keep only one",
					strings.Join(packages, ", "), dnfAutomatic)
			}
			// The file may hold a mail password, so its text stays out of the plan.
			change := engine.Change{Kind: "file", Name: dnfAutomatic, Summary: "hold " + strings.Join(packages, ", ")}
			switch {
			case after == before:
				return nil, nil
			case !strings.Contains(after, blockBegin):
				change.Summary = "release the held packages"
			case !strings.Contains(before, blockBegin):
				change.Op = engine.Add
			}
			return []engine.Change{change}, nil
		},
		OnApply: func(ctx context.Context, _ []engine.Change) error { return rewrite(ctx, h, dnfAutomatic, after) },
	}
}

// withExcludes uses the key that the file does not. The block goes first, so that it can never hide a line of the user's.
func withExcludes(file string, packages []string) (_ string, held bool) {
	free, section := []string{"excludepkgs", "exclude"}, ""
	var own strings.Builder
	for _, line := range slices.Concat(aroundBlock(file)) {
		own.WriteString(line + "\n")
		if name, _, found := strings.Cut(line, "]"); found && strings.HasPrefix(name, "[") {
			section = name[1:]
		} else if key := dnfExcludes.FindStringSubmatch(line); key != nil && section == "base" {
			free = slices.DeleteFunc(free, func(name string) bool { return name == key[1] })
		}
	}
	if len(packages) == 0 || len(free) == 0 {
		return own.String(), len(packages) == 0
	}
	return blockBegin + "\n[base]\n" + free[0] + " = " + strings.Join(packages, " ") + "\n" + blockEnd + "\n" + own.String(), true
}
