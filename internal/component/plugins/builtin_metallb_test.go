package plugins

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kubelabels "k8s.io/apimachinery/pkg/labels"

	"installer/internal/kube/object"
	"installer/internal/overlay"
)

const metalLBSource = `
{apiVersion: v1, kind: Namespace, metadata: {name: metallb-system}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: controller}, spec: {template: {spec: {containers: [{image: quay.io/metallb/controller}]}}}}
---
{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: speaker}, spec: {template: {spec: {containers: [{args: [--port=9120]}]}}}}
`

func withMetalLB(t *testing.T, addresses string, cluster Cluster) *Set {
	t.Helper()
	return New(load(t, fmt.Sprintf(
		"plugins: {routed: {install: true}, metallb: {install: true, source: %s, addresses: %s, installation: {registry: r.test, wait: false}}}",
		sourceFile(t, metalLBSource), addresses)), cluster)
}

func TestMetalLBsObjects(t *testing.T) {
	set := withMetalLB(t, "[192.0.2.9, 192.0.2.16/28, 192.0.2.200 - 192.0.2.220]", Cluster{})
	wantText(t, "with addresses", objectsOf(t, set), `["192.0.2.9-192.0.2.9","192.0.2.16-192.0.2.31","192.0.2.200-192.0.2.220"]`,
		`"pod-security.kubernetes.io/enforce":"privileged"`, `["--port=9120","--ignore-exclude-lb"]`, "r.test/metallb/controller")
	wantText(t, "ports", fmt.Sprint(set.Ports()), "[7946/tcp 7946/udp]")
	wantText(t, "with none", objectsOf(t, withMetalLB(t, "[]", Cluster{})), "speaker", "!IPAddressPool", "!L2Advertisement", "!exclude-lb")
}

func TestWorkersAnnounceEvenIfTheyAreControlPlanes(t *testing.T) {
	const worker, plane = "node-role.kubernetes.io/worker=worker", "node-role.kubernetes.io/control-plane=," + excludedLabel + "="
	m := &manifest{}
	addAddressPool(m, nil)
	var selectors []metav1.LabelSelector
	must(t, json.Unmarshal(object.Encode(overlay.Get[[]any](m.objects[1], "spec", "nodeSelectors")), &selectors))
	for node, want := range map[string]bool{worker: true, plane + "," + worker: true, plane: false, worker + "," + excludedLabel + "=": false} {
		has, err := kubelabels.ConvertSelectorToLabelsMap(node)
		must(t, err)
		got := false
		for _, s := range selectors {
			selector, err := metav1.LabelSelectorAsSelector(&s)
			must(t, err)
			got = got || selector.Matches(has)
		}
		if got != want {
			t.Errorf("%s: got %v", node, got)
		}
	}
}

func TestThePoolWaitsForTheWebhookButNotAfterItsRefusal(t *testing.T) {
	for failure, want := range map[string]string{
		"failed calling webhook: connection refused": "4 <nil>",
		"admission webhook denied the request":       "1 IPAddressPool metallb-system/installer: admission webhook denied the request",
	} {
		var patches atomic.Int32
		known := answers{
			"api": `{"versions": []}`, recordsName: "{}",
			"apis": `{"groups": [{"name": "metallb.io", "versions": [{"groupVersion": "metallb.io/v1beta1", "version": "v1beta1"}]}]}`,
			"v1beta1": `{"resources": [{"name": "pools", "kind": "IPAddressPool", "namespaced": true},
{"name": "ads", "kind": "L2Advertisement", "namespaced": true}]}`,
		}
		set := withMetalLB(t, "[192.0.2.9]", serve(t, http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			if request.Method != http.MethodPatch || path.Base(request.URL.Path) != metalLBPool {
				known.ServeHTTP(w, request)
				return
			}
			w.Header().Set("Content-Type", "application/json")
			if patches.Add(1) > 2 {
				_, _ = w.Write(object.Encode(object.New(metalLBAPI, "IPAddressPool", "", metalLBPool, nil)))
				return
			}
			w.WriteHeader(http.StatusBadRequest) // the client itself would repeat a 5xx, though only for a while
			_, _ = fmt.Fprintf(w, `{"apiVersion": "v1", "kind": "Status", "status": "Failure", "message": %q}`, failure)
		})))
		must(t, set.Prepare(t.Context()))
		must(t, set.connect(t.Context()))
		p := set.plugins[0]
		err := p.steps[1].apply(t.Context(), &run{plugin: p, api: set.api, stored: p.record(), timeouts: map[string]time.Duration{}})
		if got := fmt.Sprint(patches.Load(), " ", err); !strings.HasPrefix(got, want) {
			t.Errorf("%s: got %s", failure, got)
		}
	}
}
