package catalog

import (
	"regexp"
	"strings"
	"testing"
)

func TestEveryDigestIsWholeAndStandsOnce(t *testing.T) {
	row := regexp.MustCompile(`^([a-z-]+) (\d+\.\d+\.\d+) ([0-9a-f]{64}) ([0-9a-f]{64})\n$`)
	seen := map[string]bool{}
	for line := range strings.Lines(digests) {
		if strings.HasPrefix(line, "#") {
			continue
		}
		parts := row.FindStringSubmatch(line)
		if parts == nil {
			t.Fatalf("malformed: %q", line)
		}
		for arch, digest := range map[string]string{"amd64": parts[3], "arm64": parts[4]} {
			if seen[digest] || Digest(parts[1], "v"+parts[2], arch) != digest {
				t.Errorf("%s %s for %s has a second row, or another file's digest", parts[1], parts[2], arch)
			}
			seen[digest] = true
		}
	}
}

func TestDigestAt(t *testing.T) {
	for address, want := range map[string]string{
		"http://m/v1.33.0/crictl-v1.33.0-linux-arm64.tar.gz":   Digest("crictl", "1.33.0", "arm64"),
		"http://m/containerd-static-2.3.4-linux-amd64.tar.gz":  Digest("containerd-static", "2.3.4", "amd64"),
		"http://m/v2.3.4/containerd-2.3.4-linux-amd64.tar.gz":  Digest("containerd", "2.3.4", "amd64"),
		"http://m/opencontainers/runc/files/v1.4.3/runc.arm64": Digest("runc", "1.4.3", "arm64"),
	} {
		if got := DigestAt(address); got != want || got == "" {
			t.Errorf("%s: got %q, want %q", address, got, want)
		}
	}
	for _, address := range []string{
		"http://m/cri-containerd-1.7.20-linux-amd64.tar.gz", "http://m/v1.4.3/runc.s390x", "http://m/v1.4/runc.amd64",
	} {
		if got := DigestAt(address); got != "" {
			t.Errorf("%s has the digest %s", address, got)
		}
	}
}
