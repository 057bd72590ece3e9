package status

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"installer/internal/catalog"
	"installer/internal/cluster"
	"installer/internal/component/balancer"
	"installer/internal/component/etcd"
	"installer/internal/host"
	"installer/internal/host/hosttest"
	"installer/internal/inventory"
)

func (s *scene) want(t *testing.T, healthy bool, texts ...string) *Status {
	t.Helper()
	status, text := s.show(t)
	hosttest.WantText(t, text, texts...)
	hosttest.WantEqual(t, status.Healthy, healthy)
	return status
}

func (s *scene) cordon(name string) {
	s.live.Nodes[name].Spec.Unschedulable, s.live.Nodes[name].Annotations = true, map[string]string{"installer/cordoned": "true"}
}

func (s *scene) powerOff(name string) {
	s.Absent = append(s.Absent, cluster.Absent{Node: s.Host(name).Node, Err: errors.New("no route")})
	s.Hosts = slices.DeleteFunc(s.Hosts, func(h *host.Host) bool { return h.Name == name })
	if node := s.live.Nodes[name]; node != nil {
		node.Status.Conditions = nil
	}
}

func TestLaggingWorkersAreNoProblem(t *testing.T) {
	s := newScene()
	s.live.Nodes["w1"].Status.NodeInfo.KubeletVersion = "v1.28.3"
	status := s.want(t, true, "v1.28.3 (behind)", "Warnings:\n  w1: runs kubelet v1.28.3", "installer upgrade --to v1.31.4", "!v1.31.4 (behind)")
	hosttest.WantEqual(t, status.Nodes[2].Lagging, true)

	s.journal.Hops = []catalog.Version{s.live.Version}
	s.want(t, false, "What to do:\n  an upgrade to v1.31.4 is unfinished", "v1.28.3 (behind)")
	s.journal.ControlPlanesDone = true
	status = s.want(t, true, "the control planes run v1.31.4", "w1: runs kubelet v1.28.3")
	hosttest.WantEqual(t, len(status.Unfinished), 1)
}

func TestAPartialApplyIsShown(t *testing.T) {
	s := newScene()
	s.partialApply = []string{"cp1", "w1"}
	status := s.want(t, true, "the last apply was limited to cp1, w1", "without --nodes")
	hosttest.WantEqual(t, len(status.Unfinished), 1)
}

func TestAnUnfinishedTurnNamesItsCommand(t *testing.T) {
	for turn, command := range map[string]string{
		"packages": "apply", "containerd": "apply", "kubelet": "apply", "upgrade": "upgrade", "static-pods": "upgrade", "reboot": "reboot", "patch-os": "patch-os",
	} {
		s := newScene()
		s.cordon("w1")
		s.hosts["w1"] = hostView{previous: []string{"kubelet", "turn-" + turn}}
		status := s.want(t, false, "w1: has yet to pass its health checks, gates and soak after", "!turn-")
		hosttest.WantEqual(t, len(status.Unfinished), 3)
		for _, finding := range status.Unfinished {
			hosttest.WantText(t, finding.Fix, "`installer "+command)
		}
		hosttest.WantEqual(t, fmt.Sprint(status.operations), "map["+command+":true]")
	}
}

func TestMaintenanceExcusesOnlyItsHosts(t *testing.T) {
	s := newScene()
	for _, name := range []string{"cp2", "cp3"} {
		address := s.add(name, inventory.ControlPlane).InternalAddress.String()
		s.etcd.Members = append(s.etcd.Members, etcd.Surveyed{Member: etcd.Member{Name: name, PeerURLs: []string{"https://" + address + ":2380"}}, Healthy: true})
		backend := balancer.Backend{Server: name, Up: true}
		hosttest.WantEqual(t, backend.Address.UnmarshalText([]byte(address+":6443")), nil)
		s.edit("lb", func(v *hostView) { v.backends = append(v.backends, backend) })
	}
	s.cordon("cp3")
	s.powerOff("cp3")
	s.etcd.Members[2].Healthy, s.hosts["lb"].backends[2].Up, s.takenOut = false, false, []string{"cp3"}
	s.want(t, false, "cp3: no route", "etcd member cp3", "still cordoned", "still taken out", "fails its health check", "cp3: is not Ready")

	s.maintenance = []string{"cp3"}
	status := s.want(t, true, "NotReady, maintenance, cordoned, unreachable", "cp3 down", "Warnings:\n  cp3: is in maintenance")
	hosttest.WantEqual(t, status.Etcd[2].Healthy, false)
	hosttest.WantEqual(t, len(status.Unfinished)+len(status.Warnings), 1)

	s.maintenance = []string{"cp2", "cp3"}
	s.etcd.Members[0].Healthy, s.etcd.Members[1].Healthy = false, false
	s.want(t, false, "etcd has no healthy quorum")
}

func TestAVIPNeedsAHolderWhileABalancerIsInService(t *testing.T) {
	s := newScene()
	vip := &s.Inventory.VIPs[0]
	s.maintenance, s.holders[vip.IP], s.Host("lb").Facts.Listeners = []string{"lb"}, nil, nil
	s.want(t, true, "lb: is in maintenance")
	vip.Hosts = append(vip.Hosts, inventory.VIPHost{Name: "lb2"})
	s.want(t, false, "holds 192.0.2.250")
}

func TestWorkersFoldByPoolAndVersion(t *testing.T) {
	s := newScene()
	for i := range 20 {
		name := fmt.Sprint("x", i)
		s.add(name, inventory.Worker)
		s.Inventory.Nodes[3+i].Pool = "gpu"
		if i >= 15 {
			s.live.Nodes[name].Status.NodeInfo.KubeletVersion = "v1.30.3"
		}
	}
	s.want(t, true, "POOL", "w1         worker         -  ", "(15 more)  worker         gpu   Ready  v1.31.4 ",
		"(5 more)   worker         gpu   Ready  v1.30.3 (behind)", "x15, x16, x17, x18, x19: runs kubelet v1.30.3")
}
