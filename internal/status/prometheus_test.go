package status

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"installer/internal/cluster"
	"installer/internal/host/hosttest"
	"installer/internal/inventory"
	"installer/internal/remote"
)

// exposition returns the metrics without their prefix, once they have passed what a textfile collector asks.
func exposition(t *testing.T, status *Status) string {
	t.Helper()
	var text strings.Builder
	hosttest.WantEqual(t, status.WritePrometheus(&text), nil)
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(text.String()))
	hosttest.WantEqual(t, err, nil)
	for name, family := range families {
		if family.GetHelp() == "" || family.GetType().String() != "GAUGE" || family.Metric[0].TimestampMs != nil {
			t.Errorf("%s lacks HELP or TYPE, or has a timestamp", name)
		}
	}
	return strings.ReplaceAll(text.String(), "\ninstaller_", "\n")
}

func TestMetricsOfAHealthyCluster(t *testing.T) {
	s := newScene()
	s.Inventory.Nodes[2].Pool, s.maintenance, s.partialApply = "gpu", []string{"w1"}, []string{"w1"}
	s.live.Nodes["w1"].Status.NodeInfo.KubeletVersion = "v1.30.3"
	s.edit("lb", func(v *hostView) {
		v.backends = append(v.backends, v.backends[0], v.backends[0]) // several proxies may have a server of one name
		v.backends[2].Server = "a\"b\\c\n\xff"
	})
	status, _ := s.show(t)
	hosttest.WantText(t, exposition(t, status), `cluster_healthy{cluster="demo"} 1`, `cluster_warnings{cluster="demo"} 3`,
		`api_up{cluster="demo"} 1`, `cluster_info{cluster="demo",version="v1.31.4"} 1`, `etcd_quorum{cluster="demo"} 1`,
		`node_info{cluster="demo",kubelet_version="v1.30.3",node="w1",pool="gpu",roles="worker"} 1`,
		`node_lagging{cluster="demo",node="w1"} 1`, `node_lagging{cluster="demo",node="cp1"} 0`, `node_maintenance{cluster="demo",node="w1"} 1`,
		`node_ready{cluster="demo",node="w1"} 1`, `!node_ready{cluster="demo",node="lb"}`, `control_plane_healthy{cluster="demo",node="cp1"} 1`,
		`etcd_member_leader{cluster="demo",member="cp1"} 1`, `etcd_member_db_size_bytes{cluster="demo",member="cp1"} 3.145728e+06`,
		`balancer_up{balancer="lb",cluster="demo"} 1`, `balancer_backend_up{backend="cp1",balancer="lb",cluster="demo"} 1`,
		`backend="a\"b\\c\n`+"\ufffd\"", `vip_holders{address="192.0.2.250",cluster="demo"} 1`,
		`certificate_expiry_timestamp_seconds{certificate="apiserver",cluster="demo",node="cp1"} 1.902096e+09`,
		`operation_unfinished{cluster="demo",operation="apply"} 1`, `operation_unfinished{cluster="demo",operation="upgrade"} 0`)
}

func TestMetricsWithTheAPIDown(t *testing.T) {
	s := newScene()
	s.live, s.apiErr = nil, errors.New("refused")
	status, _ := s.show(t)
	hosttest.WantText(t, exposition(t, status), `cluster_healthy{cluster="demo"} 0`, `api_up{cluster="demo"} 0`,
		`node_reachable{cluster="demo",node="w1"} 1`, "certificate_expiry", "!cluster_info", "!node_ready", "!node_lagging")
}

func TestMetricsWithEveryHostDown(t *testing.T) {
	source := newScene().Source
	source.Connect = func(context.Context, inventory.Node) (remote.Conn, error) { return nil, remote.ErrUnreachable }
	c, err := cluster.Open(t.Context(), source)
	hosttest.WantEqual(t, err, nil)
	hosttest.WantText(t, exposition(t, Read(t.Context(), c)), `cluster_healthy{cluster="demo"} 0`, `etcd_quorum{cluster="demo"} 0`,
		`node_reachable{cluster="demo",node="w1"} 0`, `balancer_up{balancer="lb",cluster="demo"} 0`, `control_plane_healthy{cluster="demo",node="cp1"} 0`)
}
