package enrichment

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"installer/internal/catalog"
	"installer/internal/diag"
	"installer/internal/host/hosttest"
	"installer/internal/inventory"
	"installer/internal/secret"
)

const serverArgs = "services.kubeadm.apiServer.extraArgs."

func withServerFlags(version, flags string) string {
	return kubeadm(version, "apiServer: {extraArgs: "+flags+"}")
}

// wantProblem expects a file's only diagnostic to hold a text, or none at all.
func wantProblem(t *testing.T, text, want string) {
	t.Helper()
	if got := problems(text); len(got) != min(1, len(want)) || want != "" && !strings.Contains(got.Error(), want) {
		t.Errorf("%s\ngot %v, want %q", strings.TrimPrefix(text, base), got, want)
	}
}

func TestBothFormsOfFlagsGiveOneMap(t *testing.T) {
	for _, flags := range []string{
		"[{name: api-audiences, value: z}, {name: v, value: 04}, {name: api-audiences, value: '{{ env.N }}'}, {name: external-hostname, value: ''}]",
		"{api-audiences: [z, '{{ env.N }}', '{{ \"\" }}'], v: [04], external-hostname: ''}",
	} {
		expect(t, withServerFlags("v1.30.3", flags), serverArgs+"api-audiences", `"z" "50"`, serverArgs+"v", `"04"`,
			serverArgs+"external-hostname", `""`, serverArgs+"profiling", `"false"`)
	}
	expect(t, withServerFlags("v1.33.4", "[]"), serverArgs+"profiling", `"false"`)
	expect(t, withServerFlags("v1.33.4", "{enable-admission-plugins: [AlwaysPullImages, '<<': merge]}"),
		serverArgs+"enable-admission-plugins", `"AlwaysPullImages" "NodeRestriction"`)
	expect(t, base+"services: {kubeadm_patches: {etcd: [{patch: [{name: log-level, value: warn}]}]}}",
		"services.kubeadm_patches.etcd[0].patch.log-level", `"warn"`)
}

func TestListsOfFlagsMergeByName(t *testing.T) {
	loaded, err := Merge([]inventory.Source{
		{Name: "a.yaml", Text: secret.Value(withServerFlags("v1.33.4", "[{name: v, value: 2}, {name: event-ttl, value: 2h}]"))},
		{Name: "b.yaml", Text: "services: {kubeadm: {apiServer: {extraArgs: [{name: v, value: 3}]}}}"},
	}, Options{})
	if err != nil {
		t.Fatal(err)
	}
	hosttest.WantEqual(t, valuesAt(loaded, serverArgs+"v")+valuesAt(loaded, serverArgs+"event-ttl"), `"3""2h"`)
}

func TestOfAFlagWithOneValueTheLastCounts(t *testing.T) {
	loaded := expect(t, withServerFlags("v1.33.4", "{audit-log-path: [/var/log/a/log, /var/log/b/log]}"),
		serverArgs+"audit-log-path", `"/var/log/b/log"`, "services.kubeadm.apiServer.extraVolumes[1].hostPath", `"/var/log/b"`)
	hosttest.WantText(t, diag.List(loaded.Warnings).Error(), "audit-log-path[0]: warning: kube-apiserver keeps only the last value")
	hosttest.WantText(t, problems(kubeadm("v1.33.4", "scheduler: {extraArgs: {secure-port: [11259, 2379]}}")).Error(),
		"port 2379 is already that of etcd")
}

func TestASecretInAListOfFlagsIsMasked(t *testing.T) {
	loaded := load(t, kubeadm("v1.34.3", "etcd: {local: {extraArgs: [{name: discovery-password, value: hunter22}]}}"))
	shown, _ := loaded.YAML()
	hosttest.WantText(t, string(shown)+loaded.Cluster.WithoutLogins(), "discovery-password", "!hunter22")
}

