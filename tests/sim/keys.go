package sim

import (
	"archive/tar"
	"bytes"
	"crypto"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"

	"installer/internal/policy"
)

const (
	etcdCA  = pkiFolder + "/etcd/ca.crt"
	proxyCA = pkiFolder + "/front-proxy-ca.crt"
)

var (
	authorityData = regexp.MustCompile(`certificate-authority-data: (\S+)`)
	encryptionKey = regexp.MustCompile(`name: (\S+)\n *secret: (\S+)`)
)

func keyCommands() map[string]command {
	return map[string]command{
		"kubeconfigs": reads(func(c *call) error {
			const own = "/root/.kube/config"
			return c.printIf(c.has(own), own+":"+authorityData.FindString(c.read(own)))
		}),
		"tokens' headers": reads(tokenHeaders),
		"place keys":      changes(placeKeys),
	}
}

// placeKeys follows place.sh. A link becomes a copy.
func placeKeys(c *call) error {
	for archive := tar.NewReader(strings.NewReader(c.stdin)); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			c.checkTrust()
			return nil
		} else if err != nil {
			return err
		}
		if header.Linkname != "" {
			_ = c.put("/"+header.Name, c.read(header.Linkname), c.files[header.Linkname].mode, "")
		} else {
			_ = c.put("/"+header.Name, string(must(io.ReadAll(archive))), fmt.Sprintf("%o", header.Mode), "")
		}
	}
}

// loadKeys returns the files that a program reads only when it starts.
// etcd notices its own new certificates, and an API server the one that it serves with.
func (h *host) loadKeys(program string) map[string]string {
	names := map[string][]string{
		etcdPod:      {etcdCA},
		apiServerPod: {caCertificate, proxyCA, etcdCA, accountPublic, accountKey, policy.EncryptionPath},
		managerPod:   {caCertificate, keyBeside(caCertificate), accountKey},
		"kubelet":    {caCertificate, kubeletConf, kubeletCertificate},
	}[program]
	for _, l := range leaves() {
		if l.user == program && program != etcdPod && l.path != pkiFolder+"/apiserver.crt" {
			names = append(names, l.path)
		}
	}
	keys := map[string]string{}
	for _, name := range names {
		keys[name] = h.read(name)
	}
	return keys
}

// keysOf returns what a program has loaded, or nil if it does not run.
func (h *host) keysOf(program string) map[string]string {
	if c := h.containers[program]; c != nil {
		return c.keys
	} else if u := h.units[program]; u != nil {
		return u.keys
	}
	return nil
}

// UnloadedKeys returns the keys and CAs that have changed since the program that reads them started.
func (w *World) UnloadedKeys() []string {
	defer w.lock()()
	var f findings
	for _, h := range w.hosts {
		for _, program := range append(staticPods(), "kubelet") {
			for name, loaded := range h.keysOf(program) {
				f.unless(loaded == h.read(name), "%s on %s has not loaded %s", program, h.name, name)
			}
		}
	}
	return f
}

// embedded returns a field of a kubeconfig.
func embedded(field *regexp.Regexp, kubeconfig string) string {
	if found := field.FindStringSubmatch(kubeconfig); found != nil {
		return string(must(base64.StdEncoding.DecodeString(found[1])))
	}
	return ""
}

// signedBy goes by the keys' identifiers, since it is asked too often to verify signatures.
func signedBy(certificate, authorities string) bool {
	leaf, _ := cert.ParseCertsPEM([]byte(certificate))
	cas, _ := cert.ParseCertsPEM([]byte(authorities))
	return len(leaf) > 0 && slices.ContainsFunc(cas, func(ca *x509.Certificate) bool { return bytes.Equal(ca.SubjectKeyId, leaf[0].AuthorityKeyId) })
}

// tokenOf returns the header of a token, which names the key.
func tokenOf(public crypto.PublicKey) string {
	id := sha256.Sum256(must(x509.MarshalPKIXPublicKey(public)))
	encode := base64.RawURLEncoding.EncodeToString
	return encode(fmt.Appendf(nil, `{"alg":"ES256","kid":%q}`, encode(id[:]))) + "."
}

func (h *host) signToken(program string) string {
	return tokenOf(must(keyutil.ParsePrivateKeyPEM([]byte(h.keysOf(program)[accountKey]))).(crypto.Signer).Public())
}

// writingKey returns the name and the text of the key that the host's API server encrypts with, or nothing.
func (h *host) writingKey() string {
	text := h.keysOf(apiServerPod)[policy.EncryptionPath]
	if strings.Index(text, "secretbox") > strings.Index(text, "identity") {
		return ""
	}
	return encryptionKey.FindString(text)
}

// checkTrust notes a fault for any two that run, and of which one would turn the other away. It needs RunWorkloads.
func (w *World) checkTrust() {
	if !w.workloads.run {
		return
	}
	var f findings
	for _, h := range w.hosts {
		for _, other := range w.hosts {
			if h.serves(etcdPod) && other.serves(etcdPod) {
				f.unless(signedBy(other.read(pkiFolder+"/etcd/peer.crt"), h.keysOf(etcdPod)[etcdCA]), "etcd on %s refused its peer %s", h.name, other.name)
			}
			if h.serves(apiServerPod) {
				h.checkClients(&f, other)
			}
		}
		if h.serves(apiServerPod) {
			h.checkWorkloads(&f)
		}
	}
	for _, finding := range f {
		_ = w.fault("%s", finding)
	}
}

// checkClients holds the host's API server against the programs of another host, or of its own.
func (h *host) checkClients(f *findings, other *host) {
	own, serving := h.keysOf(apiServerPod), h.read(pkiFolder+"/apiserver.crt")
	if kubelet := other.keysOf("kubelet"); other.kubeletServes() {
		f.unless(signedBy(kubelet[kubeletCertificate], own[caCertificate]), "the API server of %s refused the kubelet of %s", h.name, other.name)
		f.unless(signedBy(serving, embedded(authorityData, kubelet[kubeletConf])) &&
			signedBy(own[pkiFolder+"/apiserver-kubelet-client.crt"], kubelet[caCertificate]), "the kubelet of %s refused the API server of %s", other.name, h.name)
	}
	if other.serves(apiServerPod) {
		f.unless(h.accepts(other.signToken(apiServerPod)), "the API server of %s refused the tokens of %s", h.name, other.name)
		f.unless(strings.Contains(own[policy.EncryptionPath], other.writingKey()), "%s could not read the Secrets that %s wrote", h.name, other.name)
	}
}

func (h *host) accepts(token string) bool {
	keys := must(keyutil.ParsePublicKeysPEM([]byte(h.keysOf(apiServerPod)[accountPublic])))
	return slices.ContainsFunc(keys, func(key any) bool { return tokenOf(key) == token })
}
