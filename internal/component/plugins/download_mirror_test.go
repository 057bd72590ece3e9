package plugins

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/fstest"
)

func TestFileServerIsTriedBeforeTheSource(t *testing.T) {
	server := httptest.NewServer(http.FileServerFS(fstest.MapFS{
		"files/team/net/v1/deploy/net.yaml": {Data: []byte("manifest")},
		"files/charts/held-1.0.0.tgz":       {Data: []byte("held")},
		"files/charts/stale-1.0.0.tgz":      {Data: []byte("another file")},
		"repo/c.tgz":                        {Data: []byte("chart")},
		"repo/index.yaml": {Data: []byte(
			"entries: {stale: &a [{version: 1.0.0, urls: [c.tgz]}], unmirrored: *a}")},
	}))
	defer server.Close()
	mirror := strings.Replace(server.URL, "//", "//me:hunter2@", 1) + "/files/"
	inv := load(t, "registry: {endpoints: ['"+server.URL+"'], thirdparties: '"+mirror+"'}")
	chart := func(name, content string) Artifact {
		return Artifact{URL: server.URL + "/repo", Chart: name, Version: "1.0.0", SHA256: digest([]byte(content))}
	}
	for artifact, want := range map[Artifact]string{
		{URL: manifestSite + "team/net/v1/deploy/net.yaml", SHA256: digest([]byte("manifest"))}: "manifest<nil>",
		chart("held", "held"): "held<nil>", chart("stale", "chart"): "chart<nil>", chart("unmirrored", "chart"): "chart<nil>",
		chart("absent", ""): "should have it at " + server.URL + "/files/charts/absent-1.0.0.tgz: the server answers 404",
	} {
		data, err := Download(inv, t.TempDir())(t.Context(), artifact)
		if got := fmt.Sprint(string(data), err); !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("%s: got %s, want %s", artifact, got, want)
		}
	}
	if got := load(t, "registry: {address: files.test, webserver: true}").Registry.Thirdparties; got != "http://files.test" {
		t.Errorf("the registry's web server is %q", got)
	}
}
