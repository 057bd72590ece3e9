package resource_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"installer/internal/catalog"
	"installer/internal/host/hosttest"
	"installer/internal/inventory"
	"installer/internal/layout"
)

func TestPinServesOnlyWhereTheMirrorHasNoChecksum(t *testing.T) {
	pin := catalog.Digest("kubeadm", "v1.33.4", "amd64")
	for status, want := range map[int][]string{
		http.StatusOK:           nil,
		http.StatusNotFound:     {pin, "upstream's release", "/kubeadm.sha256"},
		http.StatusForbidden:    {pin},
		http.StatusUnauthorized: {"no sha256 is given", "401", "!" + pin},
	} {
		mirror := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if !strings.HasSuffix(r.URL.Path, ".sha256") {
				fmt.Fprint(w, "rebuilt")
				return
			}
			w.WriteHeader(status)
			fmt.Fprint(w, hosttest.SHA256("rebuilt"))
		}))
		t.Cleanup(mirror.Close)
		m := hosttest.New(t).Need("curl")
		spec := thirdparty(layout.Kubeadm, inventory.Thirdparty{Source: mirror.URL + "/kubeadm"})
		if err := m.Try(t.Context(), download(spec)); want == nil {
			must(t, err)
		} else {
			hosttest.WantError(t, err, want...)
		}
		hosttest.WantEqual(t, m.Exists(spec.Path), want == nil)
		if status == http.StatusNotFound { // a file with upstream's digest is placed
			m.Fake("sha256sum", "echo "+pin+"  -")
			m.Converge(download(spec), "download /usr/bin/kubeadm fetch "+spec.Source)
		}
	}
}

func TestOnlyAFileWithNoDigestNeedsAChecksumOnTheMirror(t *testing.T) {
	for source, want := range map[string]string{
		"http://m/crictl-v1.33.0-linux-${arch}.tar.gz?a": "[http://m/crictl-v1.33.0-linux-arm64.tar.gz?a]",
		"http://m/${arch}?a":                             "[http://m/arm64?a http://m/arm64.sha256?a]",
	} {
		hosttest.WantEqual(t, fmt.Sprint(thirdparty("/opt/a", inventory.Thirdparty{Source: source}).URLs("arm64")), want)
	}
}
