package outage

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes/scheme"
)

// fakeCluster is an API server and an etcd member, with a fault for each of the first writes.
type fakeCluster struct {
	term    atomic.Int64
	changed chan struct{} // closed when the client has seen the leader change
	events  chan corev1.ConfigMap

	mu     sync.Mutex
	tries  map[string]int
	stored []corev1.ConfigMap
}

func (f *fakeCluster) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	switch query := r.URL.Query(); {
	case r.URL.Path == "/v3/maintenance/status":
		fmt.Fprintf(w, `{"leader": "%d", "raftTerm": "%[1]d"}`, f.term.Load())
	case r.URL.Path == "/api/v1/namespaces/test":
		fmt.Fprint(w, `{"apiVersion": "v1", "kind": "Namespace"}`)
	case r.Method == http.MethodPost:
		f.create(w, r)
	case query.Has("sendInitialEvents"):
		refuse(w, http.StatusUnprocessableEntity, "sendInitialEvents is forbidden")
	case query.Has("watch"):
		f.watch(w, r)
	default:
		f.mu.Lock()
		defer f.mu.Unlock()
		list := corev1.ConfigMapList{Items: f.stored}
		list.APIVersion, list.Kind, list.ResourceVersion = "v1", "ConfigMapList", "1"
		_ = json.NewEncoder(w).Encode(list)
	}
}

