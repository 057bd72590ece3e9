package catalog

import (
	"strings"
	"testing"
)

func TestContainerdSupport(t *testing.T) {
	// The last minor that each is supported with.
	for containerd, last := range map[Containerd]Minor{
		"": 0, "1.6.20": 0, "1.6.38": 33, "1.6.39": 34, "1.7.24": 33, "1.7.28": 35, "2.0.6": 34, "2.1.4": 34, "2.1.5": 35, "2.2.1": 36, "2.3.0": 37, "2.5.0": 37,
	} {
		for minor := Minor(29); minor <= 37; minor++ {
			if got := containerd.Supports(minor); got != (minor <= last) {
				t.Errorf("containerd %q with %s: supported is %t", containerd, minor, got)
			}
		}
	}
}

func TestTheArchiveServesEveryCluster(t *testing.T) {
	archive := Containerd(ContainerdArchive("").Version)
	for _, minor := range Minors() {
		if !archive.Supports(minor) {
			t.Errorf("containerd %s is not supported with %s", archive, minor)
		}
	}
	if !archive.ReadsLogins() || !Containerd("2.4.3").ReadsLogins() || Containerd("2.7.0").ReadsLogins() {
		t.Error("see in its source that the archive takes logins from registry.configs, and move readsLogins")
	}
	for _, file := range []Download{ContainerdArchive("http://m/x/"), RuncBinary("http://m/x")} {
		if want := "http://m/x/v" + file.Version + "/"; !strings.HasPrefix(file.URL, want) || !strings.HasPrefix(file.ChecksumURL, want) {
			t.Errorf("%+v is not under %s", file, want)
		}
	}
}
