package web

import (
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"testing"

	"installer/internal/inventory"
)

func TestAPrivateCAIsTrustedOnlyIfListed(t *testing.T) {
	server := httptest.NewTLSServer(http.NotFoundHandler())
	defer server.Close()
	authority := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	for _, listed := range [][]string{nil, {authority}} {
		response, err := Client(&inventory.Cluster{Egress: inventory.Egress{TrustedCAs: listed}}).Get(server.URL)
		if err == nil {
			response.Body.Close()
		}
		if (err == nil) != (listed != nil) {
			t.Errorf("with %d CAs: %v", len(listed), err)
		}
	}
}
