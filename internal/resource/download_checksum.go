package resource

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"regexp"
	"strconv"
	"strings"

	"installer/internal/bundle"
	"installer/internal/catalog"
	"installer/internal/host"
	"installer/internal/remote"
)

const wrongChecksum = "wrong checksum"

var (
	checksumLine = regexp.MustCompile(`(?m)^([0-9a-fA-F]{64})(?:[ \t]+\*?(\S.*?))?[ \t\r]*$`)
	curlStatus   = regexp.MustCompile(`curl: \(22\) .*error: (\d{3})`)
)

// givenDigest returns "algorithm:hex", or nothing.
func (d Download) givenDigest() string {
	switch {
	case d.SHA256 != "":
		return "sha256:" + strings.ToLower(d.SHA256)
	case d.SHA1 != "":
		return "sha1:" + strings.ToLower(d.SHA1)
	}
	return ""
}

// pin returns the SHA-256 that the catalog has for upstream's release of the file, or nothing.
func (d Download) pin(arch string) string {
	return cmp.Or(
		catalog.DigestAt(newLink(arch, d.Source).address), catalog.Digest(d.Program.Name, d.Program.Version, arch))
}

// URLs returns what a host must be able to fetch: the file, and then its checksum unless we can do without.
func (d Download) URLs(arch string) []string {
	switch source := newLink(arch, d.Source).url(); {
	case d.Local != "":
		return nil
	case d.givenDigest() != "" || d.pin(arch) != "":
		return []string{source}
	default:
		return []string{source, d.checksumList(arch).url()}
	}
}

func (d Download) checksumList(arch string) link {
	if d.ChecksumURL != "" {
		return newLink(arch, d.ChecksumURL)
	}
	return newLink(arch, d.Source).withSuffix(".sha256")
}

// published returns the digest in the checksum file or, if the mirror has no such file, the catalog's.
// The file comes first because a mirror may hold builds of its own.
func (d Download) published(arch string, read func(list link) (string, error)) (digest string, pinned bool, _ error) {
	source, list := newLink(arch, d.Source), d.checksumList(arch)
	text, err := read(list)
	if status, _ := errors.AsType[bundle.StatusError](err); status.Absent() && d.pin(arch) != "" {
		return "sha256:" + d.pin(arch), true, nil
	}
	if err == nil {
		digest, err = findChecksum(text, source.fileName())
	}
	if err != nil {
		return "", false, fmt.Errorf("no sha256 is given for %s, and reading it from %s failed: %w", source, list, err)
	}
	return "sha256:" + digest, false, nil
}

// explainPin adds to a mismatch where the digest came from, since the user has never seen it.
func (d Download) explainPin(arch string, pinned bool, err error) error {
	if !pinned || !strings.Contains(err.Error(), wrongChecksum) {
		return err
	}
	return fmt.Errorf("%w\nThat is the digest of upstream's release, and the mirror's copy is damaged or another build. "+
		"If the build is yours, put its checksum at %s", err, d.checksumList(arch))
}

func fetchChecksums(ctx context.Context, h *host.Host, list link) (string, error) {
	output, err := h.Query(ctx, h.Outbound(remote.Cmd{
		Args: []string{"curl", "--config", "-", "--max-filesize", "1048576"}, Name: "curl " + list.String(),
		Stdin: []byte(list.curlConfig(0)),
	}))
	if err == nil {
		return output, nil
	}
	err = explain(err)
	if parts := curlStatus.FindStringSubmatch(err.Error()); parts != nil {
		status, _ := strconv.Atoi(parts[1]) // three digits
		return "", bundle.StatusError(status)
	}
	return "", err
}

func findChecksum(list, name string) (string, error) {
	entries := checksumLine.FindAllStringSubmatch(list, -1)
	for _, entry := range entries {
		if len(entries) == 1 || path.Base(entry[2]) == name {
			return strings.ToLower(entry[1]), nil
		}
	}
	return "", sourceError("it holds no SHA-256 for " + name)
}
