//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// A site is a one-host cluster with a folder of its own. Its API address is its VIP.
type site struct{ name, host, vip, pods, services string }

var (
	east = site{"east", "all1", "192.0.2.250", "10.128.0.0/16", "172.30.0.0/16"}
	west = site{"west", "all2", "192.0.2.251", "10.129.0.0/16", "172.31.0.0/16"}
)

func (c site) context() string { return c.name + ".example.com" }

const etcdVolume = `
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: local, annotations: {storageclass.kubernetes.io/is-default-class: "true"}}
provisioner: kubernetes.io/no-provisioner
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: federation}
spec: {storageClassName: local, capacity: {storage: 10Gi}, accessModes: [ReadWriteOnce], hostPath: {path: /var/lib/federation}}
`

const resolverPod = `
apiVersion: v1
kind: Pod
metadata: {name: resolver}
spec: {containers: [{name: resolver, image: "192.0.2.1:5000/busybox", imagePullPolicy: IfNotPresent, command: [sleep, "86400"]}]}
`

// TestFederation runs the federations one and two in east. Both clusters join one, and west joins two as well.
func TestFederation(t *testing.T) {
	skipIfShort(t)
	s := newScenario(t, "1.31.4", east.host, west.host)
	s.step("install_both", installSites)
	s.step("no_storage_class", func(s *scenario) {
		s.wantText("the refusal", s.initFederation("one").wait(2).output(), "no default StorageClass")
		s.wantSame("the namespace", s.at(east).kubectl("get", "namespace/federation-system", "--ignore-not-found"), "")
	})
	s.step("init", func(s *scenario) {
		s.on(east.host, "install -d -o 65532 -g 65532 /var/lib/federation") // fsGroup does not reach a hostPath
		s.at(east).create(etcdVolume)
		s.initFederation("one").wait(0)
		s.wantText("a second init", s.initFederation("one").wait(0).output(), "Nothing to change")
	})
	s.step("join", func(s *scenario) {
		s.membership("join", "one", east)
		s.membership("join", "one", west)
		s.wantText("a second join", s.membership("join", "one", west).output(), "Nothing to change")
		s.at(east).wantAnswer("west.one.example", west.vip)
		s.at(west).wantAnswer("east.one.example", east.vip)
		s.wantMembers("one", east, west)
	})
	s.step("provider_config", func(s *scenario) {
		s.write("provider.conf", "hosts {\n    203.0.113.7 east.one.example\n    fallthrough\n}\n")
		s.initFederation("one", "--dns-provider-config=provider.conf").wait(0)
		s.at(west).wantAnswer("east.one.example", "203.0.113.7")
		s.at(west).wantAnswer("west.one.example", west.vip)
	})
	s.step("pod_deleted", func(s *scenario) {
		pods := []string{"pods", "-n", "federation-system", "-l", "app.kubernetes.io/name=federation-apiserver,federation.alpha.kubernetes.io/federation-name=one"}
		s.wantText("kubectl delete", s.at(east).kubectl(append([]string{"delete"}, pods...)...), "deleted")
		s.eventually(3*time.Minute, "the federation's API", func() error {
			_, err := s.tryKubectl("", "get", "--context=one", "--raw=/readyz")
			return err
		})
		s.wantMembers("one", east, west)
	})
	s.step("second_federation", func(s *scenario) {
		s.initFederation("two", "--etcd-persistent-storage=false").wait(0)
		s.membership("join", "two", west)
		s.at(west).wantFederations("one=one.example,two=two.example")
		s.at(west).wantAnswer("west.two.example", west.vip)
	})
	s.step("leave_one", func(s *scenario) {
		s.membership("unjoin", "one", west)
		s.at(west).wantFederations("two=two.example")
		s.wantNoText("the Corefile", s.at(west).memberCorefile(), "one.example")
		s.at(west).wantAnswer("west.two.example", west.vip)
		s.at(east).wantAnswer("west.one.example", "NXDOMAIN")
		s.wantMembers("one", east)
		s.wantMembers("two", west)
	})
	s.step("leave_last", func(s *scenario) {
		s.membership("unjoin", "two", west)
		s.wantText("a second unjoin", s.membership("unjoin", "two", west).output(), "Nothing to change")
		member := s.at(west)
		left := member.kubectl("get", "-A", "-o", "yaml", "namespaces,serviceaccounts,secrets,configmaps,clusterroles,clusterrolebindings,deployments")
		for line := range strings.Lines(left) {
			s.wantNoText("an object in west", line, "federation")
		}
		s.wantSame("kube-dns", member.kubectl("get", "-n", "kube-system", "configmap/kube-dns", "--ignore-not-found"), "")
		s.wantSame("the Corefile", member.memberCorefile(), member.read("Corefile"))
		member.wantAnswer("kubernetes.default.svc.cluster.local", "172.31.0.1")
	})
}

