package sim

import (
	"encoding/base64"
	"encoding/pem"
	"path"
	"regexp"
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

// renewCertificates passes over a missing file, as kubeadm does. It can be stopped half-way.
func renewCertificates(c *call, config config) error {
	for i, l := range leaves() {
		if i == len(leaves())/2 {
			if err := c.spend(0); err != nil {
				return err
			}
		}
		if c.has(l.path) {
			if err := c.issueLeaf(l, config.cluster); err != nil {
				return err
			}
		}
	}
	return nil
}
