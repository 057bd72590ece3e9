package bundle

import (
	"fmt"
	"net/http"
	"strings"
)

// StatusError is the HTTP status with which a server has refused a download.
type StatusError int

func (s StatusError) Error() string {
	return strings.TrimSpace(fmt.Sprintf("the server answers HTTP %d %s", int(s), http.StatusText(int(s))))
}

// Absent reports whether the server has no such file. A bucket that may not be listed says so with 403.
func (s StatusError) Absent() bool { return s == http.StatusNotFound || s == http.StatusForbidden }
