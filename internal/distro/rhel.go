package distro

import (
	_ "embed"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"installer/internal/remote"
)

// RHEL is the family of Red Hat Enterprise Linux and its rebuilds.
const RHEL Family = "rhel"

const dnfAutomatic = "/etc/dnf/automatic.conf"

var (
	//go:embed dnf.sh
	dnfScript string
	//go:embed dnf_queries.sh
	dnfQueries string
	//go:embed dnf_collect.sh
	dnfCollectScript string
	//go:embed rhel_reboot.sh
	rhelRebootScript string

	rhelNeedsReboot = remote.Script("needs-reboot", newKernelScript+rhelRebootScript)

	dnfSection  = regexp.MustCompile(`(?m)^\[.+\]\s*$`)
	dnfExcludes = regexp.MustCompile(`^(exclude|excludepkgs)\s*=`)
	rpmVersion  = regexp.MustCompile(`-\d.*`)
	// stockKernel matches RHEL 10's own kernels, with the variant if there is one, such as +64k.
	stockKernel = regexp.MustCompile(`^([\d._-]+\.el10[\d._]*\.(?:x86_64(?:_v2)?|aarch64))(\+\w+)?$`)
)

type rhel struct{}

func (rhel) name() Family      { return RHEL }
func (rhel) ids() []string     { return []string{"rhel", "centos", "fedora"} }
func (rhel) supported() string { return "RHEL, Rocky or AlmaLinux 8 to 10" }

func (r rhel) samples() []System {
	return []System{r.describe("rhel", "8"), r.describe("rhel", "9"), r.describe("rhel", "10")}
}

func (rhel) describe(os, version string) System {
	release, _, _ := strings.Cut(version, ".")
	nearest := min(max(majorOf(version), 8), 10)
	return System{
		Family: RHEL, OS: os, Version: version, Release: fmt.Sprint("rhel", nearest), PackageRelease: release,
		Known:         slices.Contains([]string{"rhel", "rocky", "almalinux"}, os) && majorOf(version) == nearest,
		PackageNames:  map[string]string{"conntrack": "conntrack-tools", "iproute2": "iproute"},
		Manager:       dnf{release},
		Holds:         Holds{Config: dnfAutomatic, Block: dnfHolds},
		NeedsReboot:   rhelNeedsReboot,
		TrustFolder:   "/etc/pki/ca-trust/source/anchors",
		RebuildTrust:  remote.Command("update-ca-trust", "extract"),
		HostsTemplate: "/etc/cloud/templates/hosts.redhat.tmpl",
		ChronyUnit:    "chronyd", ChronyConfig: "/etc/chrony.conf", ChronyDrift: "/var/lib/chrony/drift",
		ContainerPolicy: "container-selinux", MinimalCurl: true,
		PackagedModules: nearest >= 10, LacksCNIPlugins: nearest >= 10, OldHAProxy: nearest == 8,
	}
}

func (rhel) repositoryPath(content string) string {
	if dnfSection.MatchString(content) {
		return "/etc/yum.repos.d/installer.repo"
	}
	return ""
}

// dnfHolds uses the key that the file does not: dnf has two names for one list, and adds up both.
func dnfHolds(lines, packages []string) (string, error) {
	free, section := []string{"excludepkgs", "exclude"}, ""
	for _, line := range lines {
		if name, _, found := strings.Cut(line, "]"); found && strings.HasPrefix(name, "[") {
			section = name[1:]
		} else if key := dnfExcludes.FindStringSubmatch(line); key != nil && section == "base" {
			free = slices.DeleteFunc(free, func(name string) bool { return name == key[1] })
		}
	}
	if len(free) == 0 {
		return "", fmt.Errorf("dnf-automatic may still replace %s, since [base] in %s has both "+
			"exclude and excludepkgs; keep only one", strings.Join(packages, ", "), dnfAutomatic)
	}
	return "[base]\n" + free[0] + " = " + strings.Join(packages, " ") + "\n", nil
}

type dnf struct{ release string }

func (dnf) Queries() string           { return dnfQueries }
func (dnf) Suffix() string            { return ".rpm" }
func (dnf) Exact(p Package) string    { return p.Name + "-" + p.Version }
func (dnf) NameOf(spec string) string { return rpmVersion.ReplaceAllString(spec, "") }

func (dnf) Manage(verb string, specs ...string) remote.Cmd {
	return remote.Script("dnf", dnfScript, append([]string{verb}, specs...)...)
}

func (d dnf) Collect(folder, sources string, only bool, names ...string) remote.Cmd {
	args := []string{folder, sources, strconv.FormatBool(only), d.release}
	return remote.Script("dnf", dnfCollectScript, append(args, names...)...)
}

func (dnf) BundleVariable(folder string) string {
	const options = "--setopt=reposdir=%s --setopt=cachedir=%[1]s/cache --disableplugin=subscription-manager"
	return "DNF_OPTIONS=" + fmt.Sprintf(options, folder)
}

func (dnf) Matches(spec string, p Package) bool {
	_, withoutEpoch, _ := strings.Cut(p.Version, ":")
	forms := []string{p.Name, p.Name + "." + p.Arch}
	for _, full := range []string{p.Version, withoutEpoch} {
		version, _, _ := strings.Cut(full, "-")
		forms = append(forms, p.Name+"-"+version, p.Name+"-"+full, p.Name+"-"+full+"."+p.Arch)
	}
	return Glob(spec, forms...)
}

func (dnf) Pins(spec, name string) bool {
	version, named := strings.CutPrefix(spec, name)
	return named && len(version) > 1 && (version[0] == '=' || Glob("-[0-9]", version[:2]))
}

// KernelModules has br_netfilter and the matches of iptables. With no version, dnf would take a newer kernel's.
func (dnf) KernelModules(kernel string) Package {
	parts := stockKernel.FindStringSubmatch(kernel)
	if parts == nil {
		return Package{}
	}
	return Package{Name: "kernel" + strings.Replace(parts[2], "+", "-", 1) + "-modules-extra", Version: parts[1]}
}