func TestSlipsInFlags(t *testing.T) {
	etcd := func(version, fields string) string { return kubeadm(version, "etcd: {local: {"+fields+"}}") }
	server := func(flags string) string { return withServerFlags("v1.31.4", flags) }
	for _, c := range [][2]string{
		{server("[{name: v, vaule: 2}]"), `extraArgs[0].vaule: unknown key "vaule"; did you mean "value"?`},
		{server("[--v=2]"), "extraArgs[0]: a flag in a list has one name and one value"},
		{server("[{name: v}]"), "one name and one value"},
		{server("[{name: v, value: [1]}]"), "one name and one value"},
		{server("[{name: v, value: }]"), "has no value"},
		{server("[{name: --v, value: 2}]"), "without the leading dashes"},
		{server("{api-audiences: []}"), "needs at least one item"},
		{server("{api-audiences: [a, [b]]}"), "api-audiences[1]: expected text"},
		{server("{evnt-ttl: 1h}"), `kube-apiserver has no flag "evnt-ttl", and would not start; did you mean "event-ttl"?`},
		{server("[{name: evnt-ttl, value: 1h}]"), `9:36: ` + serverArgs + "evnt-ttl"},
		{server("{node-monitor-period: 1s}"), "; kube-controller-manager has it"},
		{server("{event_ttl: 1h, apiserver-count: 3}"), ""},
		{server("{tls-curve-preferences: 29}"), "has the flag --tls-curve-preferences from 1.36, and the version is v1.31.4"},
		{server("{feature-gates: [APIListChunking=true, TTLAfterFinished=true]}"), "feature-gates[1]: the feature gate TTLAfterFinished is gone"},
		{withServerFlags("v1.33.4", "{cloud_config: ''}"), "lost the flag --cloud_config in 1.33"},
		{base + "services: {kubeadm_patches: {scheduler: [{patch: {leader-elct: true}}]}}", `did you mean "leader-elect"?`},
		{etcd("v1.33.4", "extraArgs: {snapshot_count: 1}"), `and would not start; did you mean "snapshot-count"?`},
		{etcd("v1.33.4", "extraArgs: {max-learners: 2}"), "etcd has the flag --max-learners from 3.6, its image is 3.5."},
		{etcd("v1.33.4", "imageTag: 3.6.5-0, extraArgs: {max-learners: 2}"), ""},
		{etcd("v1.37.3", "extraArgs: {experimental-memory-mlock: true}"), "etcd lost the flag --experimental-memory-mlock in 3.7"},
		{etcd("v1.37.3", "imageTag: 3.8.0-0, extraArgs: {max-learners: 2, novel: 1}"), "warning: no etcd that this installer knows"},
	} {
		wantProblem(t, c[0], c[1])
	}
}

func TestWhoMayGoOnWithoutAFlag(t *testing.T) {
	hop := catalog.Version{Minor: 31, Patch: 4}
	for _, c := range []struct {
		flag    string
		options Options
		want    string
	}{
		{"min-compatibility-version", Options{Version: &hop}, "refused"},
		{"min-compatibility-version", Options{Version: &hop, Passing: true}, "unset"},
		{"cloud-provider", Options{Provisional: true}, "unset"},
		{"evnt-ttl", Options{Provisional: true}, "refused"},
		{"evnt-ttl", Options{Rescue: true}, "unset"},
	} {
		text := base + "services: {kubeadm: {apiServer: {extraArgs: {" + c.flag + ": x}}}}"
		got := "refused"
		loaded, err := Parse("cluster.yaml", []byte(text), c.options)
		if _, refused := errors.AsType[diag.List](err); !refused {
			got = valuesAt(loaded, serverArgs+c.flag)
		}
		hosttest.WantEqual(t, c.flag+" "+got, c.flag+" "+c.want)
	}
}

func TestAMarkerInAListOfFlagsGoesToEachFlag(t *testing.T) {
	const server = "services: {kubeadm: {apiServer: {extraArgs: %s}}}"
	expectMerged(t, fmt.Sprintf(server, "{api-audiences: [a, b], service-account-issuer: 'https://a', v: 2, event-ttl: 2h}"),
		fmt.Sprintf(server, `[{name: api-audiences, value: c}, {name: v, value: 3}, '<<': merge, {name: api-audiences, value: d},
  {name: service-account-issuer, value: 'https://b'}, {name: enable-admission-plugins, value: AlwaysPullImages},
  {name: cors-allowed-origins, value: e}]`),
		serverArgs+"api-audiences", `"c" "a" "b" "d"`, serverArgs+"service-account-issuer", `"https://a" "https://b"`,
		serverArgs+"enable-admission-plugins", `"NodeRestriction" "AlwaysPullImages"`, serverArgs+"v", `"3"`,
		serverArgs+"event-ttl", `"2h"`, serverArgs+"cors-allowed-origins", `"e"`)
}

func TestUnknownNamesInGatesAndCipherSuites(t *testing.T) {
	for text, want := range map[string]string{
		withServerFlags("v1.33.4", "{feature-gates: 'NodeSwap=true, kube:KMSv11=true'}"):          `did you mean "KMSv1"?`,
		withServerFlags("v1.29.4", "{feature-gates: ImageVolume=true}"):                           "warning: Kubernetes has the feature gate ImageVolume from 1.31",
		withServerFlags("v1.33.4", "{feature-gates: 'AllAlpha=false,GitRepoVolumeDriver=true,'}"): "",
		withServerFlags("v1.33.4", "{tls-cipher-suites: 'TLS_AES_128_GCM_SHA256,AES128-SHA'}"):    `kube-apiserver has no cipher suite "AES128-SHA"`,
		base + "services: {kubeadm_kube-proxy: {featureGates: {NftablesProxyMode: true}}}":        `the feature gate "NftablesProxyMode"`,
	} {
		wantProblem(t, text, want)
	}
}
