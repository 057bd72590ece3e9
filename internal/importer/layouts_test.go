package importer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"installer/enrichment"
	"installer/internal/catalog"
	"installer/internal/cluster"
	"installer/internal/component/controlplane"
	"installer/internal/host/hosttest"
	"installer/internal/inventory"
	"installer/internal/kubeadmconfig"
	"installer/internal/overlay"
	"installer/internal/remote"
)

// A fixture is a cluster as an archive. "cluster/..." is what its API holds, "ADDRESS/..." a host's files, and
// "all/..." those of every host. A host's "facts" are added to the usual ones. Each line of "want" is in the imported
// file, or is not if it starts with "!".
type fixture struct {
	t     *testing.T
	files map[string]string
	hosts map[string]*hosttest.Machine
}

func readFixture(t *testing.T, name string) *fixture {
	t.Helper()
	archive, err := txtar.ParseFile(filepath.Join("testdata", name+".txtar"))
	must(t, err)
	f := &fixture{t, map[string]string{}, map[string]*hosttest.Machine{}}
	for _, file := range archive.Files {
		f.files[file.Name] = string(file.Data)
	}
	return f
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (f *fixture) edit(name, old, replacement string) {
	f.t.Helper()
	hosttest.WantText(f.t, f.files[name], old)
	f.files[name] = strings.Replace(f.files[name], old, replacement, 1)
}

// plainManifest stands for what kubeadm renders when it is given no flags.
func plainManifest(component, address string) string {
	return fmt.Sprintf("spec: {containers: [{name: %s, image: 'example/%[1]s:v1', command: [%[1]s, --advertise-address=%s]}]}\n",
		component, address)
}

func (f *fixture) build() {
	for name := range f.files {
		address, isHost := strings.CutSuffix(name, "/facts")
		if !isHost {
			continue
		}
		m := hosttest.New(f.t)
		m.Fake("containerd", "cat /etc/containerd-defaults")
		m.Fake("uname", "cat /etc/hostname")
		m.Fake("getent", `grep -w "$2" /etc/hosts /etc/dns -hs | cut -d' ' -f1`)
		if strings.Contains(f.files[name], "admin-conf") {
			for _, component := range controlplane.Names() {
				m.Write("/etc/kubernetes/manifests/"+component+".yaml", plainManifest(component, address))
			}
		}
		for _, owner := range []string{"all", address} {
			for name, content := range f.files {
				if path, found := strings.CutPrefix(name, owner+"/"); found {
					content = strings.ReplaceAll(content, `"/etc/containerd/`, `"`+m.Root+"/etc/containerd/")
					m.Write(path, strings.ReplaceAll(content, "@ADDRESS@", address))
				}
			}
		}
		f.hosts[address] = m
	}
}

// conn answers for the programs of a host that a test cannot have.
type conn struct {
	remote.Conn
	machine        *hosttest.Machine
	address, facts string
}

func (c conn) Run(ctx context.Context, cmd remote.Cmd) ([]byte, error) {
	switch cmd.Args[3] {
	case "facts":
		return fmt.Appendf(nil, "time 0\ncpus 2\nmemory-kb 1\nfree-kb 1\nos debian\nos-version 12\naddress eth0 %s/24\n%s",
			c.address, strings.ReplaceAll(c.facts, "@ADDRESS@", c.address)), nil
	case "render":
		var output []byte
		for _, component := range controlplane.Names() {
			output = append(output, plainManifest(component, c.address)+"\x00"...)
		}
		return output, nil
	}
	output, err := c.Conn.Run(ctx, cmd)
	return []byte(strings.ReplaceAll(string(output), c.machine.Root, "")), err
}

func (f *fixture) connect(_ context.Context, node inventory.Node) (remote.Conn, error) {
	for address, m := range f.hosts {
		facts := f.files[address+"/facts"]
		if address == node.ConnectTo || strings.Contains(facts, " "+node.ConnectTo+"/") {
			return conn{m.Host().Conn(), m, address, facts}, nil
		}
	}
	return nil, errors.New("no route to host")
}

func (f *fixture) live() *cluster.Live {
	live := &cluster.Live{Nodes: map[string]*corev1.Node{}}
	var nodes []struct {
		Name, Address, Runtime string
		Labels                 map[string]string
		Taints                 []corev1.Taint
	}
	var errs [5]error
	live.Cluster, errs[0] = kubeadmconfig.ParseCluster(f.files["cluster/kubeadm"])
	live.Kubelet, errs[1] = overlay.Parse(f.files["cluster/kubelet"])
	live.KubeProxy, errs[2] = overlay.Parse(f.files["cluster/kube-proxy"])
	live.Version, _, errs[3] = catalog.ParseVersion(live.Cluster.Get("kubernetesVersion"))
	errs[4] = yaml.Unmarshal([]byte(f.files["cluster/nodes"]), &nodes)
	must(f.t, errors.Join(errs[:]...))
	for _, node := range nodes {
		object := &corev1.Node{Spec: corev1.NodeSpec{Taints: node.Taints}}
		object.Name, object.Labels = node.Name, node.Labels
		object.Status.Addresses = []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: node.Address}}
		object.Status.NodeInfo.ContainerRuntimeVersion = cmp.Or(node.Runtime, "containerd://1.7.28")
		live.Nodes[node.Name] = object
	}
	return live
}

