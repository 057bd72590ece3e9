package etcd

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"installer/internal/host/hosttest"
	"installer/internal/inventory"
)

// serve is an etcd that streams a snapshot as the gateway does. With none, it has no gateway.
func serve(t *testing.T, snapshot []byte) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/health":
			fmt.Fprint(w, `{"health":"true"}`)
		case snapshot == nil:
			http.NotFound(w, r)
		case r.URL.Path == "/v3/maintenance/status":
			fmt.Fprint(w, `{"header":{"member_id":"7"},"leader":"7","version":"3.6.5"}`)
		default:
			for blob := range slices.Chunk(snapshot, 300) {
				_ = json.NewEncoder(w).Encode(map[string]any{"result": map[string]any{"blob": blob}})
			}
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestExternal(t *testing.T) {
	database := bytes.Repeat([]byte("page"), 256)
	digest := sha256.Sum256(database)
	whole := slices.Concat(database, digest[:])
	down := httptest.NewServer(nil)
	external := inventory.ExternalEtcd{Endpoints: []string{serve(t, whole), serve(t, database), serve(t, nil), down.URL}}
	down.Close()
	cluster, err := SurveyExternal(t.Context(), hosttest.New(t).Need("curl").Host(), external)
	if err != nil {
		t.Fatal(err)
	}
	var got string
	for _, member := range cluster.Members {
		got += fmt.Sprintf("%v %v %s;", member.Healthy, member.Leader, member.Version)
	}
	hosttest.WantEqual(t, got, "true true 3.6.5;true true 3.6.5;true false ;false false ;")
	hosttest.WantText(t, fmt.Sprint(cluster.Problems()), down.URL+": etcd does not answer", "!quorum")

	var saved bytes.Buffer
	if err := SnapshotExternal(t.Context(), cluster.Members[0], external, &saved); err != nil || !bytes.Equal(saved.Bytes(), whole) {
		t.Errorf("saved %d of %d bytes: %v", saved.Len(), len(whole), err)
	}
	hosttest.WantError(t, SnapshotExternal(t.Context(), cluster.Members[1], external, &saved), "cut short")
}

func TestHTTPEndpointsAreAskedInPlaceOfTheOthers(t *testing.T) {
	url := serve(t, []byte("snapshot"))
	external := inventory.ExternalEtcd{Endpoints: []string{serve(t, nil), serve(t, nil)}, HTTPEndpoints: []string{url}}
	cluster, err := SurveyExternal(t.Context(), hosttest.New(t).Need("curl").Host(), external)
	hosttest.WantEqual(t, err, nil)
	hosttest.WantEqual(t, fmt.Sprint(len(cluster.Members), cluster.Members[0].Name, cluster.Members[0].Version), fmt.Sprint(1, url, "3.6.5"))
}
