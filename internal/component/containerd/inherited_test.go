package containerd

import (
	"testing"

	"installer/enrichment"
	"installer/internal/host/hosttest"
	"installer/internal/inventory"
)

// What KubeMarine leaves on a node whose inventory names a registry.
const (
	theirConfig = `version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "mirror.example.com:5000/pause:3.9"
max_concurrent_downloads = 7
[plugins."io.containerd.grpc.v1.cri".registry]
config_path = "/etc/containerd/certs.d"
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc.options]
SystemdCgroup = true
`
	theirHosts     = "[host.\"http://mirror.example.com:5000\"]\nskip_verify = true\n"
	theirHostsPath = "/etc/containerd/certs.d/mirror.example.com:5000/hosts.toml"
)

func inherited(t *testing.T, config string) *hosttest.Machine {
	m := hosttest.New(t)
	m.Facts.State.Inherited = true
	m.FakeSystemctl()
	m.Shell("systemctl enable containerd.service; systemctl restart containerd.service")
	m.Fake("ctr", `echo "io.containerd.grpc.v1 cri linux/amd64 ok"`)
	m.Fake("containerd", `cat "$2"; printf '[plugins."io.containerd.grpc.v1.cri".cni]\nbin_dir = "cni"\n'`)
	m.Write(configPath, config)
	m.Write(theirHostsPath, theirHosts)
	m.Write("/etc/crictl.yaml", "runtime-endpoint: unix:///run/containerd/containerd.sock\n")
	return m
}

func withSettings(t *testing.T, settings string) *inventory.Cluster {
	loaded, err := enrichment.Parse("cluster.yaml", []byte(`cluster_name: k8s.example.com
nodes: [{name: w1, internal_address: 192.0.2.11, roles: [control-plane, worker]}]
registry: {endpoints: ["http://mirror.example.com:5000"], mirror_registry: "mirror.example.com:5000"}
services: {cri: {containerdConfig: {`+settings+`}}}`), enrichment.Options{})
	hosttest.WantEqual(t, err, nil)
	return loaded.Cluster
}

func TestAnInheritedConfigurationThatMeansTheSameStays(t *testing.T) {
	m := inherited(t, theirConfig)
	for _, settings := range []string{"", `'` + cri + `': {max_concurrent_downloads: 7}, '` + cri + `.cni': {bin_dir: cni}`} {
		m.Converge(service(withSettings(t, settings), nil))
		hosttest.WantEqual(t, m.Read(configPath)+m.Read(theirHostsPath), theirConfig+theirHosts)
	}
}

func TestOnlyTheMentionedSettingOfAnInheritedFileChanges(t *testing.T) {
	m := inherited(t, theirConfig)
	changed := []string{"file " + configPath + " update", "service containerd restart"}
	m.Converge(service(withSettings(t, `'`+cri+`': {max_container_log_line_size: 99}`), nil), changed...)
	hosttest.WantText(t, m.Read(configPath), "max_container_log_line_size = 99\n", "max_concurrent_downloads = 7\n", "pause:3.9", "!bin_dir", "!installer")
	m.Converge(service(withSettings(t, ""), nil), changed...)
	hosttest.WantText(t, m.Read(configPath), "!max_container_log_line_size", "max_concurrent_downloads = 7\n")
}

func TestAnInheritedFileOfVersion3IsComparedToo(t *testing.T) {
	const config = "version = 3\n[plugins.'io.containerd.cri.v1.images']\nmax_concurrent_downloads = 7\n" +
		"[plugins.'io.containerd.cri.v1.images'.registry]\nconfig_path = '/etc/containerd/certs.d'\n"
	m := inherited(t, config)
	m.Converge(service(withSettings(t, `'`+cri+`': {max_concurrent_downloads: 7}`), nil))
	hosttest.WantEqual(t, m.Read(configPath), config)
}
