package federation

import (
	"context"
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

const (
	lifetime = 10 * 365 * 24 * time.Hour
	// clockSlack lets a cluster whose clock is behind ours accept a new certificate.
	clockSlack = time.Hour
)

// files are the content of a Secret.
type files map[string][]byte

func authorityName(federation string) string { return "federation " + federation }

// issue adds NAME.crt and NAME.key, signed by the CA in authority or, if that is nil, by themselves.
func (f files) issue(name string, template *x509.Certificate, authority files) error {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	template.NotBefore, template.NotAfter = time.Now().Add(-clockSlack), time.Now().Add(lifetime)
	template.KeyUsage |= x509.KeyUsageDigitalSignature
	parent, signer := template, crypto.PrivateKey(key)
	if authority != nil {
		ca, err := tls.X509KeyPair(authority["ca.crt"], authority["ca.key"])
		if err != nil {
			return fmt.Errorf("reading the federation's CA: %w", err)
		}
		parent, signer, template.NotAfter = ca.Leaf, ca.PrivateKey, ca.Leaf.NotAfter
	}
	signed, err := x509.CreateCertificate(rand.Reader, template, parent, key.Public(), signer)
	if err != nil {
		return err
	}
	if f[name+".crt"], err = cert.EncodeCertificates(&x509.Certificate{Raw: signed}); err != nil {
		return err
	}
	f[name+".key"], err = keyutil.MarshalPrivateKeyToPEM(key)
	return err
}

// newAuthority makes the CA and the administrator's certificate. No pod mounts them.
func (p *controlPlane) newAuthority(context.Context) (any, error) {
	f := files{}
	err := f.issue("ca", &x509.Certificate{
		Subject: pkix.Name{CommonName: authorityName(p.Name)},
		IsCA:    true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}, nil)
	if err == nil {
		err = f.issue("admin", &x509.Certificate{
			Subject:     pkix.Name{CommonName: "admin", Organization: []string{"system:masters"}},
			ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
		}, f)
	}
	return &corev1.Secret{Data: f}, err
}

// credentials are the files of the API server and etcd. They are kept while they fit the CA and the address.
func (p *controlPlane) credentials(ctx context.Context) (any, error) {
	authority, err := need[corev1.Secret](ctx, p.secretRef(authoritySuffix))
	if err != nil {
		return nil, err
	}
	hosts, _, err := p.exposure(ctx, p.serviceRef(apiSuffix))
	if err != nil {
		return nil, err
	}
	live, err := get[corev1.Secret](ctx, p.secretRef(credentialsSuffix))
	if err != nil {
		return nil, err
	}
	f := files{}
	if live != nil && slices.Equal(live.Data["ca.crt"], authority.Data["ca.crt"]) {
		maps.Copy(f, live.Data)
	}
	f["ca.crt"] = authority.Data["ca.crt"]
	inside := p.Name + apiSuffix + "." + p.Namespace
	names := slices.Concat(hosts, []string{inside, inside + ".svc"})
	err = errors.Join(
		f.serve("server", names, authority.Data, x509.ExtKeyUsageServerAuth),
		f.serve("etcd", []string{"127.0.0.1"}, authority.Data, x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth),
	)
	if f["sa.key"] == nil && err == nil {
		f["sa.key"], err = keyutil.MakeEllipticPrivateKeyPEM()
	}
	if !p.TokenAuth {
		delete(f, "token.csv")
	} else if f["token.csv"] == nil {
		f["token.csv"] = []byte(rand.Text() + ",admin,admin,system:masters\n")
	}
	return &corev1.Secret{Data: f}, err
}

// serve issues a certificate for hosts, unless there is one for the first: a new node must not restart the server.
func (f files) serve(name string, hosts []string, authority files, usages ...x509.ExtKeyUsage) error {
	pair, err := tls.X509KeyPair(f[name+".crt"], f[name+".key"])
	if err == nil && pair.Leaf.VerifyHostname(hosts[0]) == nil {
		return nil
	}
	template := &x509.Certificate{Subject: pkix.Name{CommonName: name}, ExtKeyUsage: usages}
	for _, host := range hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	return f.issue(name, template, authority)
}
