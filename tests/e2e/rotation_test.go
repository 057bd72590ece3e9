//go:build e2e

package e2e

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	clientapi "k8s.io/client-go/tools/clientcmd/api"

	"installer/internal/kubeconfig"
)

const (
	encryptionFile = "/etc/kubernetes/pki/installer-encryption.yaml"
	// barePod has a token, and nothing that would bring it back.
	barePod = `---
{apiVersion: v1, kind: Pod, metadata: {name: bare}, spec: {terminationGracePeriodSeconds: 1, containers:
  [{name: bare, image: "192.0.2.1:5000/busybox", imagePullPolicy: IfNotPresent, command: [sleep, "86400"]}]}}`
)

// TestRotation replaces each key under a client and a pod that call the API, and is killed in every stage.
func TestRotation(t *testing.T) {
	skipIfShort(t)
	s := newScenario(t, "1.31.4", "lb", "cp1", "cp2", "cp3", "w1", "w2")
	s.step("install", func(s *scenario) {
		s.set("services.encryption_at_rest", "true")
		s.set("services.kubeadm_kubelet.serverTLSBootstrap", "true")
		s.set("rbac", "{accounts: [{name: operator, role: cluster-admin}]}")
		s.install()
		s.makeKeepsakes()
		for _, host := range s.hosts(worker) {
			s.on(host, "curl -fsS -o /opt/kubectl http://192.0.2.1:8080/release/v1.31.4/bin/linux/amd64/kubectl && chmod +x /opt/kubectl")
		}
		s.create(s.manifest("caller"))
		s.waitForDeployment("caller")
	})
	s.step("encryption_key", rotateEncryptionKey)
	s.step("service_account_key", rotateAccountKey)
	s.step("ca", rotateAuthorities)
	s.step("new_worker", func(s *scenario) { // its certificates come from the controller-manager's signer
		s.remove(s.manifest("caller"))
		s.lab("up", "w3")
		s.addNode("w3", worker)
		s.installer("apply", "--yes")
		s.wantHealthy(s.version())
	})
	s.step("aging_certificates", func(s *scenario) {
		ageCertificates(s)
		s.wantText("the plan", s.startInstaller("plan", "--exit-code").wait(3).output(), "renew")
		client := s.startClient()
		s.installer("apply", "--yes")
		client.wantNoOutage()
		s.wantValidCertificates()
		s.installer("plan", "--exit-code")
	})
	s.step("revoked_backup", func(s *scenario) {
		earlier, err := filepath.Glob(filepath.Join(s.dir, ".installer/snapshots/*before-rotation*"))
		s.must(err)
		s.wantText("the refusal", s.startInstaller("restore", "--from", earlier[0], "--yes").wait(2).output(), "--allow-data-loss")
		s.installer("restore", "--from", earlier[0], "--yes", "--allow-data-loss")
		s.wantHealthy(s.version())
		s.wantKeepsakes()
	})
}

// rotate runs the stages from one up to another. Each is cut off once while cp2 has new files and old processes.
func (s *scenario) rotate(from, to int, args ...string) {
	s.Helper()
	args = append([]string{"rotate"}, append(args, "--yes")...)
	for stage := from; stage < to; stage++ {
		begun := fmt.Sprintf(`grep -qs '"done":%d' rotation.json`, stage)
		if stage == 0 {
			begun = `grep -qs '"key"' rotation.json`
		}
		run := s.startInstaller(args...)
		run.watch("cp2", "cd /var/lib/installer; until "+begun+" && [ -d previous/rotation ]; do sleep 0.2; done; sleep "+fmt.Sprint(2*stage))
		run.kill()
		s.wantText("apply's refusal", s.startInstaller("apply", "--yes").wait(2).output(), "installer rotate "+args[1])
	}
	s.installer(args...)
}

// wantCallersWell requires that no call of a pod has failed twice in a row, and that they still call.
func (s *scenario) wantCallersWell() {
	s.Helper()
	results := func() (all string) {
		for _, host := range s.hosts(worker) {
			all += s.on(host, "cat /var/log/caller/* 2>/dev/null || true")
		}
		return all
	}
	before := results()
	time.Sleep(5 * time.Second)
	after := results()
	s.figure("pods' calls so far: %d, of which %d failed", strings.Count(after, "\n"), strings.Count(after, "failed"))
	if len(after) == len(before) || strings.Contains(after, "failed") {
		s.Errorf("the pods do not call the API, or have failed to: %v", regexp.MustCompile("failed.*").FindAllString(after, 10))
	}
}

func (s *scenario) wantRotated(client *apiClient) {
	s.Helper()
	client.wantNoOutage()
	s.wantCallersWell()
	s.wantKeepsakes()
	s.installer("check")
	s.installer("plan", "--exit-code")
}

