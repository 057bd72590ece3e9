package resource

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"strings"

	"installer/internal/bundle"
	"installer/internal/remote"
)

// A transfer that stays under 1 kB/s has stalled.
const curlOptions = `fail
location
globoff
silent
show-error
connect-timeout = 20
speed-limit = 1024
retry = 2
`

// link is a URL whose user, password and query may be secret. It prints without them.
type link struct{ address, query string }

func newLink(arch, url string) link {
	address, query, found := strings.Cut(strings.ReplaceAll(url, "${arch}", arch), "?")
	if found {
		query = "?" + query
	}
	return link{address, query}
}

func (l link) String() string { return bundle.Name(l.address) }

// identity changes with whatever may change the content, and gives away no secret.
func (l link) identity() string { return bundle.Name(l.url()) }

func (l link) url() string { return l.address + l.query }

func (l link) fileName() string { return path.Base(l.address) }

func (l link) withSuffix(suffix string) link { return link{l.address + suffix, l.query} }

// curlLine is the URL as a line of a curl configuration, which unlike an argument shows in no process list.
func (l link) curlLine() string {
	return `url = "` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\r`).Replace(l.url()) + `"`
}

func (l link) curlConfig(stallSeconds int) string {
	return fmt.Sprintf("%sspeed-time = %d\n%s\n", curlOptions, cmp.Or(stallSeconds, 60), l.curlLine())
}

// sourceError is a failure to get a file, on a host that itself answers.
type sourceError string

func (e sourceError) Error() string { return string(e) }

func isAboutSource(err error) bool {
	return errors.As(err, new(sourceError)) || errors.As(err, new(bundle.StatusError)) ||
		errors.Is(err, bundle.ErrLacks)
}

// explain reduces a failed script to its cause.
func explain(err error) error {
	exit, ok := errors.AsType[*remote.ExitError](err)
	if !ok || strings.TrimSpace(exit.Output) == "" {
		return err
	}
	cause := strings.ReplaceAll(strings.TrimSpace(exit.Output), "\n", "; ")
	if strings.Contains(cause, "curl: (23)") {
		cause += "; the disk is probably full"
	}
	return sourceError(cause)
}
