// Package certs reads a node's certificates, and gives a kubelet a new one when it can no longer ask for it.
package certs

import (
	"context"
	"crypto/x509"
	_ "embed"
	"encoding/base64"
	"errors"
	"path"
	"slices"
	"strings"
	"time"

	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/pki"
	"installer/internal/remote"
)

//go:embed read.sh
var readScript string

const (
	// Pending names the resource.Previous that exists while a control plane has new certificates and awaits its restart.
	Pending = "certificates"
)

// Stored is a certificate on a host's disk.
type Stored struct {
	// Name is as kubeadm has it, such as apiserver, etcd-peer or admin.conf.
	Name, Path string
	// Certificate is nil if the file is missing or unreadable, and Err then says why.
	Certificate *x509.Certificate
	Err         error
	// Keyless says that no private key lies beside it.
	Keyless bool
}

// Read returns a node's kubelet certificate and, of a control plane, all the others.
func Read(ctx context.Context, h *host.Host) ([]Stored, error) {
	output, err := h.Query(ctx, readCommand(h))
	if err != nil {
		return nil, err
	}
	return parse(output), nil
}

// Reader reads the certificates of one node.
type Reader func(context.Context) ([]Stored, error)

// Probe declares Read as one of the host's probes.
func Probe(h *host.Host) Reader {
	probe := h.Probe(readCommand(h))
	return func(ctx context.Context) ([]Stored, error) {
		output, err := probe.Read(ctx)
		if err != nil {
			return nil, err
		}
		return parse(output), nil
	}
}

func readCommand(h *host.Host) remote.Cmd {
	which := "kubelet"
	if h.Is(inventory.ControlPlane) {
		which = "all"
	}
	return remote.Script("certificates", readScript, which)
}

func parse(output string) (all []Stored) {
	for line := range strings.Lines(output) {
		line = strings.TrimSuffix(line, "\n")
		first, last := strings.Index(line, " "), strings.LastIndex(line, " ")
		if first == last {
			continue
		}
		kind, file := line[:first], line[first+1:last]
		stored := Stored{Name: nameOf(kind, file), Path: file, Keyless: kind == "keyless"}
		stored.Certificate, stored.Err = decode(line[last+1:], strings.HasSuffix(kind, "kubeconfig"))
		all = append(all, stored)
	}
	return all
}

func nameOf(kind, file string) string {
	name := strings.TrimSuffix(path.Base(file), ".crt")
	switch {
	case strings.HasPrefix(kind, "kubelet"):
		return pki.KubeletClient
	case path.Base(path.Dir(file)) == "etcd":
		return "etcd-" + name
	}
	return name
}

func decode(data string, isPEM bool) (*x509.Certificate, error) {
	raw, err := base64.StdEncoding.DecodeString(data)
	switch {
	case err != nil:
		return nil, err
	case len(raw) == 0:
		return nil, errors.New("it is missing or holds no certificate")
	case !isPEM:
		return x509.ParseCertificate(raw)
	}
	return pki.Parse(raw)
}

// Find returns the certificate with a name.
func Find(all []Stored, name string) (Stored, bool) {
	if i := slices.IndexFunc(all, func(s Stored) bool { return s.Name == name }); i >= 0 {
		return all[i], true
	}
	return Stored{}, false
}

// NodeName returns the name that a node's kubelet goes by, or nothing if it has no readable certificate.
func NodeName(all []Stored) string {
	if kubelet, _ := Find(all, pki.KubeletClient); kubelet.Certificate != nil {
		return strings.TrimPrefix(kubelet.Certificate.Subject.CommonName, pki.NodeUser)
	}
	return ""
}

// Overdue reports whether a certificate is unreadable, or should have been renewed by now.
func (s Stored) Overdue(now time.Time) bool {
	return s.Certificate == nil || pki.Overdue(s.Certificate, now)
}

// CanSign reports whether a CA is readable, valid and has its key.
func (s Stored) CanSign(now time.Time) bool {
	return s.Certificate != nil && !s.Keyless && now.Before(s.Certificate.NotAfter)
}
