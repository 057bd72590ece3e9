package kube

import (
	"context"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"installer/internal/pki"
)

// NodeIdentity is all that a node's serving certificate may name.
type NodeIdentity struct {
	Name      string
	DNSNames  []string
	Addresses []netip.Addr
}

// ServingRequest is a kubelet's request for a serving certificate, which Kubernetes never approves by itself.
type ServingRequest struct {
	certificatesv1.CertificateSigningRequest
}

// PendingServingRequests returns those that nobody has answered, by the node that made them.
func (c *Client) PendingServingRequests(ctx context.Context) (map[string][]ServingRequest, error) {
	selector := "spec.signerName=" + certificatesv1.KubeletServingSignerName
	list, err := c.CertificatesV1().CertificateSigningRequests().List(ctx, metav1.ListOptions{FieldSelector: selector})
	if err != nil {
		return nil, fmt.Errorf("listing certificate requests: %w", err)
	}
	pending := map[string][]ServingRequest{}
	for _, request := range list.Items {
		node, isNode := strings.CutPrefix(request.Spec.Username, pki.NodeUser)
		if isNode && len(request.Status.Conditions) == 0 {
			pending[node] = append(pending[node], ServingRequest{request})
		}
	}
	return pending, nil
}

// Objection says why the request must not be approved for a node, or returns nil.
func (r ServingRequest) Objection(node NodeIdentity) error {
	block, _ := pem.Decode(r.Spec.Request)
	if block == nil {
		return errors.New("it holds no certificate request")
	}
	request, err := x509.ParseCertificateRequest(block.Bytes)
	if err != nil {
		return err
	}
	user := pki.NodeUser + node.Name
	otherUsage := slices.ContainsFunc(r.Spec.Usages, func(usage certificatesv1.KeyUsage) bool {
		return usage != certificatesv1.UsageServerAuth && usage != certificatesv1.UsageDigitalSignature &&
			usage != certificatesv1.UsageKeyEncipherment
	})
	switch {
	case r.Spec.Username != user || !slices.Contains(r.Spec.Groups, pki.NodeGroup):
		return errors.New("it does not come from the node")
	case request.Subject.CommonName != user || !slices.Equal(request.Subject.Organization, []string{pki.NodeGroup}):
		return fmt.Errorf("its subject is %s", request.Subject)
	case otherUsage || len(request.EmailAddresses)+len(request.URIs) > 0:
		return errors.New("it is for more than a server")
	}
	foreign := sets.List(sets.New(request.DNSNames...).Delete(node.DNSNames...))
	for _, ip := range request.IPAddresses {
		if address, _ := netip.AddrFromSlice(ip); !slices.Contains(node.Addresses, address.Unmap()) {
			foreign = append(foreign, ip.String())
		}
	}
	if len(foreign) > 0 {
		return fmt.Errorf("it names %q, which the inventory does not give to this node alone", foreign)
	}
	return nil
}

// Approve has the request signed.
func (c *Client) Approve(ctx context.Context, r ServingRequest) error {
	r.Status.Conditions = []certificatesv1.CertificateSigningRequestCondition{{
		Type: certificatesv1.CertificateApproved, Status: corev1.ConditionTrue,
		Reason: "InstallerApproved", Message: "It comes from a node of the inventory, and names that node alone.",
	}}
	requests := c.CertificatesV1().CertificateSigningRequests()
	_, err := requests.UpdateApproval(ctx, r.Name, &r.CertificateSigningRequest, metav1.UpdateOptions{})
	if apierrors.IsConflict(err) { // another approver was first
		return nil
	}
	return IgnoreNotFound(err)
}

// ReachKubelet has the API server call a node's kubelet, the way it does for logs and exec.
func (c *Client) ReachKubelet(ctx context.Context, node string) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	request := c.CoreV1().RESTClient().Get().Resource("nodes").Name(node).SubResource("proxy").Suffix("healthz")
	if err := request.MaxRetries(0).Do(ctx).Error(); err != nil {
		return fmt.Errorf("the API server cannot reach the kubelet, so logs and exec fail: %w", err)
	}
	return nil
}
