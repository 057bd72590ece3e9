package cluster

import (
	"crypto/ed25519"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"net/netip"
	"testing"

	certificatesv1 "k8s.io/api/certificates/v1"

	"installer/internal/inventory"
	"installer/internal/kube"
)

func TestAServingRequestMayNameItsNodeAlone(t *testing.T) {
	inv := &inventory.Cluster{Name: "k8s.example.com", VIPs: []inventory.VIP{{IP: netip.MustParseAddr("192.0.2.250")}}}
	c := &Cluster{Source: Source{Inventory: inv}}
	_, key, _ := ed25519.GenerateKey(nil)
	for _, test := range []struct {
		name, node, user, dns, ip string
		usage                     certificatesv1.KeyUsage
		approved                  bool
	}{
		{name: "its own", node: "w1", user: "w1", dns: "w1", ip: "192.0.2.11", approved: true},
		{name: "from another node", node: "w1", user: "w2", dns: "w1", ip: "192.0.2.11"},
		{name: "another node's name", node: "w1", user: "w1", dns: "w2", ip: "192.0.2.11"},
		{name: "the VIP, though it is the node's address", node: "w1", user: "w1", dns: "w1", ip: "192.0.2.250"},
		{name: "a Service's address", node: "w1", user: "w1", dns: "w1", ip: "172.30.0.1"},
		{name: "the endpoint", node: inv.Name, user: inv.Name, dns: inv.Name, ip: "192.0.2.11"},
		{name: "a Service's name", node: "kubernetes.default", user: "kubernetes.default", dns: "kubernetes.default", ip: "192.0.2.11"},
		{name: "a client's usage", node: "w1", user: "w1", dns: "w1", ip: "192.0.2.11", usage: certificatesv1.UsageClientAuth},
	} {
		der, err := x509.CreateCertificateRequest(nil, &x509.CertificateRequest{
			Subject:  pkix.Name{CommonName: "system:node:" + test.node, Organization: []string{"system:nodes"}},
			DNSNames: []string{test.dns}, IPAddresses: []net.IP{net.ParseIP(test.ip)},
		}, key)
		if err != nil {
			t.Fatal(err)
		}
		var request kube.ServingRequest
		request.Spec = certificatesv1.CertificateSigningRequestSpec{
			Request:  pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE REQUEST", Bytes: der}),
			Username: "system:node:" + test.user, Groups: []string{"system:nodes"}, Usages: []certificatesv1.KeyUsage{certificatesv1.UsageServerAuth},
		}
		if test.usage != "" {
			request.Spec.Usages = append(request.Spec.Usages, test.usage)
		}
		node := inventory.Node{Name: test.node, InternalAddress: netip.MustParseAddr("192.0.2.11"), Address: "192.0.2.250"}
		due, objections := c.SortServingRequests(node, []kube.ServingRequest{request})
		if (len(due) == 1) != test.approved || len(due)+len(objections) != 1 {
			t.Errorf("%s: %d are due, with the objections %v", test.name, len(due), objections)
		}
	}
}