func rotateEncryptionKey(s *scenario) {
	old := s.on("cp1", "cat "+encryptionFile)
	name, key := s.find("the key", old, `name: (key\d+)`), s.find("the key", old, `secret: (\S+)`)
	s.wantText("the dry run", s.installer("rotate", "encryption-key", "--dry-run").output(), "accept the new", "store again", "drop the old")
	client := s.startClient()
	s.rotate(0, 3, "encryption-key")
	s.wantRotated(client)
	for _, host := range s.hosts(controlPlane) {
		s.wantNoText("the keys of "+host, s.on(host, "cat "+encryptionFile), key)
		stored := s.on(host, `grep -a -o 'k8s:enc:secretbox:v1:key[0-9]*:' /var/lib/etcd/member/snap/db | sort -u`)
		s.wantNoText("the database of "+host, stored, ":"+name+":")
	}
}

func (s *scenario) accountToken() string {
	return s.find("account-tokens.yaml", s.read("account-tokens.yaml"), `token: (\S+)`)
}

// writeKubeconfig writes the installer's kubeconfig under another name, after an edit.
func (s *scenario) writeKubeconfig(name string, edit func(*clientapi.Cluster, *clientapi.AuthInfo)) string {
	config, err := clientcmd.Load([]byte(s.read("kubeconfig")))
	s.must(err)
	current := config.Contexts[config.CurrentContext]
	edit(config.Clusters[current.Cluster], config.AuthInfos[current.AuthInfo])
	s.must(clientcmd.WriteToFile(*config, filepath.Join(s.dir, name)))
	return name
}

func (s *scenario) withToken(token string) string {
	return s.writeKubeconfig("token.conf", func(_ *clientapi.Cluster, user *clientapi.AuthInfo) {
		*user = clientapi.AuthInfo{Token: token}
	})
}

// wantLogin tries a kubeconfig's user at every API server.
func (s *scenario) wantLogin(kubeconfig string, works bool) {
	s.Helper()
	for _, n := range s.nodes(controlPlane) {
		_, err := s.tryKubectl("", "get", "--raw=/api", "--kubeconfig="+kubeconfig, "--server=https://"+n.address+":6443")
		if works && err != nil || !works && (err == nil || !strings.Contains(err.Error(), "must be logged in")) {
			s.Errorf("%s at %s should work: %t; got %v", kubeconfig, n.name, works, err)
		}
	}
}

func rotateAccountKey(s *scenario) {
	s.create(barePod)
	s.kubectl("wait", "--for=condition=Ready", "pod/bare")
	podToken := func() string {
		return s.kubectl("exec", "bare", "--", "cat", "/var/run/secrets/kubernetes.io/serviceaccount/token")
	}
	old := []string{s.accountToken(), podToken()}
	client := s.startClient()
	s.rotate(0, 3, "service-account-key")
	s.wantRotated(client)
	for _, token := range old {
		s.wantLogin(s.withToken(token), false)
	}
	for _, token := range []string{s.accountToken(), podToken()} {
		s.wantLogin(s.withToken(token), true)
	}
}

func rotateAuthorities(s *scenario) {
	s.create(barePod)
	s.kubectl("wait", "--for=condition=Ready", "pod/bare")
	s.write("leaked.conf", s.read("kubeconfig"))
	s.wantText("the refusal", s.startInstaller("rotate", "ca", "--yes").wait(2).output(), "default/bare", "--allow-data-loss", "leaked.conf")
	s.remove(barePod)
	old := map[string]string{}
	for _, name := range []string{"ca", "front-proxy-ca", "etcd/ca"} {
		old[name] = s.on("cp1", "sed -n 8p /etc/kubernetes/pki/"+name+".crt") // a line of its public key
	}

	client := s.startClient()
	s.rotate(0, 1, "ca", "--stop-after", "trust")
	client.wantNoOutage()
	client = s.startClientWith(s.withToken(s.accountToken())) // it holds both CAs
	s.rotate(1, 3, "ca")
	s.wantRotated(client)

	leaked, err := kubeconfig.Extract([]byte(s.read("leaked.conf")))
	s.must(err)
	s.wantLogin(s.writeKubeconfig("leaked.conf", func(_ *clientapi.Cluster, user *clientapi.AuthInfo) {
		user.ClientCertificateData, user.ClientKeyData = leaked.Certificate, leaked.Key
	}), false)
	stored := s.kubectl("get", "configmaps", "-A", "-o", "jsonpath={range .items[*]}{.data.*}{end}")
	for _, host := range s.hosts(controlPlane, worker) {
		stored += s.on(host, "find /etc/kubernetes/pki -name '*.crt' -exec cat {} +")
	}
	for name, line := range old {
		if strings.Contains(stored, line) {
			s.Errorf("a ConfigMap or a host still has the old %s", name)
		}
	}
	s.wantHealthy(s.version())
}