// at returns the scenario as seen from a site's folder, with its inventory and kubeconfig.
func (s *scenario) at(c site) *scenario {
	inner := *s
	inner.dir = filepath.Join(s.dir, c.name)
	return &inner
}

func installSites(s *scenario) {
	var installs []*run
	for _, c := range []site{east, west} {
		at := s.at(c)
		s.must(os.MkdirAll(at.dir, 0o700))
		at.write(inventoryFile, s.lab("inventory", s.version(), c.host))
		at.set("cluster_name", c.context())
		at.set("vrrp_ips", "["+c.vip+"]")
		at.set("services.kubeadm.networking.podSubnet", c.pods)
		at.set("services.kubeadm.networking.serviceSubnet", c.services)
		installs = append(installs, at.startInstaller("install"))
	}
	for i, c := range []site{east, west} {
		installs[i].wait(0)
		s.at(c).create(resolverPod)
		s.at(c).write("Corefile", s.at(c).memberCorefile())
	}
	s.write("kubeconfig", s.lab("run", "env", "KUBECONFIG=east/kubeconfig:west/kubeconfig", s.kubectlFor(s.version()), "config", "view", "--flatten"))
}

func (s *scenario) initFederation(name string, flags ...string) *run {
	s.Helper()
	return s.startInstaller(slices.Concat([]string{
		"federation", "init", name, "--kubeconfig=kubeconfig", "--host-cluster-context=" + east.context(),
		"--api-server-service-type=NodePort", "--dns-provider=coredns", "--dns-zone-name=" + name + ".example.",
	}, flags)...)
}

func (s *scenario) membership(verb, federation string, c site) *run {
	s.Helper()
	return s.installer("federation", verb, "--kubeconfig=kubeconfig", "--context", federation, c.name, "--cluster-context", c.context(), "--yes")
}

func (s *scenario) wantMembers(federation string, sites ...site) {
	s.Helper()
	var listing struct {
		Members []struct {
			Name, Version string
			Healthy       bool
		}
	}
	s.must(json.Unmarshal(s.installer("federation", "list", "--kubeconfig=kubeconfig", "--context", federation, "-o", "json").stdout.text, &listing))
	var want []string
	for _, c := range sites {
		want = append(want, fmt.Sprintf("{%s v%s true}", c.name, s.version()))
	}
	s.wantSame("the member list", fmt.Sprint(listing.Members), fmt.Sprint(want))
}

func (s *scenario) wantFederations(want string) {
	s.Helper()
	s.wantSame("federations", s.kubectl("get", "-n", "kube-system", "configmap/kube-dns", "-o", "jsonpath={.data.federations}"), want)
}

func (s *scenario) memberCorefile() string {
	s.Helper()
	return s.kubectl("get", "-n", "kube-system", "configmap/coredns", "-o", "jsonpath={.data.Corefile}")
}

// wantAnswer looks a name up from a pod. Its limit is less than CoreDNS would take to notice a change by itself.
func (s *scenario) wantAnswer(name, want string) {
	s.Helper()
	s.kubectl("wait", "--for=condition=Ready", "--timeout=2m", "pod/resolver")
	s.eventually(20*time.Second, name, func() error {
		out, err := s.tryKubectl("", "exec", "resolver", "--", "sh", "-c", "timeout 5 nslookup -type=a "+name+" 2>&1; true")
		if err == nil && !slices.Contains(strings.Fields(out), want) {
			return fmt.Errorf("want %s in %q", want, out)
		}
		return err
	})
}
