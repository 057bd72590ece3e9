package preflight

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"installer/internal/bundle"
	"installer/internal/host/hosttest"
)

func TestUnreachable(t *testing.T) {
	m := hosttest.New(t).Need("curl")
	mirror := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/amd64" {
			http.NotFound(w, r)
		}
	}))
	defer mirror.Close()
	absent := strings.Replace(mirror.URL, "//", "//me:hunter2@", 1) + "/absent"
	h := m.Host()
	failures, err := unreachable(t.Context(), h, mirror.URL+"/${arch}", absent)
	hosttest.WantEqual(t, err, nil)
	hosttest.WantEqual(t, len(failures), 1)
	hosttest.WantError(t, failures[absent], mirror.URL+"/absent", "404", "!hunter2")

	h.Bundle = &bundle.Archive{}
	failures, _ = unreachable(t.Context(), h, absent)
	hosttest.WantEqual(t, len(failures), 0)
	hosttest.WantEqual(t, m.Trips(), 1)
}
