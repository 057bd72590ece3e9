package catalog

import (
	_ "embed"
	"regexp"
	"slices"
	"strings"
)

// The table is searched as text, so that a run pays only for the rows that it needs.
//
//go:embed digests.txt
var digests string

var (
	archiveAddress = regexp.MustCompile(`/(crictl|containerd|containerd-static)-v?([\d.]+)-linux-(\w+)\.tar\.gz$`)
	runcAddress    = regexp.MustCompile(`/v([\d.]+)/runc\.(\w+)$`)
)

// Digest returns the SHA-256 of a program's upstream release, or nothing if it is not pinned.
func Digest(name, version, arch string) string {
	_, rest, found := strings.Cut(digests, "\n"+name+" "+strings.TrimPrefix(version, "v")+" ")
	column := slices.Index([]string{"amd64", "arm64"}, arch)
	if !found || column < 0 {
		return ""
	}
	row, _, _ := strings.Cut(rest, "\n")
	return strings.Fields(row)[column]
}

// DigestAt is Digest for crictl, containerd or runc at a URL that ends as upstream's does.
func DigestAt(address string) string {
	if parts := archiveAddress.FindStringSubmatch(address); parts != nil {
		return Digest(parts[1], parts[2], parts[3])
	}
	if parts := runcAddress.FindStringSubmatch(address); parts != nil {
		return Digest("runc", parts[1], parts[2])
	}
	return ""
}
