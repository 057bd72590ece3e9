//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
)

// TestWholeInventory uses most of the inventory at once, and looks for each effect after the install and after an upgrade.
func TestWholeInventory(t *testing.T) {
	skipIfShort(t)
	s := newScenario(t, "1.31.4", "lb", "cp1", "w1")
	s.step("install", func(s *scenario) {
		s.must(os.RemoveAll(filepath.Join(s.dir, "addons")))
		s.must(os.CopyFS(filepath.Join(s.dir, "addons"), os.DirFS("testdata/whole")))
		for _, setting := range [][2]string{
			{"values", "{site: north, greeting: hello}"},
			{"files", `[{path: /etc/site, content: "{{ values.site }} of {{ cluster_name }}", permissions: 0640, groups: [worker]}]`},
			{"hooks.pre_kubeadm", `['echo "pre $(kubelet --version)" >>/var/log/hooks']`},
			{"hooks.post_kubeadm", `['echo "post $(kubelet --version)" >>/var/log/hooks']`},
			{"rbac", "{pss: {defaults: {enforce: baseline}}, accounts: [{name: watcher, role: view}]}"},
			{"services.audit.cluster_policy.rules", "[{level: RequestResponse, resources: [{resources: [configmaps]}], namespaces: [default]}, {'<<': merge}]"},
			{"services.encryption_at_rest", "yes"},
			{"services.kubeadm_kube-proxy.mode", "nftables"},
			{"services.coredns.configmap.Hosts", "192.0.2.77 printer.example.net"},
			{"services.packages.install", "[unzip]"},
			{"services.ntp.chrony.servers", "[192.0.2.1 iburst]"},
			{"services.loadbalancer.ingress", "true"},
			{"plugins.notes", "{install: true, installation: {procedures: [{manifest: addons/notes.yaml}]}}"},
			{"plugins.greeter", "{install: true, installation: {procedures: [{helm: " +
				"{chart_path: addons/chart, namespace: greeter, values: {greeting: '{{ values.greeting }}'}}}]}}"},
		} {
			s.set(setting[0], setting[1])
		}
		for _, host := range s.hosts() { // hosts may not set the machine's clock, and their /dev/kmsg is /dev/null
			s.on(host, `mkdir -p /etc/systemd/system/chrony.service.d &&
				printf '[Unit]\nConditionCapability=\n[Service]\nProtectKernelLogs=no\nExecStart=\nExecStart=!/usr/sbin/chronyd -x\n' \
					>/etc/systemd/system/chrony.service.d/lab.conf`)
		}
		s.install()
		s.makeKeepsakes()
	})
	s.step("effects", func(s *scenario) { wantEffects(s, "pre Kubernetes v1.31.4\npost Kubernetes v1.31.4\n") })
	s.step("upgrade", func(s *scenario) { s.installer("upgrade", "--to", "v1.32", "--yes") })
	s.step("effects_kept", func(s *scenario) { wantEffects(s, "post Kubernetes v1.32.3\n") })
	s.step("import", wantRoundTrip)
	s.step("change_and_remove", func(s *scenario) {
		s.set("values", "{site: north, greeting: goodbye}")
		s.set("files", "[]")
		s.set("plugins.notes", "{install: false}")
		s.set("rbac", "{pss: {defaults: {enforce: privileged}}}")
		s.set("services.encryption_at_rest", "no")
		s.wantText("the plan", s.startInstaller("plan", "--exit-code").wait(3).stdout.String(), "goodbye", "/etc/site", "notes", "privileged", "watcher")
		s.installer("apply", "--yes", "--allow-data-loss")
		s.wantText("the greeter", s.kubectl("get", "-n", "greeter", "deployment/greeter", "-o", "yaml"), "echo goodbye")
		s.wantSame("what is left", s.kubectl("get", "configmap/notes", "clusterrolebinding/watcher", "--ignore-not-found", "-o", "name"), "")
		s.on("w1", "test ! -e /etc/site")
		s.kubectl(privilegedPod...)
		s.wantNoText("the Secret in etcd", s.storedSecret(), "k8s:enc:")
		s.wantKeepsakes()
		s.installer("plan", "--exit-code")
	})
	s.step("import_after_removal", wantRoundTrip)
}

// wantRoundTrip imports the cluster, and requires that file's plan to be empty.
func wantRoundTrip(s *scenario) {
	login := func(key string) string {
		return regexp.MustCompile(key + `: (\S+)`).FindStringSubmatch(s.read(inventoryFile))[1]
	}
	file := s.installer("import", "admin@"+s.address("cp1"), "--keyfile", login("keyfile"), "--known-hosts", login("known_hosts")).stdout.String()
	s.wantNoText("the imported file", file, "north of")
	// The private file's content and the value that goes into it are secrets, which the operator has to bring.
	secrets := strings.NewReplacer("{{ env.FILES_0_CONTENT }}", "north of e2e.example.com", "{{ env.VALUES_SITE }}", "north")
	s.write("imported.yaml", secrets.Replace(file))
	s.installer("plan", "--exit-code", "-c", "imported.yaml")
}

