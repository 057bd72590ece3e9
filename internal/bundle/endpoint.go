package bundle

import (
	"net/http"
	"net/url"
)

// Endpoint is a server that may have a registry's images.
type Endpoint struct {
	// URL is the root of its API, which usually ends in /v2.
	URL *url.URL
	// Fallback marks the registry itself, where it is tried only after its mirrors.
	Fallback   bool
	Header     http.Header
	CAFiles    []string // paths on the hosts
	SkipVerify bool

	Username, Password, Auth, IdentityToken string
}
