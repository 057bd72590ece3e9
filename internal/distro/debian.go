package distro

import (
	_ "embed"
	"regexp"
	"strconv"
	"strings"

	"installer/internal/remote"
)

// Debian is the family of Debian and Ubuntu.
const Debian Family = "debian"

var (
	//go:embed apt.sh
	aptScript string
	//go:embed apt_queries.sh
	aptQueries string
	//go:embed apt_collect.sh
	aptCollectScript string
	//go:embed debian_trust.sh
	debianTrustScript string
	//go:embed debian_reboot.sh
	debianRebootScript string

	debianNeedsReboot = remote.Script("needs-reboot", newKernelScript+debianRebootScript)

	aptStanza  = regexp.MustCompile(`(?mi)^Types:`)
	aptVersion = regexp.MustCompile(`[=:].*`)
)

type debian struct{}

func (debian) name() Family      { return Debian }
func (debian) ids() []string     { return []string{"debian", "ubuntu"} }
func (debian) supported() string { return "Debian 12 or 13, Ubuntu 22.04 or later" }

func (d debian) samples() []System {
	return []System{d.describe("debian", "12"), d.describe("ubuntu", "26.04")}
}

func (debian) describe(os, version string) System {
	const trustFolder = "/usr/local/share/ca-certificates"
	major := majorOf(version)
	s := System{
		Family: Debian, OS: os, Version: version, Release: "debian", PackageRelease: version,
		Known:         os == "debian" && (major == 12 || major == 13) || os == "ubuntu" && major >= 22,
		PackageNames:  map[string]string{"audit": "auditd"},
		Manager:       apt{},
		Holds:         Holds{Files: aptHolds},
		NeedsReboot:   debianNeedsReboot,
		TrustFolder:   trustFolder,
		RebuildTrust:  remote.Script("update-ca-certificates", debianTrustScript, trustFolder),
		HostsTemplate: "/etc/cloud/templates/hosts.debian.tmpl",
		DhclientHooks: "/etc/dhcp/dhclient-enter-hooks.d",
		ChronyUnit:    "chrony", ChronyConfig: "/etc/chrony/chrony.conf", ChronyDrift: "/var/lib/chrony/chrony.drift",
		HasTimesyncd: true, PrefersTimesyncd: true, AptLists: true,
	}
	if os == "ubuntu" && major >= 26 {
		s.Release, s.PrefersTimesyncd = "ubuntu26.04", false
	}
	return s
}

func (debian) repositoryPath(content string) string {
	if aptStanza.MatchString(content) {
		return "/etc/apt/sources.list.d/installer.sources"
	}
	return "/etc/apt/sources.list.d/installer.list"
}

// aptHolds adds to two lists. An entry of unattended-upgrades is a regular expression, anchored only at its start.
func aptHolds(packages, services []string) map[string]string {
	asExpression := strings.NewReplacer(".", "[.]", "+", "[+]", "*", ".*", "?", ".")
	var upgrades, restarts string
	for _, name := range packages {
		upgrades += `Unattended-Upgrade::Package-Blacklist:: "` + asExpression.Replace(name) + "$\";\n"
	}
	for _, service := range services { // Ubuntu's needrestart restarts whatever uses an updated library
		restarts += `$nrconf{override_rc}{qr'^` + regexp.QuoteMeta(service) + `\.service$'} = 0;` + "\n"
	}
	return map[string]string{
		"/etc/apt/apt.conf.d/zz-installer-holds":    upgrades,
		"/etc/needrestart/conf.d/zz-installer.conf": restarts,
	}
}

type apt struct{}

func (apt) Queries() string                     { return aptQueries }
func (apt) BundleVariable(folder string) string { return "APT_CONFIG=" + folder + "/apt.conf" }
func (apt) Suffix() string                      { return ".deb" }
func (apt) Exact(p Package) string              { return p.Name + "=" + p.Version }
func (apt) NameOf(spec string) string           { return aptVersion.ReplaceAllString(spec, "") }
func (apt) KernelModules(string) Package        { return Package{} }

func (apt) Manage(verb string, specs ...string) remote.Cmd {
	return remote.Script("apt", aptScript, append([]string{verb}, specs...)...)
}

func (apt) Collect(folder, sources string, only bool, names ...string) remote.Cmd {
	args := []string{folder, sources, strconv.FormatBool(only)}
	return remote.Script("apt", aptCollectScript, append(args, names...)...)
}

func (apt) Matches(spec string, p Package) bool {
	name, version, pinned := strings.Cut(spec, "=")
	return Glob(name, p.Name, p.Name+":"+p.Arch) && (!pinned || Glob(version, p.Version))
}

func (apt) Pins(spec, name string) bool {
	version, named := strings.CutPrefix(spec, name+"=")
	return named && version != ""
}
