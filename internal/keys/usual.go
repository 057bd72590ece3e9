package keys

import (
	"context"
	"slices"
	"strings"

	"installer/internal/component/controlplane"
	"installer/internal/diag"
	"installer/internal/host"
	"installer/internal/layout"
	"installer/internal/overlay"
	"installer/internal/pki"
)

// usualFiles has, for each component's flag that names a CA or what it has signed, the file that a rotation rewrites.
func usualFiles(withEtcd bool) map[string]map[string]string {
	files := map[string]map[string]string{
		controlplane.APIServer: {
			"client-ca-file": "ca.crt", "kubelet-certificate-authority": "ca.crt", "tls-cert-file": "apiserver.crt",
			"kubelet-client-certificate":   "apiserver-kubelet-client.crt",
			"requestheader-client-ca-file": "front-proxy-ca.crt", "proxy-client-cert-file": "front-proxy-client.crt",
		},
		controlplane.ControllerManager: {
			"client-ca-file": "ca.crt", "root-ca-file": "ca.crt", "cluster-signing-cert-file": "ca.crt",
		},
	}
	if withEtcd {
		files[controlplane.APIServer]["etcd-cafile"] = "etcd/ca.crt"
		files[controlplane.Etcd] = map[string]string{"trusted-ca-file": "etcd/ca.crt", "peer-trusted-ca-file": "etcd/ca.crt"}
	}
	return files
}

// RequireUsualFiles refuses a node that takes a CA or a certificate from a file which a rotation of the CAs would not
// reach. Once begun, a rotation cannot be taken back.
func (r *Rotation) RequireUsualFiles(ctx context.Context, h *host.Host) error {
	list := &fileList{host: h}
	kubelet, _ := overlay.Parse(list.read(ctx, layout.KubeletDir+"/config.yaml")) // the kubelet runs with it
	var own []string
	if file := overlay.Get[string](kubelet, "authentication", "x509", "clientCAFile"); file != "" && file != layout.CA {
		own = append(own, "the kubelet's clientCAFile")
	}
	file := overlay.Get[string](kubelet, "tlsCertFile")
	if file != "" && file != kubeletPKI+"kubelet.crt" && r.successor(list.certificate(ctx, file)) != nil {
		own = append(own, "the kubelet's tlsCertFile")
	}
	if isControlPlane(h) {
		own = append(own, r.ownFlags(ctx, list)...)
	}
	if slices.Sort(own); list.err == nil && len(own) > 0 {
		return diag.Refuse("a new CA would not reach %s; go back to kubeadm's own files, or rotate by hand",
			strings.Join(own, ", "))
	}
	return list.err
}

func (r *Rotation) ownFlags(ctx context.Context, list *fileList) (own []string) {
	manifests, err := controlplane.Live(ctx, list.host)
	list.fail(err)
	_, withEtcd := r.Old[etcdCA]
	for component, flags := range usualFiles(withEtcd) {
		for flag, usual := range flags {
			if file := manifests[component].Flag(flag); file != "" && file != layout.PKI+"/"+usual {
				own = append(own, component+"'s --"+flag)
			}
		}
	}
	if server := manifests[controlplane.APIServer]; !withEtcd && server.Flag("etcd-cafile") != "" {
		trusted := list.read(ctx, server.HostPath(server.Flag("etcd-cafile")))
		client := list.certificate(ctx, server.HostPath(server.Flag("etcd-certfile")))
		if pki.SameCA(trusted, r.Old[ClusterCA].Public) || r.successor(client) != nil {
			own = append(own, "the external etcd, which shares the cluster's CA")
		}
	}
	return own
}
