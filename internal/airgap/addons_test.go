package airgap

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"installer/enrichment"
	"installer/internal/component/plugins"
	"installer/internal/host/hosttest"
)

func TestAListingKnowsAChartByItsStep(t *testing.T) {
	loaded, err := enrichment.Parse("c", []byte(`cluster_name: a
nodes: [{internal_address: 10.0.0.1, roles: [control-plane]}]
plugins:
  shop:
    install: true
    installation:
      procedures:
        - helm: {chart_path: 'oci://charts.invalid/shop:1.2.3', release: shop}
`), enrichment.Options{})
	if err != nil {
		t.Fatal(err)
	}
	var listing Listing
	listing.addAddons(t.Context(), loaded.Cluster, func(context.Context, plugins.Artifact) ([]byte, error) {
		return nil, errors.New("offline")
	})
	hosttest.WantText(t, fmt.Sprint(listing.Items), "{chart oci://charts.invalid/shop:1.2.3 ", "{manifest https://")
}
