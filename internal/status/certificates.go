package status

import (
	"context"
	"crypto/x509"
	"fmt"
	"io"
	"net/netip"
	"slices"
	"strings"
	"time"

	"installer/internal/cluster"
	"installer/internal/component/certs"
	"installer/internal/component/controlplane"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kubeadmconfig"
	"installer/internal/pki"
	"installer/internal/preflight"
)

// Certificate is one certificate of one node.
type Certificate struct {
	Host      string    `json:"host"`
	Name      string    `json:"name"`
	Path      string    `json:"path"`
	Authority bool      `json:"authority"`
	Subject   string    `json:"subject,omitempty"`
	Issuer    string    `json:"issuer,omitempty"`
	Expires   time.Time `json:"expires,omitzero"`
	Error     string    `json:"error,omitempty"` // why it cannot be read
	// Served is set for a certificate that a server presents.
	Served *Served `json:"served,omitempty"`

	overdue bool
}

// Served is what a server presents in a TLS handshake.
type Served struct {
	Address string    `json:"address"`
	Same    bool      `json:"same"` // as the file
	Expires time.Time `json:"expires,omitzero"`
	Error   string    `json:"error,omitempty"`
}

// Certificates is what `certs list` shows.
type Certificates struct {
	document
	Certificates []Certificate `json:"certificates"`
	preflight.Report
}

// ReadCertificates lists the certificates of every node that answers.
func ReadCertificates(ctx context.Context, c *cluster.Cluster) *Certificates {
	list := &Certificates{document: newDocument("certificates", c), Certificates: []Certificate{}, Report: emptyReport()}
	list.Merge(preflight.Logins(c))
	list.Merge(preflight.ForeignHosts(c))
	found := survey(ctx, c.Nodes(), &list.Report, CertificatesOf)
	for _, h := range c.Nodes() {
		list.Certificates = append(list.Certificates, found[h.Name]...)
	}
	markExternal(c.Inventory, list.Certificates)
	checkCertificates(&list.Report, list.Certificates, list.Time)
	return list
}

// CertificatesOf reads a node's certificates, and asks its servers which they present.
func CertificatesOf(ctx context.Context, h *host.Host) ([]Certificate, error) {
	all, err := certs.Read(ctx, h)
	servers := map[string]string{
		"apiserver":   kubeadmconfig.LocalAPI(h.Node),
		"etcd-server": netip.AddrPortFrom(h.InternalAddress, 2379).String(),
		"etcd-peer":   netip.AddrPortFrom(h.InternalAddress, 2380).String(),
	}
	var list []Certificate
	for _, stored := range all {
		entry := Certificate{
			Host: h.Name, Name: stored.Name, Path: stored.Path, Authority: slices.Contains(pki.Authorities(), stored.Name),
			Error: errorText(stored.Err), overdue: stored.Overdue(time.Now()),
		}
		if leaf := stored.Certificate; leaf != nil {
			entry.Subject, entry.Issuer, entry.Expires = leaf.Subject.String(), leaf.Issuer.CommonName, leaf.NotAfter
		}
		if address, serves := servers[stored.Name]; serves {
			entry.Served = servedAt(ctx, h, address, stored.Certificate)
		}
		list = append(list, entry)
	}
	return list, err
}

// OfExternalEtcd reports whether a certificate with one of kubeadm's names belongs to the external etcd.
func OfExternalEtcd(inv *inventory.Cluster, name string) bool {
	return inv.ExternalEtcd() != nil && (strings.HasPrefix(name, "etcd-") || name == "apiserver-etcd-client")
}

// markExternal renames those, so that nobody is told to renew them with the installer.
func markExternal(inv *inventory.Cluster, list []Certificate) {
	for i, c := range list {
		if OfExternalEtcd(inv, c.Name) {
			list[i].Name, list[i].Authority = "external "+c.Name, false
		}
	}
}

func servedAt(ctx context.Context, h *host.Host, address string, stored *x509.Certificate) *Served {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	served, err := controlplane.Served(ctx, h, address)
	if err != nil {
		return &Served{Address: address, Error: err.Error()}
	}
	return &Served{Address: address, Same: served.Equal(stored), Expires: served.NotAfter}
}

// Stale reports whether a server presents another certificate than the file.
func (c Certificate) Stale() bool { return c.Served != nil && c.Served.Error == "" && !c.Served.Same }

// checkCertificates says each thing once for a host, since its certificates expire together.
func checkCertificates(r *preflight.Report, list []Certificate, now time.Time) {
	const renew = "run `installer certs renew`"
	var found preflight.Report
	for _, c := range list {
		what, fix := "certificates of the control plane", renew
		switch {
		case c.Name == pki.KubeletClient:
			what = "the kubelet's client certificate"
		case c.Authority:
			what, fix = "the authority "+c.Name, "run `installer rotate ca`"
		case !slices.Contains(pki.Renewable(), c.Name):
			if c.Error == "" && c.overdue { // not kubeadm's, so the cluster may not need it at all
				found.Warning(c.Host, c.Path+" is valid until "+day(c.Expires), "replace it; the installer did not issue it")
			}
			continue
		}
		switch {
		case c.Error != "" && c.Name != pki.KubeletClient:
			found.Problem(c.Host, c.Path+": "+c.Error, "put the file back from a backup, or remove the node and apply")
		case c.Error != "":
			found.Problem(c.Host, c.Path+": "+c.Error, fix)
		case c.Expires.Before(now):
			found.Problem(c.Host, what+" expired on "+day(c.Expires), fix)
		case c.Stale():
			found.Problem(c.Host, fmt.Sprintf("%s serves another certificate than %s", c.Name, c.Path), fix)
		case c.overdue:
			found.Warning(c.Host, what+" will expire on "+day(c.Expires), fix)
		}
	}
	r.Merge(preflight.Report{Problems: distinct(found.Problems), Warnings: distinct(found.Warnings)})
}

func distinct(findings []preflight.Finding) []preflight.Finding {
	seen := map[preflight.Finding]bool{}
	return slices.DeleteFunc(findings, func(f preflight.Finding) bool {
		repeated := seen[f]
		seen[f] = true
		return repeated
	})
}

// WriteText prints one row for each certificate, then what to do.
func (l *Certificates) WriteText(w io.Writer) error {
	var page page
	rows := [][]string{{"HOST", "CERTIFICATE", "EXPIRES", "ISSUER", "SERVED"}}
	for _, c := range l.Certificates {
		served := ""
		switch {
		case c.Served == nil:
		case c.Served.Error != "":
			served = "no answer"
		case c.Served.Same:
			served = "yes"
		default:
			served = "no: one that expires " + day(c.Served.Expires)
		}
		rows = append(rows, []string{c.Host, c.Name, expiry(c.Expires, l.Time), c.Issuer, served})
	}
	if len(l.Certificates) == 0 {
		page.line("No host that answers has certificates.")
	}
	page.table(rows)
	page.findings(l.Report)
	return page.flush(w)
}
