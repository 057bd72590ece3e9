package procedures

import (
	"fmt"
	"testing"

	"installer/internal/kubeadmconfig"
)

func TestPluginsGetAnAdoptedClustersSubnet(t *testing.T) {
	inv := openHosts(t, fiveHosts, nil).Inventory
	config, err := kubeadmconfig.ParseCluster("{apiVersion: kubeadm.k8s.io/v1beta4, kind: ClusterConfiguration, networking: {podSubnet: 10.9.0.0/16}}")
	if err != nil {
		t.Fatal(err)
	}
	running := asRunning(inv, config)
	if got := fmt.Sprint(running.PodSubnets(), running.ServiceSubnets(), inv.PodSubnets()); got != "[10.9.0.0/16] [172.30.0.0/16] [10.128.0.0/14]" {
		t.Error(got)
	}
}
