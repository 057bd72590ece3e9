// Package bundle is the archive that stands in for every mirror, registry and package repository.
//
// It is a plain tar file: the entry "format", each distinct content once under blobs/sha256, manifest.json, and last
// the SHA-256 of every byte before that entry.
package bundle

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"
	"time"

	"installer/internal/catalog"
)

const (
	formatEntry   = "format"
	formatName    = "installer bundle"
	formatVersion = 1
	blobFolder    = "blobs/sha256/"
	manifestEntry = "manifest.json"
	sealEntry     = "sha256"
)

// Manifest says what a bundle holds.
type Manifest struct {
	Created  time.Time `json:"created"`
	Releases []Release `json:"releases"` // oldest first
	// Files are by Name.
	Files map[string]File `json:"files"`
	// Images are by the name that containerd lists, and then by architecture.
	Images map[string]map[string]Image `json:"images"`
	// OwnImages are the ones that the user added, for every node.
	OwnImages []string `json:"ownImages,omitempty"`
	// Repositories are by Platform. With none, hosts take packages from their own.
	Repositories map[string]Repository `json:"repositories"`
}

// Release is a Kubernetes version, with the image tags that its kubeadm asks for.
type Release struct {
	Version catalog.Version `json:"version"`
	catalog.Tags
}

// Blob is one content.
type Blob struct {
	SHA256 string `json:"sha256"`
	Size   int64  `json:"size"`
}

// File is a download.
type File struct {
	Blob
	SHA1 string `json:"sha1"`
}

// Image is an image for one architecture.
type Image struct {
	MediaType string `json:"mediaType"`
	Manifest  Blob   `json:"manifest"`
	Parts     []Blob `json:"parts"` // the configuration and the layers
}

// Repository is OS packages with all that they depend on.
type Repository struct {
	Index    Blob      `json:"index"` // apt's Packages, or dnf's primary.xml
	Packages []Package `json:"packages"`
}

// Package is a .deb or .rpm file.
type Package struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	Blob           // its digest is its file name in the index
}

var userinfo = regexp.MustCompile(`^([^/]*//)[^/]*@`)

// Name returns what a URL is stored under: it changes with whatever may change the content, and gives away no secret.
func Name(url string) string {
	address, query, found := strings.Cut(url, "?")
	address = userinfo.ReplaceAllString(address, "$1")
	if !found {
		return address
	}
	return fmt.Sprintf("%s %.8x", address, sha256.Sum256([]byte("?"+query)))
}

// Resolve returns the newest patch of a minor that the bundle holds or, if it holds none, that the catalog knows.
func (m *Manifest) Resolve(minor catalog.Minor) catalog.Version {
	version := catalog.Of(minor).Newest
	for _, release := range m.Releases {
		if release.Version.Minor == minor {
			version = release.Version
		}
	}
	return version
}

// Tags returns a version's image tags as the bundle has them or, if it lacks that version, as the catalog does.
func (m *Manifest) Tags(version catalog.Version) catalog.Tags {
	for _, release := range m.Releases {
		if release.Version == version {
			return release.Tags
		}
	}
	tags, _ := catalog.TagsOf(version)
	return tags
}

// Versions returns the version of each package, by name.
func (r Repository) Versions() map[string]string {
	versions := map[string]string{}
	for _, p := range r.Packages {
		versions[p.Name] = p.Version
	}
	return versions
}