func (f *fixture) try(options Options) (*Result, error) {
	f.build()
	logins, err := NewLogins(options)
	must(f.t, err)
	c, err := open(f.t.Context(), f.connect, []inventory.Node{logins.first})
	must(f.t, errors.Join(err, c.RequireAll()))
	first := c.Hosts[0]
	if first.InternalAddress, err = apiAddress(f.t.Context(), first); err != nil {
		return nil, err
	}
	seen, err := source{logins: logins, first: first, live: f.live()}.survey(f.t.Context(), f.connect)
	if err != nil {
		return nil, err
	}
	return seen.describe()
}

var firstHost = Options{Target: "admin@192.0.2.11"}

// run imports the cluster, and loads the file.
func (f *fixture) run(options Options) (*Result, *inventory.Cluster) {
	f.t.Helper()
	result, err := f.try(options)
	must(f.t, err)
	f.t.Log(result.File)
	loaded, err := enrichment.Parse("cluster.yaml", []byte(result.File), enrichment.Options{})
	must(f.t, err)
	return result, loaded.Cluster
}

func TestLayouts(t *testing.T) {
	for _, name := range []string{"packages", "kubemarine", "kubeone", "kubespray"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := readFixture(t, name)
			result, _ := f.run(firstHost)
			hosttest.WantText(t, result.File, strings.Split(strings.TrimSpace(f.files["want"]), "\n")...)
			hosttest.WantText(t, fmt.Sprint(result), "!hunter2")
		})
	}
}

func TestTextStaysText(t *testing.T) {
	const prefix = "{{ user }}{% x #}: a"
	f := readFixture(t, "packages")
	f.edit("192.0.2.11/etc/kubernetes/manifests/kube-apiserver.yaml", "--event-ttl=3h", fmt.Sprintf("%q", "--external-hostname="+prefix))
	f.files["192.0.2.11/etc/kubernetes/manifests/a\u2028b:.yaml"] = ""
	_, inv := f.run(firstHost)
	hosttest.WantEqual(t, overlay.Get[string](inv.Services.Kubeadm, "apiServer", "extraArgs", "external-hostname"), prefix)
}

func TestWhatTheFileCannotHoldIsLeftAlone(t *testing.T) {
	f := readFixture(t, "packages")
	f.edit("192.0.2.13/var/lib/kubelet/config.yaml", "maxPods: 250", "maxPods: many")
	f.edit("cluster/nodes", "{name: w3,", "{runtime: 'cri-o://1.31', name: w3,")
	result, inv := f.run(firstHost)
	hosttest.WantText(t, strings.Join(result.LeftAlone, "\n"), "maxPods, which the file cannot hold", "w3: not listed, since it runs cri-o")
	hosttest.WantText(t, result.File, "!maxPods: many")
	hosttest.WantEqual(t, len(inv.Nodes), 3)
}

func TestRefusals(t *testing.T) {
	_, err := readFixture(t, "packages").try(Options{Target: "192.0.2.12"})
	hosttest.WantError(t, err, "192.0.2.12 is not a control plane")

	f := readFixture(t, "packages")
	f.edit("192.0.2.11/etc/kubernetes/manifests/kube-apiserver.yaml", "--event-ttl=3h", "--secure-port=8443")
	_, err = f.try(firstHost)
	hosttest.WantError(t, err, "listens on port 8443")

	for _, c := range []struct {
		options Options
		want    string
	}{
		{Options{}, "name a control plane"},
		{Options{Target: "root:hunter2@cp1"}, "no password"},
		{Options{Target: "ssh://cp1"}, "no scheme"},
		{Options{Target: "cp1:99999"}, "is not a port"},
		{Options{Target: "cp1", Keyfile: "missing"}, "--keyfile"},
		{Options{Target: "cp1", SudoPasswordEnv: "hunter2"}, "an environment variable that is set"},
		{Options{Ansible: "missing.ini"}, "--ansible"},
	} {
		_, err := NewLogins(c.options)
		hosttest.WantError(t, err, c.want, "!hunter2")
	}
}

func TestAnsibleGivesTheLogins(t *testing.T) {
	path := filepath.Join(t.TempDir(), "inventory.ini")
	must(t, os.WriteFile(path, []byte(`
bastion ansible_host=203.0.113.1 ansible_user=jump
[kube_control_plane]
node1 ansible_host=192.0.2.11
node2 ansible_host=192.0.2.12
[kube_node]
other-name ansible_host=203.0.113.13 ip=192.0.2.13 ansible_port=2222 ansible_password=hunter2
[k8s_cluster:vars]
ansible_user=spray
ansible_ssh_private_key_file=/keys/spray
`), 0o600))
	t.Setenv("BECOME", "hunter2")
	f := readFixture(t, "kubespray")
	f.files["192.0.2.13/facts"] += "address eth1 203.0.113.13/24\n"
	result, inv := f.run(Options{Ansible: path, SudoPasswordEnv: "BECOME"})
	hosttest.WantText(t, result.File, "sudo_password: '{{ env.BECOME }}'", "!hunter2", "!did not answer")
	hosttest.WantEqual(t, fmt.Sprint(inv.Gateways[0].Username, "@", inv.Gateways[0].Address), "jump@203.0.113.1")
	worker := inv.Nodes[2]
	hosttest.WantEqual(t, fmt.Sprintln(worker.Name, worker.Username, worker.Keyfile, worker.ConnectTo, worker.ConnectionPort, worker.Gateway),
		"node3 spray /keys/spray 203.0.113.13 2222 bastion\n")
	hosttest.WantEqual(t, worker.InternalAddress, netip.MustParseAddr("192.0.2.13"))
}
