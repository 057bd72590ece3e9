package keys

import (
	"cmp"
	"context"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"installer/internal/component/certs"
	"installer/internal/diag"
	"installer/internal/host"
	"installer/internal/kubeadmconfig"
	"installer/internal/layout"
	"installer/internal/pki"
	"installer/internal/remote"
)

// The CAs, by their files' names.
const (
	ClusterCA = "ca"
	ProxyCA   = "front-proxy-ca"
	etcdCA    = "etcd/ca"
)

const kubeletPKI = layout.KubeletDir + "/pki/"

const year = 365 * 24 * time.Hour

// NewAuthorities makes a successor for each of the CAs on a control plane. An external etcd's is not ours.
func NewAuthorities(ctx context.Context, h *host.Host, config kubeadmconfig.Cluster) (*Rotation, error) {
	r, names := newRotation(pki.CAKey, h), []string{ClusterCA, ProxyCA, etcdCA}
	if config.ExternalEtcd() {
		names = names[:2]
	}
	life := func(field string, usual time.Duration) time.Duration {
		chosen, _ := time.ParseDuration(config.Get(field)) // kubeadm has accepted it
		return cmp.Or(chosen, usual)
	}
	r.Life = life("certificateValidityPeriod", year)
	for _, name := range names {
		old, err := readAuthority(ctx, h, layout.PKI+"/"+name)
		if err != nil {
			return nil, err
		}
		r.Old[name] = pki.Pair{Public: string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: old.Raw}))}
		if r.New[name], err = pki.Reissue(old, nil, life("caCertificateValidityPeriod", 10*year)); err != nil {
			return nil, err
		}
	}
	r.Retired = r.Retired.With(pki.CAKey, pki.CADigest(r.Old[ClusterCA].Public))
	return r, nil
}

// readAuthority refuses a CA that is part of somebody else's hierarchy, which one of ours must not replace.
func readAuthority(ctx context.Context, h *host.Host, base string) (*x509.Certificate, error) {
	text, err := h.ReadFile(ctx, base+".crt")
	if err != nil {
		return nil, err
	}
	hasKey, err := h.Query(ctx, host.Exists(base+".key"))
	if err != nil {
		return nil, err
	}
	ca, invalid := pki.Parse([]byte(text))
	switch {
	case invalid != nil:
		return nil, diag.Refuse("%s.crt on %s: %w", base, h.Name, invalid)
	case hasKey == "":
		return nil, diag.Refuse("%s has no %s.key; an external CA must be rotated by whoever holds its key", h.Name, base)
	case len(pki.CADigests(text)) > 1 || ca.CheckSignatureFrom(ca) != nil:
		return nil, diag.Refuse("%s.crt on %s is an intermediate CA, or holds several; the installer replaces only "+
			"a single CA that has signed itself", base, h.Name)
	}
	return ca, nil
}

var (
	signingFlag   = regexp.MustCompile(`(--cluster-signing-[a-z-]*cert-file=)` + regexp.QuoteMeta(layout.CA))
	authorityData = regexp.MustCompile(`(?m)^( *certificate-authority-data:).*$`)
	clientData    = regexp.MustCompile(`(?m)^( *client-certificate-data:).*$`)
	keyData       = regexp.MustCompile(`(?m)^( *client-key-data:).*$`)
)

// WithAuthorities returns a kubeconfig that kubeadm wrote, with other CAs in it.
func WithAuthorities(kubeconfig, authorities string) string {
	return withData(kubeconfig, authorityData, authorities)
}

func withData(kubeconfig string, field *regexp.Regexp, data string) string {
	return field.ReplaceAllString(kubeconfig, "$1 "+base64.StdEncoding.EncodeToString([]byte(data)))
}

