// Package s3test is a bucket on loopback that lists two keys to a page.
package s3test

import (
	"encoding/xml"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"installer/internal/inventory"
)

// Serve returns the settings of a bucket with the objects, which a test may change between requests.
func Serve(t testing.TB, objects map[string]string) *inventory.S3 {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		refuse := func(status int, code string) {
			http.Error(w, "<Error><Code>"+code+"</Code><Message>no</Message><Key>the-id</Key></Error>", status)
		}
		content, found := objects[strings.TrimPrefix(r.URL.Path, "/bucket/")]
		switch {
		case !strings.Contains(r.Header.Get("Authorization"), "Credential=the-id/"):
			refuse(http.StatusForbidden, "InvalidAccessKeyId")
		case r.URL.Path == "/bucket":
			list(w, r, objects)
		case found:
			fmt.Fprint(w, content)
		default:
			refuse(http.StatusNotFound, "NoSuchKey")
		}
	}))
	t.Cleanup(server.Close)
	return &inventory.S3{
		Endpoint: server.URL, Region: "here", Bucket: "bucket", AccessKey: "the-id", SecretKey: "the-secret",
	}
}

func list(w http.ResponseWriter, r *http.Request, objects map[string]string) {
	type content struct{ Key string }
	var page struct {
		XMLName               xml.Name `xml:"http://s3.amazonaws.com/doc/2006-03-01/ ListBucketResult"`
		Contents              []content
		IsTruncated           bool
		NextContinuationToken string
	}
	for _, key := range slices.Sorted(maps.Keys(objects)) {
		if !strings.HasPrefix(key, r.FormValue("prefix")) || key < r.FormValue("continuation-token") {
			continue
		}
		if len(page.Contents) == 2 {
			page.IsTruncated, page.NextContinuationToken = true, key
			break
		}
		page.Contents = append(page.Contents, content{key})
	}
	_ = xml.NewEncoder(w).Encode(page) // the client reports what it misses
}
