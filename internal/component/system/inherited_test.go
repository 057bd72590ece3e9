package system

import (
	"testing"

	"installer/enrichment"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/host/hosttest"
)

func TestAnInheritedHostGetsOnlyWhatTheFileMentions(t *testing.T) {
	// KubeMarine writes the whole file, with no marks.
	const theirHosts = "127.0.0.1  localhost\n192.0.2.11  k8s.example.com control-plain\n192.0.2.11  w1.k8s.example.com w1\n"
	m := hosttest.New(t)
	m.Facts.State.Inherited = true
	m.Write(hostsPath, theirHosts)
	m.Write("/proc/sys/vm/swappiness", "60\n")
	build := func(services string) hosttest.Build {
		loaded, err := enrichment.Parse("cluster.yaml", []byte(`cluster_name: k8s.example.com
nodes: [{name: w1, internal_address: 192.0.2.11, roles: [control-plane, worker]}]
services: {`+services+`}`), enrichment.Options{})
		hosttest.WantEqual(t, err, nil)
		return func(h *host.Host) engine.Action {
			return engine.Sequence{Modules(h, loaded.Cluster), Sysctl(h, loaded.Cluster), Hosts(h, loaded.Cluster)}
		}
	}
	m.Converge(build(""))
	hosttest.WantEqual(t, m.Read(hostsPath), theirHosts)

	m.Converge(build("sysctl: {vm.swappiness: 60}, etc_hosts: {192.0.2.9: [git]}"), "file "+sysctlFile+" create", "file "+hostsPath+" update")
	hosttest.WantEqual(t, m.Read(sysctlFile), managedHeader+"vm.swappiness = 60\n")
	hosttest.WantEqual(t, m.Read(hostsPath), theirHosts+blockBegin+"\n192.0.2.9 git\n"+blockEnd+"\n")
}