func (r *Rotation) authorityFiles(ctx context.Context, list *fileList, stage Stage) {
	const manager = layout.Manifests + "/kube-controller-manager.yaml"
	names, kubeconfigs := []string{ClusterCA}, []string{"kubelet"}
	controlPlane := isControlPlane(list.host)
	if controlPlane {
		names = slices.Sorted(maps.Keys(r.New))
		kubeconfigs = append(kubeconfigs, "admin", "super-admin", "controller-manager", "scheduler")
	}
	if controlPlane && stage < Drop {
		signer := map[Stage]pki.Pair{Trust: r.Old[ClusterCA], Switch: r.New[ClusterCA]}[stage]
		list.want(ctx, layout.Signer, public, signer.Public)
		list.edit(ctx, manager, func(text string) string { return signingFlag.ReplaceAllString(text, "${1}"+layout.Signer) })
	}
	for _, name := range names {
		if controlPlane && stage > Trust {
			list.want(ctx, layout.PKI+"/"+name+".key", private, r.New[name].Private)
		}
		list.want(ctx, layout.PKI+"/"+name+".crt", public, r.Accepted(name, stage))
	}
	var embedded map[string]pki.Pair
	if stage > Trust { // in Drop too: a kubelet may have renewed its own with a signer that had yet to switch
		embedded = r.leafFiles(ctx, list)
	}
	for _, name := range kubeconfigs {
		path := layout.Kubernetes + "/" + name + ".conf"
		list.edit(ctx, path, func(text string) string {
			if client, reissued := embedded[path]; reissued {
				text = withData(withData(text, clientData, client.Public), keyData, client.Private)
			}
			return WithAuthorities(text, r.Accepted(ClusterCA, stage))
		})
	}
	if controlPlane && stage == Drop {
		list.edit(ctx, manager, func(text string) string { return strings.ReplaceAll(text, layout.Signer, layout.CA) })
	}
}

// leafFiles replaces all that the old CAs have signed. It returns, by path, what belongs in kubeconfigs.
func (r *Rotation) leafFiles(ctx context.Context, list *fileList) map[string]pki.Pair {
	stored, err := certs.Read(ctx, list.host)
	list.fail(err)
	for _, serving := range []string{kubeletPKI + "kubelet-server-current.pem", kubeletPKI + "kubelet.crt"} {
		stored = append(stored, list.certificate(ctx, serving))
	}
	embedded := map[string]pki.Pair{}
	for _, leaf := range stored {
		ca := r.successor(leaf)
		if ca == nil {
			continue
		}
		next, err := pki.Reissue(leaf.Certificate, ca, r.Life)
		list.fail(err)
		if base, isPair := strings.CutSuffix(leaf.Path, ".crt"); isPair {
			list.add(base+".key", private, next.Private)
			list.add(leaf.Path, public, next.Public)
		} else if base, isLink := strings.CutSuffix(leaf.Path, "current.pem"); isLink { // as the kubelet's rotation keeps it
			dated := base + time.Now().UTC().Format("2006-01-02-15-04-05") + ".pem"
			list.add(dated, private, next.Public+next.Private)
			list.files = append(list.files, File{Path: leaf.Path, Link: dated})
		} else if strings.HasSuffix(leaf.Path, ".conf") {
			embedded[leaf.Path] = next
		} else {
			list.fail(fmt.Errorf("%s is not a file that kubeadm or the kubelet makes; reissue it yourself", leaf.Path))
		}
	}
	return embedded
}

// successor returns the new CA for a certificate that an old one has signed, or nil.
func (r *Rotation) successor(leaf certs.Stored) *pki.Pair {
	if leaf.Certificate == nil || leaf.Certificate.IsCA || leaf.Keyless {
		return nil
	}
	for name, old := range r.Old {
		if ca, err := pki.Parse([]byte(old.Public)); err == nil && leaf.Certificate.CheckSignatureFrom(ca) == nil {
			return new(r.New[name])
		}
	}
	return nil
}

// The administrators' own copies, and other programs' files among kubeadm's. No private key leaves the host.
const kubeconfigsScript = `
grep -s -H -o 'certificate-authority-data:.*' /root/.kube/config /home/*/.kube/config /etc/kubernetes/*.conf |
	grep -Ev '^/etc/kubernetes/(admin|super-admin|controller-manager|scheduler|kubelet)\.conf:' || true`

// OtherKubeconfigs returns the kubeconfigs on a host that embed a CA, and that a rotation does not rewrite.
func OtherKubeconfigs(ctx context.Context, h *host.Host, ca string) (paths []string, err error) {
	output, err := h.Query(ctx, remote.Script("kubeconfigs", kubeconfigsScript))
	for line := range strings.Lines(output) {
		path, data, _ := strings.Cut(line, ":certificate-authority-data:")
		if text, _ := base64.StdEncoding.DecodeString(strings.Trim(data, " \"\r\n")); pki.SameCA(string(text), ca) {
			paths = append(paths, path)
		}
	}
	return slices.Compact(paths), err
}
