package containerd

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"installer/internal/bundle"
	"installer/internal/engine"
	"installer/internal/host/hosttest"
	"installer/internal/inventory"
)

func TestImagesFromABundleArePinned(t *testing.T) {
	w, err := bundle.Create(filepath.Join(t.TempDir(), "bundle.tar"))
	hosttest.WantEqual(t, err, nil)
	defer w.Discard()
	manifest, _ := w.AddBytes([]byte("{}"))
	w.AddImage("docker.io/library/a:2", "amd64", bundle.Image{Manifest: manifest})

	m := hosttest.New(t)
	m.Write("/etc/crictl.yaml", `runtime-endpoint: "unix:///tmp/own.sock"`+"\n")
	m.Write("/var/pinned", "docker.io/library/a:1\nr.example/b:1\n")
	m.Fake("containerd", `printf "  snapshotter = ''\n  snapshotter = 'zfs'\n"`)
	// The image is listed from the start, as after an import that was cut short.
	m.Fake("crictl", `echo '{"images": [{"repoTags": ["docker.io/library/a:2", "r.example/b:1"]}]}'`)
	m.Fake("ctr", `
case $6 in
list) cat /var/pinned ;;
import) [ ! -e /var/full ] || { echo 'ctr: no space left on device' >&2; exit 1; }; grep -q library/a:2 "$9" ;;
label) echo "$7" >>/var/pinned ;;
esac`)
	h := m.Host()
	h.Bundle = &w.Archive
	images := []string{"a:2", "r.example/b:1"}
	action := Pull(h, func(context.Context) ([]string, error) { return images, nil })
	hosttest.WantEqual(t, fmt.Sprint(errors.Join(RequireBundled(t.Context(), h, append(images, "r.example/c:1"))...)),
		"the bundle lacks the image r.example/c:1 for amd64")

	m.Write("/var/full", "")
	hosttest.WantError(t, engine.Converge(t.Context(), action), "importing a:2", "no space left")
	hosttest.WantEqual(t, m.Shell("find /var/lib -type f"), "")
	m.Remove("/var/full")
	hosttest.WantEqual(t, engine.Converge(t.Context(), action), nil)
	hosttest.WantText(t, m.Calls("ctr"), "--address /tmp/own.sock --namespace k8s.io images import --snapshotter zfs",
		"label docker.io/library/a:2 io.cri-containerd.pinned=pinned")
	hosttest.WantEqual(t, engine.Converge(t.Context(), action), nil)
	hosttest.WantEqual(t, UnpinOtherTags(t.Context(), h, images[:1]), nil)
	hosttest.WantText(t, m.Calls("ctr"), "label docker.io/library/a:1 io.cri-containerd.pinned=\n", "!import", "!a:2", "!b:1")
	hosttest.WantText(t, m.Calls("crictl")+m.Shell("find /var/lib -type f"), "!pull", "!.tar")
}

func TestEndpoints(t *testing.T) {
	settings := inventory.CRI{
		Config: table{
			cri + `.registry.configs."m:5000".auth`: table{"username": "me"},
			cri + `.registry.mirrors."old.example"`: table{"endpoint": []any{"http://old"}},
		},
		Registries: map[string]table{
			"a.example": {`host."http://m:5000"`: table{}, `host."n.example/v2/proxy/"`: table{"override_path": true, "ca": "/ca.crt"}},
			"b.example": {"server": "https://c.example/sub", "skip_verify": true},
		},
	}
	for registry, want := range map[string]string{
		"a.example":   "http://m:5000/v2 me [] false false, https://n.example/v2/proxy [/ca.crt] false false, https://a.example/v2 [] false true,",
		"b.example":   "https://c.example/sub/v2 [] true false,",
		"old.example": "http://old/v2 [] false false, https://old.example/v2 [] false true,",
		"docker.io":   "https://registry-1.docker.io/v2 [] false false,",
	} {
		var got string
		for _, e := range Endpoints(settings, registry) {
			got += fmt.Sprintf("%s %s %v %t %t, ", e.URL, e.Username, e.CAFiles, e.SkipVerify, e.Fallback)
		}
		hosttest.WantEqual(t, strings.Join(strings.Fields(got), " "), want)
	}
}
