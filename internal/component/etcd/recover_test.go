package etcd

import (
	"fmt"
	"strings"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/client-go/kubernetes/scheme"

	"installer/internal/host/hosttest"
)

func TestParseSalvaged(t *testing.T) {
	stored := func(object runtime.Object) string {
		var text strings.Builder
		hosttest.WantEqual(t, protobuf.NewSerializer(scheme.Scheme, scheme.Scheme).Encode(object, &text), nil)
		return text.String()
	}
	answer := func(key, value string) string {
		return fmt.Sprintf(`{"header":{"cluster_id":18446744073709551615,"revision":812},"kvs":[{"key":%q,"value":%q}]}`+"\n", encode(key), encode(value))
	}
	lease := stored(&coordinationv1.Lease{
		TypeMeta: metav1.TypeMeta{APIVersion: "coordination.k8s.io/v1", Kind: "Lease"},
		Spec:     coordinationv1.LeaseSpec{RenewTime: &metav1.MicroTime{Time: time.Date(2026, 3, 4, 5, 6, 7, 0, time.UTC)}},
	})
	settings := stored(&corev1.ConfigMap{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"}, Data: map[string]string{"kubelet": "maxPods: 9"}})
	found, err := parseSalvaged(answer("/registry/leases/cp1", lease) + answer("/registry/minions/cp1", "") + answer("/registry/minions/w1", "") +
		answer("/registry/configmaps/kubeadm-config", "k8s:enc:secretbox:v1:key1:\x01") + answer("/registry/configmaps/kubelet-config", settings))
	hosttest.WantEqual(t, err, nil)
	hosttest.WantEqual(t, found.Extent(), "revision 812, of about 2026-03-04T05:06:07Z")
	hosttest.WantEqual(t, fmt.Sprint(found.Nodes, found.Settings), "[cp1 w1] map[kubelet:maxPods: 9]")

	found, err = parseSalvaged(`{"header":{"revision":3}}`)
	hosttest.WantEqual(t, err, nil)
	hosttest.WantEqual(t, found.Extent(), "revision 3")
	for output, text := range map[string]string{"": "no revision", `{"header":`: "etcdctl's answer"} {
		_, err = parseSalvaged(output)
		hosttest.WantError(t, err, text)
	}
}

func TestFormerMembersComeFromTheFileIfEtcdIsDown(t *testing.T) {
	m := answering(t, `{"members":[{"ID":"1","name":"running"}]}`)
	former := func() (text string) {
		members, err := Former(t.Context(), m.Host(), "/var/lib/etcd")
		hosttest.WantEqual(t, err, nil)
		for _, member := range members {
			text += fmt.Sprintln(member.Name, member.Address())
		}
		return text
	}
	hosttest.WantText(t, former(), "running")
	m.Fake("curl", "exit 7")
	hosttest.WantEqual(t, former(), "")
	m.Write("/var/lib/etcd/member/snap/db", strings.Join([]string{
		`{"id":1,"peerURLs":["https://192.0.2.1:2380"],"name":"cp1","clientURLs":["https://192.0.2.1:2379"]}`,
		`{"id":1,"peerURLs":["https://192.0.2.1:2380"],"name":"cp1"}`,
		`{"id":18446744073709551615,"peerURLs":["https://[2001:db8::2]:2380"],"name":"cp2"}`,
		`{"id":3,"peerURLs":["https://192.0.2.3:2380"],"isLearner":true,"name":"learner"}`,
		`{"id":4,"peerURLs":["https://192.0.2.4:2380"]}`,
	}, "\x00\xff\x01"))
	hosttest.WantText(t, former(), "cp1 192.0.2.1\n", "cp2 2001:db8::2\n", "!learner", "!192.0.2.4")
	hosttest.WantEqual(t, strings.Count(former(), "\n"), 2)
}

func TestAParkedMemberKeepsItsManifest(t *testing.T) {
	m, manifest := hosttest.New(t), manifestWith("/srv/etcd")
	m.Write(manifestFile, manifest)
	m.Write("/var/lib/installer/format", "1\n")
	m.Write("/run/container", "abc\n")
	m.Fake("sleep", "")
	m.Fake("crictl", `case $5 in ps) cat /run/container ;; stop) : >/run/container ;; esac`)
	want := func(parked bool) {
		t.Helper()
		is, err := Parked(t.Context(), m.Host())
		hosttest.WantEqual(t, fmt.Sprint(is, err, m.Exists(ParkedManifest)), fmt.Sprint(parked, nil, parked))
		text, folder, err := Manifest(t.Context(), m.Host())
		hosttest.WantEqual(t, fmt.Sprint(text, folder, err), fmt.Sprint(manifest, "/srv/etcd", nil))
	}
	for range 2 {
		hosttest.WantEqual(t, Park(t.Context(), m.Host()), nil)
		want(true)
	}
	hosttest.WantText(t, m.Calls("crictl"), "stop --timeout 8 abc")
	for range 2 {
		hosttest.WantEqual(t, Unpark(t.Context(), m.Host()), nil)
		want(false)
	}
}
