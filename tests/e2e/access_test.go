//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"k8s.io/client-go/tools/clientcmd"

	"installer/internal/pki"
)

// checkAccess tries exec, ssh and kubeconfig on a running cluster of lb, cp1, cp2, cp3, w1 and w2, where w2 is the pool gpu.
func checkAccess(s *scenario) {
	// exec
	s.wantSame("exec on all", s.installer("exec", "--", "id", "-un").stdout.String(), "== "+strings.Join(s.hosts(), ", ")+"\nroot\n")
	s.on("w2", "touch /run/access-mark")
	mixed := s.startInstaller("exec", "--nodes", "gpu,cp[12]", "-o", "json", "--", "echo out; echo err >&2; rm /run/access-mark 2>/dev/null").wait(1)
	var report struct {
		Kind  string
		Hosts []struct {
			Host, Stdout, Stderr string
			Code                 int `json:"exit_code"`
		}
	}
	s.must(json.Unmarshal(mixed.stdout.text, &report))
	s.wantSame("exec's JSON", fmt.Sprint(report), "{exec [{cp1 out\n err\n 1} {cp2 out\n err\n 1} {w2 out\n err\n 0}]}")

	// ssh, with no terminal
	shell, err := s.tryLab("id -un; exit 7\n", "run", s.binary, "ssh", "w1")
	s.wantText("the shell's output", shell, "admin\n")
	s.wantText("the shell's end", fmt.Sprint(err), "exit status 7")

	// The kubeconfigs bypass the log, since they hold keys.
	issue := func(file string, flags ...string) {
		s.write(file, s.lab(append([]string{"run", s.binary, "kubeconfig"}, flags...)...))
	}
	as := func(file string, args ...string) (string, error) {
		kubectl := []string{"run", s.kubectlFor(s.version()), "--kubeconfig=" + file, "--cache-dir=" + filepath.Join(s.logs, ".kubectl")}
		return s.tryLab("", append(kubectl, args...)...)
	}
	local := s.read("kubeconfig")
	s.write("kubeconfig", "")
	admin, err := s.tryLab("", "run", s.binary, "kubeconfig")
	s.wantSame("the lost kubeconfig", s.read("kubeconfig"), "")
	s.write("kubeconfig", local)
	s.must(err)
	s.write("admin.kubeconfig", admin)
	_, err = as("admin.kubeconfig", "get", "secrets", "-n", "kube-system")
	s.must(err)

	issue("ann.kubeconfig", "--user", "ann", "--group", "access-viewers", "--group", "on call", "--ttl", "2h")
	config, err := clientcmd.Load([]byte(s.read("ann.kubeconfig")))
	s.must(err)
	certificate, err := pki.Parse(config.AuthInfos[config.CurrentContext].ClientCertificateData)
	s.must(err)
	if left := time.Until(certificate.NotAfter); (left - 2*time.Hour).Abs() > time.Minute {
		s.Errorf("the certificate has %s left, want 2h", left)
	}
	s.wantSame("the certificate's subject", certificate.Subject.CommonName+" "+sorted(certificate.Subject.Organization),
		"ann "+sorted([]string{"access-viewers", "on call"}))

	s.kubectl("delete", "rolebinding", "access-viewers", "-n", "default", "--ignore-not-found")
	_, err = as("ann.kubeconfig", "get", "pods", "-n", "default")
	s.wantText("a request with no binding", fmt.Sprint(err), `User "ann" cannot list resource "pods"`)
	s.kubectl("create", "rolebinding", "access-viewers", "-n", "default", "--clusterrole=view", "--group=access-viewers")
	s.eventually(10*time.Second, "the binding", func() error {
		_, err := as("ann.kubeconfig", "get", "pods", "-n", "default")
		return err
	})
	_, err = as("ann.kubeconfig", "get", "secrets", "-n", "default")
	s.wantText("a request beyond the binding", fmt.Sprint(err), `User "ann" cannot list resource "secrets"`)
	s.kubectl("delete", "rolebinding", "access-viewers", "-n", "default")
	s.wantText("a life beyond the CA's", s.startInstaller("kubeconfig", "--user", "ann", "--ttl", "9000d").wait(2).output(), "outlive")

	// Turning OIDC on would restart every API server, so this goes by what the scenario has set.
	if strings.Contains(s.on("cp1", "cat "+apiServerManifest), "--oidc-issuer-url=") {
		s.wantText("the OIDC kubeconfig", s.installer("kubeconfig", "--oidc").stdout.String(), "oidc-login", "--oidc-issuer-url=https://")
	} else {
		s.wantText("--oidc with no provider", s.startInstaller("kubeconfig", "--oidc").wait(2).output(), "has no OIDC login")
	}
}
