//go:build e2e

package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	localModeGate = "ControlPlaneKubeletLocalMode"
	etcdPKI       = "/etc/kubernetes/pki/etcd"
)

func (s *scenario) kubectlFor(version string) string {
	return filepath.Join(s.cache, "files/release", "v"+version, "bin/linux/amd64/kubectl")
}

// tryKubectl uses the kubeconfig that the installer wrote, with the kubectl of the inventory's version.
func (s *scenario) tryKubectl(stdin string, args ...string) (string, error) {
	prefix := []string{"run", s.kubectlFor(s.version()), "--kubeconfig=kubeconfig", "--cache-dir=" + filepath.Join(s.logs, ".kubectl")}
	if args[0] == "get" { // the others wait or stream for longer
		prefix = append(prefix, "--request-timeout=15s")
	}
	return s.tryLab(stdin, append(prefix, args...)...)
}

func (s *scenario) kubectl(args ...string) string {
	s.Helper()
	out, err := s.tryKubectl("", args...)
	s.must(err)
	return out
}

// object holds the fields of Nodes and Pods that the scenarios read.
type object struct {
	Metadata struct{ Name string }
	Spec     struct {
		Unschedulable bool
		Containers    []container
	}
	Status struct {
		Phase             string
		Conditions        []struct{ Type, Status string }
		NodeInfo          struct{ KubeletVersion, BootID string }
		ContainerStatuses []struct{ RestartCount int }
	}
}

type container struct {
	Image string
	Ports []struct {
		Name          string
		ContainerPort int
	}
	LivenessProbe, ReadinessProbe, StartupProbe *httpProbe
}

// httpProbe has a port number or the name of one.
type httpProbe struct{ HTTPGet struct{ Port any } }

func (o object) ready() bool {
	return slices.Contains(o.Status.Conditions, struct{ Type, Status string }{"Ready", "True"})
}

// list returns objects by name.
func (s *scenario) list(args ...string) (map[string]object, error) {
	out, err := s.tryKubectl("", append([]string{"get", "-o", "json"}, args...)...)
	if err != nil {
		return nil, err
	}
	var list struct{ Items []object }
	err = json.Unmarshal([]byte(out), &list)
	objects := map[string]object{}
	for _, item := range list.Items {
		objects[item.Metadata.Name] = item
	}
	return objects, err
}

// nodesReady checks that the cluster has exactly the inventory's nodes, each Ready and schedulable at this version.
func (s *scenario) nodesReady(version string) error {
	nodes, err := s.list("nodes")
	if err != nil {
		return err
	}
	for _, host := range s.hosts(controlPlane, worker) {
		n, found := nodes[host]
		switch {
		case !found:
			return fmt.Errorf("%s has no Node", host)
		case !n.ready():
			return fmt.Errorf("%s is not Ready", host)
		case n.Spec.Unschedulable:
			return fmt.Errorf("%s is cordoned", host)
		case n.Status.NodeInfo.KubeletVersion != "v"+version:
			return fmt.Errorf("%s runs kubelet %s, want v%s", host, n.Status.NodeInfo.KubeletVersion, version)
		}
		if boot, err := s.tryOn(host, readBootID); strings.TrimSpace(boot) != n.Status.NodeInfo.BootID {
			return errors.Join(fmt.Errorf("the status of %s is from an earlier boot", host), err)
		}
		delete(nodes, host)
	}
	for name := range nodes {
		return fmt.Errorf("%s has a Node but is not in the inventory", name)
	}
	return nil
}

// systemReady checks every API server, and that the control plane, kube-proxy and DNS run, at this version.
// The external components have no static Pod.
func (s *scenario) systemReady(version string, external ...string) error {
	pods, err := s.list("pods", "-n", "kube-system")
	if err != nil {
		return err
	}
	for _, n := range s.nodes(controlPlane) {
		if _, err := s.tryKubectl("", "get", "--raw=/readyz", "--server=https://"+n.address+":6443"); err != nil {
			return err
		}
		for _, component := range []string{"etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler"} {
			if !pods[component+"-"+n.name].ready() && !slices.Contains(external, component) {
				return fmt.Errorf("%s is not Ready on %s", component, n.name)
			}
		}
	}
	for name, pod := range pods {
		image := pod.Spec.Containers[0].Image
		switch {
		case pod.Status.Phase == "Succeeded" || pod.Status.Phase == "Failed": // finished, or replaced by its controller
		case !pod.ready():
			return fmt.Errorf("pod %s is not Ready", name)
		case strings.HasPrefix(name, "kube-") && !strings.HasSuffix(image, ":v"+version):
			return fmt.Errorf("pod %s runs %s, want v%s", name, image, version)
		}
	}
	return nil
}

