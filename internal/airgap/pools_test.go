package airgap

import (
	"strings"
	"testing"

	"installer/enrichment"
	"installer/internal/host"
)

func TestABundleTakesPackagesFromEveryPoolsRepositories(t *testing.T) {
	loaded, err := enrichment.Parse("c", []byte(`cluster_name: a
nodes: [{internal_address: 10.0.0.1, roles: [control-plane]}]
services: {packages: {package_manager: {replace-repositories: true, repositories: {base: {baseurl: 'http://base'}}}}}
pools:
  plain:
  gpu: {services: {packages: {package_manager: {replace-repositories: false, repositories: {base: {baseurl: 'http://gpu'}}}}}}
`), enrichment.Options{})
	if err != nil {
		t.Fatal(err)
	}
	var hosts []*host.Host
	for _, node := range withEmptyPools(loaded.Cluster) {
		hosts = append(hosts, host.New(node, nil))
	}
	pools := byPool(hosts)
	all, err := packageSources(loaded.Cluster, pools, host.RHEL)
	text := all.File.Content
	if err != nil || all.Only || strings.Count(text, "[base]\nbaseurl=http://base") != 1 || !strings.Contains(text, "[base-gpu]\nbaseurl=http://gpu") {
		t.Errorf("got %+v, %v", all, err)
	}
	if plain, err := packageSources(loaded.Cluster, pools[:1], host.RHEL); err != nil || !plain.Only {
		t.Errorf("the hosts' own repositories count: %+v, %v", plain, err)
	}
	if other, err := packageSources(loaded.Cluster, pools, host.Debian); err != nil || other.Only || other.File.Content != "" {
		t.Errorf("apt gets %+v, %v", other, err)
	}
}