var privilegedPod = []string{"run", "intruder", "--image=none", "--privileged", "--dry-run=server"}

func wantEffects(s *scenario, hookLog string) {
	s.wantHealthy(s.version())
	s.wantKeepsakes()
	s.wantSame("the file", s.on("w1", "stat -c %a /etc/site; cat /etc/site"), "640\nnorth of e2e.example.com")
	s.on("cp1", "test ! -e /etc/site")
	for _, host := range s.hosts(controlPlane, worker) {
		s.wantText("the hooks' log", s.on(host, "cat /var/log/hooks"), hookLog)
		s.wantText("the rules", s.on(host, "nft list tables"), "table ip kube-proxy")
		s.wantText("the time sources", s.on(host, "command -v unzip && chronyc -n sources"), "192.0.2.1")
	}

	witness := "witness-" + s.version()
	s.kubectl("create", "configmap", fmt.Sprint(witness, "-", time.Now().Unix()))
	s.wantText("the audit log", s.on("cp1", "grep -F "+witness+" /var/log/kubernetes/audit/audit.log"), `"level":"RequestResponse"`)
	_, refusal := s.tryKubectl("", privilegedPod...)
	s.wantText("the refusal", fmt.Sprint(refusal), `violates PodSecurity "baseline`)
	s.wantText("the Secret in etcd", s.storedSecret(), "k8s:enc:")
	s.kubectl("auth", "can-i", "list", "pods", "--as=system:serviceaccount:kube-system:watcher")
	s.wantText("the tokens", s.read("account-tokens.yaml"), "watcher")

	s.wantSame("the manifest's object", s.kubectl("get", "configmap/notes", "-o", "jsonpath={.data.from}"), "a manifest")
	s.wantSame("the chart's pod", s.kubectl("logs", "-n", "greeter", "deployment/greeter"), "hello\n")
	s.wantText("the name", s.kubectl("exec", "-n", "greeter", "deployment/greeter", "--", "nslookup", "-type=a", "printer.example.net."), "192.0.2.77")
	s.wantText("the balancer's listeners", s.on("lb", "ss -Hltn"), ":80 ", ":443 ")
	s.installer("plan", "--exit-code")
}

// storedSecret returns the printable part of a Secret, as etcd has it.
func (s *scenario) storedSecret() string {
	s.Helper()
	return s.on("cp1", `cd /etc/kubernetes/pki/etcd && key=$(printf /registry/secrets/default/keepsake | base64) &&
		curl -fsS --cacert ca.crt --cert healthcheck-client.crt --key healthcheck-client.key -d "{\"key\": \"$key\"}" https://127.0.0.1:2379/v3/kv/range |
		grep -oP '"value":"\K[^"]+' | base64 -d | tr -cd '[:print:]' | grep k8s`)
}

// TestLeanCluster has neither kube-proxy nor an etcd of its own, and gets neither from an upgrade.
func TestLeanCluster(t *testing.T) {
	skipIfShort(t)
	s := newScenario(t, "1.31.4", "cp1")
	s.addNode("cp1", controlPlane+", "+worker)
	wantLean := func(s *scenario) {
		s.must(s.nodesReady(s.version()))
		left := s.kubectl("get", "-n", "kube-system", "daemonset/kube-proxy", "configmap/kube-proxy", "--ignore-not-found", "-o", "name")
		s.wantSame("what is left of kube-proxy", left, "")
		s.wantNoText("the process list", s.on("cp1", "ps -eo comm="), "etcd")
		s.installer("plan", "--exit-code")
		s.installer("status")
	}
	s.step("their_etcd", func(s *scenario) {
		s.lab("up", "store")
		program, err := os.ReadFile(filepath.Join(s.cache, "parts/etcd-3.5/etcd"))
		s.must(err)
		url := "http://" + s.address("store") + ":2379"
		_, err = s.tryLab(string(program), "on", "store", "install /dev/stdin /usr/bin/etcd && "+
			"systemd-run etcd --data-dir /var/lib/etcd --listen-client-urls "+url+" --advertise-client-urls "+url)
		s.must(err)
		s.set("services.kubeadm.etcd.external.endpoints", "['"+url+"']")
	})
	s.step("install", func(s *scenario) {
		s.set("services.kubeadm_flags.skipPhases", "[addon/kube-proxy]")
		s.install()
		wantLean(s)
	})
	s.step("upgrade", func(s *scenario) {
		s.installer("upgrade", "--to", "v1.32", "--yes")
		wantLean(s)
	})
}