func (f *fakeCluster) create(w http.ResponseWriter, r *http.Request) {
	var object corev1.ConfigMap
	body, _ := io.ReadAll(r.Body)
	if _, _, err := scheme.Codecs.UniversalDeserializer().Decode(body, nil, &object); err != nil {
		refuse(w, http.StatusBadRequest, err.Error())
		return
	}
	object.APIVersion, object.Kind, object.ResourceVersion = "v1", "ConfigMap", "2"
	if object.Name == "write-1" {
		f.term.Add(1)
		select {
		case <-f.changed:
		case <-r.Context().Done():
		}
		refuse(w, http.StatusInternalServerError, "etcdserver: leader changed")
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.tries[object.Name]++
	switch {
	case object.Name == "write-2":
		refuse(w, http.StatusServiceUnavailable, "shutting down")
		return
	case object.Name == "write-3" && f.tries[object.Name] <= 2:
		w.Header().Set("Retry-After", "0")
		refuse(w, http.StatusTooManyRequests, "try again")
		return
	}
	if object.Name != "write-4" {
		f.stored = append(f.stored, object)
	}
	if object.Name != "write-5" {
		f.events <- object
	}
	_ = json.NewEncoder(w).Encode(object)
}

func (f *fakeCluster) watch(w http.ResponseWriter, r *http.Request) {
	for {
		w.(http.Flusher).Flush()
		select {
		case object := <-f.events:
			_ = json.NewEncoder(w).Encode(map[string]any{"type": "ADDED", "object": object})
		case <-r.Context().Done():
			return
		}
	}
}

func refuse(w http.ResponseWriter, code int, message string) {
	w.WriteHeader(code)
	fmt.Fprintf(w, `{"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": %d, "message": %q}`, code, message)
}

func names(calls []Call) (names []string) {
	for _, call := range calls {
		names = append(names, call.Name)
	}
	return names
}

func TestRunCountsEachFault(t *testing.T) {
	cluster := &fakeCluster{changed: make(chan struct{}), events: make(chan corev1.ConfigMap, 10000), tries: map[string]int{}}
	cluster.term.Store(2)
	server := httptest.NewServer(cluster)
	defer server.Close()
	config := Config{Kubeconfig: filepath.Join(t.TempDir(), "kubeconfig"), Namespace: "test", Etcd: Etcd{URLs: []string{server.URL}}}
	kubeconfig := "{current-context: x, contexts: [{name: x, context: {cluster: x}}], clusters: [{name: x, cluster: {server: '%s'}}]}"
	if err := os.WriteFile(config.Kubeconfig, fmt.Appendf(nil, "---\n"+kubeconfig, server.URL), 0o600); err != nil {
		t.Fatal(err)
	}

	var events []Event
	stop := make(chan struct{})
	err := run(config, 10*time.Millisecond, time.Second, stop, func(event Event) {
		events = append(events, event)
		if event.LeaderChange != nil {
			close(cluster.changed)
		}
		if event.Call != nil && event.Call.Name == "write-6" {
			close(stop)
		}
	})
	if err != nil {
		t.Fatal(err)
	}

	tally := Count(events)
	writes := len(cluster.tries) + 1
	for _, c := range []struct {
		what      string
		got, want any
	}{
		{"failed calls", names(tally.Failed), "[write-2]"},
		{"calls that the leader change failed", names(tally.FailedByLeaderChange), "[write-1]"},
		{"leader changes", len(tally.LeaderChanges), 1},
		{"repeated requests", tally.Repeats, 2},
		{"reads, in turn with the writes", (tally.Calls - writes - writes) / 2, 0},
		{"acknowledged writes", tally.Audit.Acknowledged, writes - 2},
		{"lost writes", tally.Audit.Lost, "[write-4]"},
		{"undelivered writes", tally.Audit.Undelivered, "[write-5]"},
		{"new lists", tally.Audit.Relists, 0},
	} {
		if fmt.Sprint(c.got) != fmt.Sprint(c.want) {
			t.Errorf("%s: %v, want %v", c.what, c.got, c.want)
		}
	}
}

func at(second int) time.Time { return time.Unix(int64(second), 0) }

func TestCountExcusesOnlyWithEvidence(t *testing.T) {
	const timedOut = "etcdserver: request timed out"
	events := []Event{
		{Call: &Call{Name: "before", Start: at(1), End: at(8), Error: timedOut}},
		{Call: &Call{Name: "handover", Start: at(9), End: at(9), Error: "raft proposal dropped"}},
		{Call: &Call{Name: "across", Start: at(9), End: at(17), Error: timedOut}},
		{Call: &Call{Name: "other error", Start: at(10), End: at(11), Error: "connection reset by peer"}},
		{Call: &Call{Name: "our deadline", Start: at(10), End: at(40), Error: "context deadline exceeded"}},
		{Call: &Call{Name: "succeeded", Start: at(10), End: at(11)}},
		{Call: &Call{Name: "after", Start: at(12), End: at(19), Error: timedOut}},
		{LeaderChange: &LeaderChange{After: at(10), Before: at(11)}},
	}
	tally := Count(events)
	if got, want := names(tally.FailedByLeaderChange), []string{"handover", "across"}; !slices.Equal(got, want) {
		t.Errorf("put down to the leader change: %q, want %q", got, want)
	}
	if got, want := names(tally.Failed), []string{"before", "other error", "our deadline", "after"}; !slices.Equal(got, want) {
		t.Errorf("failed: %q, want %q", got, want)
	}
	if tally.Calls != 7 || tally.Slowest != 30*time.Second {
		t.Errorf("%d calls, the slowest in %s; want 7 and 30s", tally.Calls, tally.Slowest)
	}
}

func TestLeadershipCountsEachElectionOnce(t *testing.T) {
	answers := []status{
		{Leader: 1, Term: 2},
		{Leader: 1, Term: 2},
		{Leader: 0, Term: 3}, // a candidate
		{Leader: 5, Term: 3},
		{Leader: 1, Term: 2}, // a member that lags
		{Leader: 5, Term: 3},
		{Leader: 1, Term: 4},
	}
	var leader leadership
	var got []LeaderChange
	for i, answer := range answers {
		if change := leader.observe(answer, at(10*i), at(10*i+1)); change != nil {
			got = append(got, *change)
		}
	}
	if want := []LeaderChange{{at(10), at(31), 3}, {at(50), at(61), 4}}; !slices.Equal(got, want) {
		t.Errorf("the changes are %v, want %v", got, want)
	}
}
