package distro

import "testing"

func TestSystems(t *testing.T) {
	for _, test := range []struct {
		id, like, version string
		family            Family
		release           string
		known             bool
	}{
		{"debian", "", "13", Debian, "debian", true},
		{"debian", "", "", Debian, "debian", false},
		{"ubuntu", "debian", "20.04", Debian, "debian", false},
		{"ubuntu", "debian", "26.04", Debian, "ubuntu26.04", true},
		{"rocky", "rhel", "8.10", RHEL, "rhel8", true},
		{"centos", "rhel", "9", RHEL, "rhel9", false},
		{"fedora", "", "42", RHEL, "rhel10", false},
		{"alpine", "", "3.20", "", "debian", false},
	} {
		family := Identify(test.id, test.like)
		s := Of(family, test.id, test.version)
		if family != test.family || s.Release != test.release || s.Known != test.known {
			t.Errorf("%v: got family %q, release %q, known %t", test, family, s.Release, s.Known)
		}
	}
}

// A new family fails this until it is complete.
func TestEachSampleIsWhole(t *testing.T) {
	p := Package{"haproxy", "1:2.4.22-3", "amd64"}
	for _, s := range Samples() {
		if !s.Known || Identify(s.OS) != s.Family || OfRelease(s.Release).Version != s.Version {
			t.Errorf("%s does not stand for its release", s.Release)
		}
		if s.TrustFolder == "" || s.HostsTemplate == "" || s.ChronyConfig == "" || (s.Holds.Files == nil) == (s.Holds.Block == nil) {
			t.Errorf("%s lacks a path, or one way to hold packages", s.Release)
		}
		if len(s.NeedsReboot.Args) == 0 {
			t.Errorf("%s cannot tell whether it needs a reboot", s.Release)
		}
		m := s.Manager
		spec, other := m.Exact(p), m.Exact(Package{Name: p.Name, Version: "1:2.6.1-1"})
		if !m.Matches(spec, p) || !m.Matches("hap*", p) || m.Matches(other, p) || m.NameOf(spec) != p.Name {
			t.Errorf("%s does not read its own spec %s", s.Release, spec)
		}
		if !m.Pins(other, p.Name) || m.Pins(p.Name, p.Name) || m.Pins(p.Name+"-doc", p.Name) {
			t.Errorf("%s does not tell a version from a name", s.Release)
		}
	}
}

func TestRepositoryFile(t *testing.T) {
	for content, want := range map[string]string{
		"deb [trusted=yes] https://a.test/ ./\n": "debian /etc/apt/sources.list.d/installer.list",
		"Types: deb\nURIs: https://a.test/\n":    "debian /etc/apt/sources.list.d/installer.sources",
		"[own]\nbaseurl=https://a.test/\n":       "rhel /etc/yum.repos.d/installer.repo",
	} {
		if family, path := RepositoryFile(content); string(family)+" "+path != want {
			t.Errorf("%q: got %s %s, want %s", content, family, path, want)
		}
	}
}
