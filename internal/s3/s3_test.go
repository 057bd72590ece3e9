package s3

import (
	"errors"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"installer/internal/host/hosttest"
	"installer/internal/s3/s3test"
)

func TestListAndDownload(t *testing.T) {
	const odd = "a/5 +%?é"
	bucket := New(*s3test.Serve(t, map[string]string{"a/1": "", "a/2": "", "a/3": "", "a/4": "", odd: "text", "b/1": ""}), nil)
	keys, err := bucket.List(t.Context(), "a/")
	hosttest.WantEqual(t, err, nil)
	hosttest.WantEqual(t, strings.Join(keys, ","), "a/1,a/2,a/3,a/4,"+odd)

	var text strings.Builder
	hosttest.WantEqual(t, bucket.Download(t.Context(), odd, &text), nil)
	hosttest.WantEqual(t, text.String(), "text")
	hosttest.WantEqual(t, errors.Is(bucket.Download(t.Context(), "c", io.Discard), fs.ErrNotExist), true)
}

func TestWhatIsNoListIsAnError(t *testing.T) {
	settings := *s3test.Serve(t, nil)
	settings.AccessKey = "another"
	_, err := New(settings, nil).List(t.Context(), "")
	hosttest.WantError(t, err, "403 Forbidden: InvalidAccessKeyId", "!the-id")

	for want, answer := range map[string]string{
		"does not answer as S3 does": "<html>Log in</html>",
		"cuts its list short":        "<ListBucketResult><IsTruncated>true</IsTruncated></ListBucketResult>",
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, answer) }))
		settings.Endpoint = server.URL
		_, err := New(settings, nil).List(t.Context(), "")
		hosttest.WantError(t, err, want)
		server.Close()
	}
}