// TestDualStack has both IP families, on Debian 12 and 13 together, with a firewall on each and every download through a proxy.
func TestDualStack(t *testing.T) {
	skipIfShort(t)
	s := newScenario(t, "1.31.4", "cp1", "w1-13")
	const aptInstall = "apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "
	s.step("firewall_and_proxy", func(s *scenario) {
		s.lab("up", "proxy")
		s.on("proxy", aptInstall+"tinyproxy && printf 'Allow 192.0.2.0/24\nBasicAuth fetcher way-out\n' >>/etc/tinyproxy/tinyproxy.conf && "+
			"systemctl restart tinyproxy")
		s.set("proxy.http", "http://fetcher:way-out@"+s.address("proxy")+":8888")
		s.on("cp1", aptInstall+"ufw && ufw allow 22/tcp && ufw logging off && ufw --force enable")
		s.on("w1-13", aptInstall+"firewalld && systemctl start firewalld && firewall-cmd --state")
	})
	s.step("install", func(s *scenario) {
		s.set("services.kubeadm.networking", "{podSubnet: '10.128.0.0/14,fd02::/48', serviceSubnet: '172.30.0.0/16,fd03::/112'}")
		s.install()
		s.wantHealthy("1.31.4")
		s.wantText("the system", s.kubectl("get", "node/w1-13", "-o", "jsonpath={.status.nodeInfo.osImage}"), "Debian GNU/Linux 13")
		s.wantText("the proxy's log", s.on("proxy", "journalctl -t tinyproxy -o cat"), ".deb", "/kubeadm", "/v2/pause/")
		s.wantText("ufw", s.on("cp1", "ufw status"), "Status: active")
		s.installer("plan", "--exit-code")
	})
	s.step("both_families", func(s *scenario) {
		s.wantText("the node's addresses", s.kubectl("get", "node/w1-13", "-o", "jsonpath={.status.addresses}"), "192.0.2.12", "2001:db8::12")
		manifest := s.manifest("network", "CLIENT_NODE", "w1-13", "SERVER_NODE", "cp1", "  selector:", "  ipFamilyPolicy: RequireDualStack\n  selector:")
		s.create(manifest)
		s.kubectl("wait", "--for=condition=Ready", "--timeout=2m", "pod/client", "pod/server")
		service := s.kubectl("get", "service/server", "-o", "jsonpath={.spec.clusterIPs[1]}")
		pod := s.kubectl("get", "pod/server", "-o", "jsonpath={.status.podIPs[1].ip}")
		s.wantText("the addresses", service+" "+pod, "fd03:", "fd02:")
		s.wantFromClient("nslookup -type=aaaa server.default.svc.cluster.local", service)
		s.wantFromClient("wget -qO- http://["+service+"]", "served")
		s.wantFromClient("wget -qO- http://["+pod+"]:8080", "served")
		s.remove(manifest)
	})
}

// TestIPv6 has nodes, a VIP, pods and Services with IPv6 alone. Only the lab's mirrors are on IPv4.
func TestIPv6(t *testing.T) {
	skipIfShort(t)
	s := newScenario(t, "1.31.4", "all1", "w1")
	s.step("install", func(s *scenario) {
		s.write(inventoryFile, strings.ReplaceAll(s.read(inventoryFile), "internal_address: 192.0.2.", "internal_address: 2001:db8::"))
		s.set("vrrp_ips", "['2001:db8::250']")
		s.install()
		s.wantServer("[2001:db8::250]")
		s.wantPodNetwork("w1", "all1")
		s.installer("plan", "--exit-code")
	})
}

// TestCalico installs the default network as far as the lab can, which has none of its images.
func TestCalico(t *testing.T) {
	skipIfShort(t)
	sources := sharedData(t, "plugins")
	s := newScenario(t, "1.34.3", "cp1")
	s.addNode("cp1", controlPlane+", "+worker)
	s.step("install", func(s *scenario) {
		s.set("plugin_defaults.installation.wait", "false")
		s.set("plugins", fmt.Sprintf("{calico: {source: %[1]s/calico.yaml, mtu: 1400}, "+
			"local-path-provisioner: {install: true, source: %[1]s/local-path-storage.yaml}}", sources))
		s.installer("install")
		s.wantText("Calico", s.kubectl("get", "-n", "kube-system", "daemonset/calico-node", "configmap/calico-config", "-o", "yaml"),
			"10.128.0.0/14", `veth_mtu: "1400"`, "kubernetes-internal-ip", "image: 192.0.2.1:5000/calico/node:")
		s.wantText("the provisioner", s.kubectl("get", "deployments", "-A", "-o", "wide"), "192.0.2.1:5000/rancher/local-path-provisioner:")
		s.eventually(time.Minute, "Calico's pod", func() error {
			_, err := s.tryKubectl("", "wait", "-n", "kube-system", "pod", "-l", "k8s-app=calico-node", "--for=condition=PodScheduled")
			return err
		})
		s.installer("plan", "--exit-code")
	})
}
