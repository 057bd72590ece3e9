//go:build e2e

package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"
)

const (
	restartKubelet = "systemctl restart kubelet"
	// impossibleThreshold lets a kubelet start, serve for a moment, and exit.
	impossibleThreshold = "{memory.available: 500Gi, nodefs.available: 0%, imagefs.available: 0%}"
)

func impossibleThresholdIsUndone(s *scenario) {
	s.onFailure(s.saveFile(kubeletConfig, restartKubelet, s.hosts(controlPlane, worker)...))
	before := s.wantServing("the cluster to serve")
	s.set("services.kubeadm_kubelet.evictionHard", impossibleThreshold)
	s.startInstaller("apply", "--yes").wait(1, 2)
	s.wantAsBefore(before)
	s.write(inventoryFile, s.read(baselineFile))
	s.installer("plan", "--exit-code")
}

func checkSeesCrashLoop(s *scenario) {
	putBack := s.saveFile(kubeletConfig, restartKubelet, "w2")
	s.onFailure(putBack)
	s.on("w2", `sed -i '/^evictionHard:/a\  memory.available: 500Gi' `+kubeletConfig+" && "+restartKubelet)
	const readRestarts = "systemctl show -p NRestarts --value kubelet"
	first := s.on("w2", readRestarts)
	s.eventually(time.Minute, "the kubelet to crash", func() error {
		if s.on("w2", readRestarts) == first {
			return errors.New("systemd has not had to start it again")
		}
		return nil
	})
	s.wantMatch("the report", s.startInstaller("check").wait(1).output(), `(?i)w2.*kubelet|kubelet.*w2`)
	var status struct{ Problems json.RawMessage }
	s.must(json.Unmarshal([]byte(s.installer("status", "-o", "json").stdout.String()), &status))
	s.wantText("the problems in status", string(status.Problems), "w2")

	putBack()
	s.wantServing("the fixed kubelet")
	s.eventually(time.Minute, "check to pass again", func() error {
		_, err := s.tryLab("", "run", s.binary, "check")
		return err
	})
}

func cpuManagerDrains(s *scenario) {
	s.onFailure(s.saveFile(kubeletConfig, "rm -f /var/lib/kubelet/cpu_manager_state && "+restartKubelet, "w1"))
	keeper := s.podIdentities("-l", "app=keeper")
	s.set("services.kubeadm_patches.kubelet",
		"[{nodes: [w1], patch: {cpuManagerPolicy: static, kubeReserved: {cpu: 100m}}}]")
	s.wantSame("what the plan drains", sorted(s.planAsJSON().Summary.Drained), "w1")
	s.installer("apply", "--yes")
	s.wantFacts("w1 kubelet cpumanagerpolicy=static", "w1 cpu-policy static", "w2 cpu-policy none")
	if slices.Equal(keeper, s.podIdentities("-l", "app=keeper")) {
		s.Error("w1 was not drained")
	}
	s.must(s.revert().hold([]string{"w1 kubelet cpumanagerpolicy=none", "w1 cpu-policy none"}, nil))
}

// A servingRequest asks for a kubelet's serving certificate in the name of w1.
type servingRequest struct {
	name             string
	sender           string // the node that sends it; the administrator if empty
	names, addresses []string
}

func servingCertificatesAreApproved(s *scenario) {
	own := s.address("w1")
	forged := []servingRequest{
		{"forged-endpoint", "w1", []string{"w1"}, []string{own, s.address("lb")}},
		{"forged-cluster-name", "w1", []string{"w1", labClusterName}, []string{own}},
		{"forged-service", "w1", []string{"w1", "kubernetes.default.svc"}, []string{own}},
		{"forged-neighbour", "w1", []string{"w1", "w2"}, []string{own, s.address("w2")}},
		{"forged-sender", "", []string{"w1"}, []string{own}},
	}
	withdraw := func() { s.kubectl("delete", "certificatesigningrequests", "-l", "forged") }
	s.Cleanup(withdraw)
	for _, request := range forged {
		s.sendServingRequest(request)
	}

	s.set("services.kubeadm_kubelet.serverTLSBootstrap", "true")
	s.installer("apply", "--yes")
	s.wantFacts(onHosts(s.hosts(controlPlane, worker), "kubelet servertlsbootstrap=true")...)
	const conditions = `jsonpath={range .items[*]}{.metadata.name} {.status.conditions[*].type}{"\n"}{end}`
	verdicts := s.kubectl("get", "certificatesigningrequests", "-l", "forged", "-o", conditions)
	s.wantText("the list of forged requests", verdicts, forged[0].name)
	s.wantNoText("the list of forged requests", verdicts, "Approved")
	withdraw()

	// A kubelet that has lost its certificate asks as it does for a renewal.
	s.on("w2", "rm /var/lib/kubelet/pki/kubelet-server-*.pem && "+restartKubelet)
	s.eventually(time.Minute, "a new certificate for w2, or a problem in check", func() error {
		unserved := s.observeKubelet(facts{}, "w2")
		if unserved == nil || s.startInstaller("check").exitWithin(refusalTime) == 1 {
			return nil
		}
		return unserved
	})
	s.installer("apply", "--yes")
	s.wantServing("the new certificate of w2")
	s.revert()
}

func (s *scenario) sendServingRequest(r servingRequest) {
	s.Helper()
	template := &x509.CertificateRequest{
		Subject: pkix.Name{CommonName: "system:node:w1", Organization: []string{"system:nodes"}}, DNSNames: r.names,
	}
	for _, address := range r.addresses {
		template.IPAddresses = append(template.IPAddresses, net.ParseIP(address))
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	s.must(err)
	der, err := x509.CreateCertificateRequest(rand.Reader, template, key)
	s.must(err)
	request := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE REQUEST", Bytes: der})

	args := []string{"create", "--validate=false", "-f", "-"}
	if r.sender != "" {
		args = append(args, "--as=system:node:"+r.sender, "--as-group=system:nodes")
	}
	_, err = s.tryKubectl(fmt.Sprintf(`apiVersion: certificates.k8s.io/v1
kind: CertificateSigningRequest
metadata: {name: %s, labels: {forged: "yes"}}
spec: {signerName: kubernetes.io/kubelet-serving, usages: [digital signature, server auth], request: %q}
`, r.name, base64.StdEncoding.EncodeToString(request)), args...)
	s.must(err)
}