// wantHealthy waits until the cluster is as the inventory says, at this version, and has shown that by running new pods.
func (s *scenario) wantHealthy(version string) {
	s.Helper()
	s.eventually(6*time.Minute, "a healthy cluster", func() error {
		if err := s.nodesReady(version); err != nil {
			return err
		}
		return s.systemReady(version)
	})
	planes, workers := s.hosts(controlPlane), s.hosts(worker)
	s.wantEtcdMembers(planes)
	s.wantPodNetwork(workers[len(workers)-1], planes[0])
}

// askEtcd decodes the answer of a host's etcd member.
func (s *scenario) askEtcd(host, path string, answer any) {
	s.Helper()
	const curl = "curl -fsS --cacert ca.crt --cert healthcheck-client.crt --key healthcheck-client.key -d {} https://127.0.0.1:2379"
	s.must(json.Unmarshal([]byte(s.on(host, "cd "+etcdPKI+" && "+curl+path)), answer))
}

func (s *scenario) leadsEtcd(host string) bool {
	s.Helper()
	var status struct {
		Header struct {
			Member string `json:"member_id"`
		}
		Leader string
	}
	s.askEtcd(host, "/v3/maintenance/status", &status)
	return status.Leader == status.Header.Member
}

func (s *scenario) wantEtcdMembers(want []string) {
	s.Helper()
	var list struct {
		Members []struct {
			Name      string
			IsLearner bool
		}
	}
	s.askEtcd(want[0], "/v3/cluster/member/list", &list)
	var got []string
	for _, member := range list.Members {
		got = append(got, member.Name)
		if member.IsLearner {
			s.Errorf("etcd member %s is a learner", member.Name)
		}
	}
	s.wantSame("the etcd member list", sorted(got), sorted(want))
}

func sorted(names []string) string { return strings.Join(slices.Sorted(slices.Values(names)), " ") }

func (s *scenario) kubeadmConfig() string {
	s.Helper()
	return s.kubectl("get", "-n", "kube-system", "configmap/kubeadm-config", "-o", "jsonpath={.data.ClusterConfiguration}")
}

// wantLocalMode checks the stored gate, and which API server each control plane's kubelet talks to.
func (s *scenario) wantLocalMode(on bool) {
	s.Helper()
	if config := s.kubeadmConfig(); strings.Contains(config, localModeGate+": true") != on {
		s.Errorf("want %s to be %t in kubeadm-config:\n%s", localModeGate, on, config)
	}
	for _, n := range s.nodes(controlPlane) {
		server := s.find("kubelet.conf", s.on(n.name, "grep server: /etc/kubernetes/kubelet.conf"), `server: (\S+)`)
		if local := server == "https://"+n.address+":6443"; local != on {
			s.Errorf("the kubelet of %s (%s) talks to %s with local mode %t", n.name, n.address, server, on)
		}
	}
}

// byHand has plain kubeadm work on the inventory's hosts, and returns what it prints.
func (s *scenario) byHand(action, version string) string {
	s.Helper()
	args := append([]string{action, version}, s.hosts()...)
	return s.start("by-hand "+action, filepath.Join(s.root, "tests/lab/by-hand"), args...).wait(0).stdout.String()
}

// borrowKubeconfig gives the scenario access to a cluster that the installer did not make.
func (s *scenario) borrowKubeconfig() {
	s.write("kubeconfig", s.on("cp1", "cat /etc/kubernetes/admin.conf"))
}

// install runs `install`, which must return with every node Ready.
func (s *scenario) install() {
	s.Helper()
	s.installer("install")
	s.must(s.nodesReady(s.version()))
}
