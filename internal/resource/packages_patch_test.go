package resource_test

import (
	"strings"
	"testing"

	"installer/internal/engine"
	"installer/internal/event"
	"installer/internal/host/hosttest"
	"installer/internal/resource"
)

func TestPatchKeepsToItsPlanWhenTheMirrorChanges(t *testing.T) {
	m := hosttest.New(t)
	m.Write("/var/status", "installed containerd 1.7.1 amd64\ninstalled curl 1 amd64\ninstalled haproxy 1 amd64\ninstalled tar 1 amd64\n")
	m.Write("/var/lib/apt/lists/lock", "")
	m.Fake("dpkg-query", "cat /var/status")
	m.Fake("dpkg", "")
	m.Fake("apt-mark", "")
	m.Fake("apt-get", `case $1 in
upgrade) printf 'Inst containerd [1.7.1] (1.7.2 a)\nInst curl [1] (2 a)\nInst tar [1] (2 a)\n' ;;
install) sed -i 's/1.7.1/1.7.2/; s/curl 1/curl 3/' /var/status; echo "$SPARED" >/var/spared ;;
esac`)
	var said []string
	ctx := engine.WithSink(t.Context(), event.SinkFunc(func(e event.Event) { said = append(said, e.Message) }))
	action := resource.NewPackages(m.Host()).Patch([]string{"kubelet"}, func(string, string) string { return "" })

	must(t, engine.Converge(ctx, action))
	hosttest.WantText(t, m.Calls("apt-get"), "-- containerd=1.7.2 curl tar\n")
	hosttest.WantEqual(t, m.Read("/var/spared"), "kubelet haproxy\n")
	hosttest.WantText(t, strings.Join(said, "\n"), "containerd 1.7.1 to 1.7.2\n", "curl 1 to 3\n", "tar stays at 1: 2 is no longer offered")

	left, err := action.Check(ctx)
	must(t, err)
	hosttest.WantEqual(t, len(left), 0)
	hosttest.WantEqual(t, m.Calls("apt-get"), "")
}
