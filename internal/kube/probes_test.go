package kube

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

func TestAPodThatStillLooksReadyMustPassANewProbe(t *testing.T) {
	pod := newPod("a", "web", "", "w1", true)
	pod.Spec.Containers = []corev1.Container{{Name: "web", ReadinessProbe: &corev1.Probe{PeriodSeconds: 1}}}
	before := []ReadyPod{{Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID}}
	for name, test := range map[string]struct{ metrics, result, want string }{
		"passes":         {`kubelet_desired_pods{static=""} 1`, "successful", ""},
		"fails":          {`kubelet_desired_pods{static=""} 1`, "failed", "has not passed the readiness probe of web"},
		"not yet synced": {`kubelet_running_pods 1`, "successful", "has not taken up its pods"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var probes atomic.Int32
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				switch w.Header().Set("Content-Type", "application/json"); path.Base(r.URL.Path) {
				case "metrics":
					fmt.Fprintln(w, test.metrics)
				case "probes":
					fmt.Fprintf(w, `prober_probe_total{container="web",namespace="x",pod="a",pod_uid="a",probe_type="Readiness",result=%q} %d`,
						test.result, probes.Add(1))
				default:
					_ = json.NewEncoder(w).Encode(corev1.PodList{Items: []corev1.Pod{*pod}})
				}
			}))
			defer server.Close()
			c := &Client{Interface: kubernetes.NewForConfigOrDie(&rest.Config{Host: server.URL})}
			timeout := 2 * time.Second
			if test.want == "" {
				timeout = time.Minute
			}
			wantError(t, c.AwaitProbed(t.Context(), "w1", before, timeout), test.want)
		})
	}
}
