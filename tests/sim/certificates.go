package sim

import (
	"crypto/rand"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"path"
	"regexp"
	"strings"
	"time"
)

var clientCertificate = regexp.MustCompile(`client-certificate-data: ([^,\s]+)`)

func certificateCommands() map[string]command {
	return map[string]command{
		"certificates": reads(readCertificates),
		"kubeadm kubeconfig user": reads(withConfig(func(c *call, config config) error {
			text, err := c.kubeconfigFor(c.flag("--client-name"), config.cluster)
			c.out.WriteString(text)
			return err
		})),

		"kubeadm certs renew": changes(withConfig(renewCertificates)),
		"kubeadm init phase certs apiserver": changes(withConfig(func(c *call, config config) error {
			return c.issueServing(config.cluster)
		})),
		"place the kubelet's certificate": changes(func(c *call) error {
			defer c.start("kubelet")
			return c.put(kubeletCertificate, c.stdin, "600", "")
		}),
	}
}

// Certificates returns those that kubeadm has issued for the control planes, by host and path.
func (w *World) Certificates() map[string]string {
	defer w.lock()()
	all := map[string]string{}
	for _, h := range w.hosts {
		for _, l := range leaves() {
			if h.has(l.path) {
				all[h.name+":"+l.path] = h.certificateIn(l.path)
			}
		}
	}
	return all
}

// UnloadedCertificates returns those that are newer than the container that needs them.
func (w *World) UnloadedCertificates() (names []string) {
	defer w.lock()()
	for _, h := range w.hosts {
		for _, l := range leaves() {
			if running := h.containers[l.user]; running != nil && running.id < h.files[l.path].written {
				names = append(names, h.name+":"+l.path)
			}
		}
	}
	return names
}

// AgeCertificates signs again, as that much older, the certificates of some control planes. Their keys stay.
func (w *World) AgeCertificates(age time.Duration, names ...string) {
	defer w.lock()()
	for _, name := range names {
		h := w.named[name]
		for _, l := range leaves() {
			h.backdate(l.path, l.authority, age)
		}
	}
}

// AgeAuthority does the same to a CA, on every host that has its key.
func (w *World) AgeAuthority(name string, age time.Duration) {
	defer w.lock()()
	for _, h := range w.hosts {
		if h.has(pkiFolder + "/" + name + ".key") {
			h.backdate(pkiFolder+"/"+name+".crt", name, age)
		}
	}
}

// RemoveAuthorityKey makes a CA an external one.
func (w *World) RemoveAuthorityKey(name string) {
	defer w.lock()()
	for _, h := range w.hosts {
		delete(h.files, pkiFolder+"/"+name+".key")
	}
}

func (h *host) backdate(name, authority string, age time.Duration) {
	old := h.certificateIn(name)
	der := must(base64.StdEncoding.DecodeString(old))
	block, _ := pem.Decode(der)
	if block != nil {
		der = block.Bytes
	}
	certificate, signer := must(x509.ParseCertificate(der)), must(h.keyPair(authority))
	certificate.NotBefore, certificate.NotAfter = certificate.NotBefore.Add(-age), certificate.NotAfter.Add(-age)
	der = must(x509.CreateCertificate(rand.Reader, certificate, signer.Leaf, certificate.PublicKey, signer.PrivateKey))
	text := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	if block != nil {
		text = []byte(strings.Replace(h.read(name), old, base64.StdEncoding.EncodeToString(text), 1))
	}
	h.write(name, string(text))
}

// certificateIn returns the certificate in a file as read.sh prints it, or nothing.
func (h *host) certificateIn(name string) string {
	if found := clientCertificate.FindStringSubmatch(h.read(name)); found != nil {
		return found[1]
	}
	if block, _ := pem.Decode([]byte(h.read(name))); block != nil {
		return base64.StdEncoding.EncodeToString(block.Bytes)
	}
	return ""
}

// readCertificates follows read.sh.
func readCertificates(c *call) error {
	show := func(kind, name string) { _ = c.print("%s %s %s\n", kind, name, c.certificateIn(name)) }
	for _, name := range c.under(kubernetesFolder) {
		switch {
		case c.args[0] != "all":
		case path.Ext(name) == ".crt" && c.has(keyBeside(name)):
			show("file", name)
		case path.Ext(name) == ".crt":
			show("keyless", name)
		case path.Ext(name) == ".conf" && clientCertificate.MatchString(c.read(name)):
			show("kubeconfig", name)
		}
	}
	if c.has(kubeletConf) {
		show("kubelet", kubeletCertificate)
	}
	return nil
}

// renewCertificates passes over a missing file and an external CA's, as kubeadm does. It can be stopped half-way.
func renewCertificates(c *call, config config) error {
	for i, l := range leaves() {
		if i == len(leaves())/2 {
			if err := c.spend(0); err != nil {
				return err
			}
		}
		name := strings.NewReplacer(pkiFolder+"/etcd/", "etcd-", pkiFolder+"/", "", kubernetesFolder+"/", "", ".crt", "").
			Replace(l.path)
		if (c.args[0] == "all" || c.args[0] == name) && c.has(l.path) && c.has(pkiFolder+"/"+l.authority+".key") {
			if err := c.issueLeaf(l, config.cluster); err != nil {
				return err
			}
		}
	}
	return nil
}
