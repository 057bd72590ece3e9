package controlplane

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"

	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/kubeadmconfig"
	"installer/internal/layout"
	"installer/internal/pki"
)

const (
	servingCertificate = layout.PKI + "/apiserver.crt"
	issuingDir         = layout.State + "/issuing"
)

const issueScript = `
remove_tree "$1"; install -d -m 700 "$1"
trap 'remove_tree "$1"' EXIT
cat >"$1/config.yaml"
cp ` + layout.CA + ` ` + layout.PKI + `/ca.key "$1"
"$2" init phase certs apiserver --config "$1/config.yaml"
sync "$1/apiserver.key" "$1/apiserver.crt"
mv "$1/apiserver.key" "$1/apiserver.crt" ` + layout.PKI

// Certificate keeps the names in the API server's certificate as the configuration has them.
// The server loads a new certificate by itself, so nothing restarts.
func Certificate(h *host.Host, cluster kubeadmconfig.Cluster) engine.Action {
	stored := h.Probe(host.Cat(servingCertificate))
	return engine.Funcs{
		OnCheck: func(ctx context.Context) ([]engine.Change, error) {
			current, err := readCertificate(ctx, stored)
			if err != nil {
				return nil, err
			}
			if summary := nameChanges(current, cluster, h); summary != "" {
				change := engine.Change{Op: engine.Add, Kind: "certificate", Name: servingCertificate, Summary: summary}
				if strings.Contains(summary, "remove ") {
					change.Op = engine.Modify
				}
				return []engine.Change{change}, nil
			}
			return nil, nil
		},
		OnApply: func(ctx context.Context, _ []engine.Change) error {
			staging := cluster.Copy()
			staging.Document["certificatesDir"] = issuingDir
			cmd := host.TreeScript("kubeadm init phase certs apiserver", issueScript, issuingDir, h.Path(layout.Kubeadm))
			cmd.Stdin = []byte(kubeadmconfig.Phase(staging, h.Node))
			if err := h.Do(ctx, cmd); err != nil {
				return err
			}
			return AwaitServed(ctx, h)
		},
	}
}

// AwaitServed waits until the API server presents the certificate that is on its disk.
func AwaitServed(ctx context.Context, h *host.Host) error {
	stored, err := readCertificate(ctx, h.Probe(host.Cat(servingCertificate)))
	if err != nil {
		return err
	}
	const what = "the API server to serve its new certificate"
	return engine.Await(ctx, what, 2*time.Minute, func(ctx context.Context) error {
		served, err := Served(ctx, h, kubeadmconfig.LocalAPI(h.Node))
		if err == nil && !served.Equal(stored) {
			return errors.New("it still serves the old one")
		}
		return err
	})
}

// Served returns the certificate that a server presents to the host, whether or not it is valid.
func Served(ctx context.Context, h *host.Host, address string) (*x509.Certificate, error) {
	conn, err := h.Dial(ctx, address)
	if err != nil {
		return nil, err
	}
	defer func() { _ = conn.Close() }()
	var served *x509.Certificate
	err = tls.Client(conn, &tls.Config{
		InsecureSkipVerify: true, // the certificate is only looked at; nothing is sent
		VerifyConnection:   func(state tls.ConnectionState) error { served = state.PeerCertificates[0]; return nil },
	}).HandshakeContext(ctx)
	if served != nil { // etcd ends the handshake when it gets no client certificate
		return served, nil
	}
	return nil, err
}

func readCertificate(ctx context.Context, probe *host.Probe) (*x509.Certificate, error) {
	text, err := probe.Read(ctx)
	if err != nil {
		return nil, err
	}
	certificate, err := pki.Parse([]byte(text))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", servingCertificate, err)
	}
	return certificate, nil
}

// OtherNames returns the names in a host's certificate that are neither in the configuration nor kubeadm's own.
func OtherNames(ctx context.Context, h *host.Host, cluster kubeadmconfig.Cluster) ([]string, error) {
	current, err := readCertificate(ctx, h.Probe(host.Cat(servingCertificate)))
	if err != nil {
		return nil, err
	}
	_, others := compareNames(current, cluster, h)
	return others, nil
}

// nameChanges says how the certificate's names must change.
func nameChanges(current *x509.Certificate, cluster kubeadmconfig.Cluster, h *host.Host) string {
	var changes []string
	lacking, others := compareNames(current, cluster, h)
	for _, name := range lacking {
		changes = append(changes, "add "+name)
	}
	for _, name := range others {
		changes = append(changes, "remove "+name)
	}
	return strings.Join(changes, ", ")
}

// compareNames returns the names that the certificate lacks, and those beyond the wanted ones and kubeadm's own.
func compareNames(current *x509.Certificate, cluster kubeadmconfig.Cluster, h *host.Host) (lacking, others []string) {
	have := slices.Clone(current.DNSNames)
	for _, ip := range current.IPAddresses {
		have = append(have, ip.String())
	}
	var wanted []string
	for _, name := range cluster.SANs() {
		if ip, err := netip.ParseAddr(name); err == nil {
			name = ip.String()
		}
		wanted = append(wanted, name)
	}
	endpoint, _, _ := net.SplitHostPort(cluster.Endpoint())
	services, _ := netip.ParsePrefix(strings.Split(cluster.Get("networking", "serviceSubnet"), ",")[0])
	builtIn := []string{
		h.Name, h.InternalAddress.String(), endpoint, services.Masked().Addr().Next().String(),
		"kubernetes", "kubernetes.default", "kubernetes.default.svc",
		"kubernetes.default.svc." + cluster.Get("networking", "dnsDomain"),
	}
	lacking = slices.DeleteFunc(slices.Clone(wanted), func(name string) bool { return slices.Contains(have, name) })
	return lacking, slices.DeleteFunc(have, func(name string) bool {
		return slices.Contains(wanted, name) || slices.Contains(builtIn, name)
	})
}
