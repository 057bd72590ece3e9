package federation

import (
	"bytes"
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"

	"installer/internal/diag"
	"installer/internal/engine"
	"installer/internal/kubeconfig"
)

// admin returns the federation's endpoint and its administrator's credentials, as the host cluster keeps them.
func (p *controlPlane) admin(ctx context.Context) (string, kubeconfig.Credentials, error) {
	authority, err := need[corev1.Secret](ctx, p.secretRef(authoritySuffix))
	if err != nil {
		return "", kubeconfig.Credentials{}, err
	}
	endpoint, err := p.endpoint(ctx)
	return endpoint, kubeconfig.Credentials{CA: authority.Data["ca.crt"], Certificate: authority.Data["admin.crt"], Key: authority.Data["admin.key"]}, err
}

func (p *controlPlane) registry(ctx context.Context) (registry, error) {
	endpoint, admin, err := p.admin(ctx)
	if err != nil {
		return registry{}, err
	}
	connection, err := p.connect(p.Name, &rest.Config{
		Host: endpoint, TLSClientConfig: rest.TLSClientConfig{CAData: admin.CA, CertData: admin.Certificate, KeyData: admin.Key},
	})
	return registry{connection}, err
}

// checkKubeconfig refuses a file that cannot be added to, and a name under which the federation's entries would replace
// somebody else's, or hide those in a later file of KUBECONFIG.
func (p *controlPlane) checkKubeconfig(ctx context.Context) error {
	if err := kubeconfig.Usable(p.File()); err != nil {
		return diag.Refuse("--kubeconfig: %w", err)
	}
	file, _ := loadingRules(p.Kubeconfig).Load()
	if file == nil { // a usable file that does not load does not exist yet
		file = clientcmdapi.NewConfig()
	}
	cluster, taken := file.Clusters[p.Name], file.Contexts[p.Name] != nil || file.AuthInfos[p.Name] != nil
	if cluster != nil {
		authorities, err := cert.ParseCertsPEM(cluster.CertificateAuthorityData)
		taken = err != nil || authorities[0].Subject.CommonName != authorityName(p.Name)
	}
	if taken || p.host.name == p.Name {
		return diag.Refuse("a cluster, user or context called %s exists, and is not this federation's; choose another name", p.Name)
	}
	if cluster == nil {
		return nil
	}
	authority, err := get[corev1.Secret](ctx, p.secretRef(authoritySuffix))
	if err == nil && (authority == nil || !bytes.Equal(authority.Data["ca.crt"], cluster.CertificateAuthorityData)) {
		return diag.Refuse("the context %[1]s is for a federation at %[2]s, which is not in %[3]s of %[4]s; name its place with --host-cluster-context and "+
			"--federation-system-namespace or, if it is gone, delete the kubeconfig's cluster, user and context %[1]s", p.Name, cluster.Server, p.Namespace, p.host.name)
	}
	return err
}

func (p *controlPlane) writeKubeconfig() engine.Action {
	changes := []engine.Change{{Op: engine.Add, Kind: "kubeconfig", Name: p.File(), Summary: "write context " + p.Name}}
	return engine.Funcs{
		OnCheck: func(ctx context.Context) ([]engine.Change, error) {
			if !kubeconfig.Lists(p.File(), p.Name) {
				return changes, nil
			}
			endpoint, admin, err := p.admin(ctx)
			if err != nil {
				return nil, err
			}
			if holds, err := kubeconfig.Holds(p.File(), p.Name, admin.AdminConf(), endpoint, ""); holds || err != nil {
				return nil, err
			}
			return changes, nil
		},
		OnApply: func(ctx context.Context, _ []engine.Change) error {
			endpoint, admin, err := p.admin(ctx)
			if err != nil {
				return err
			}
			return kubeconfig.Merge(p.File(), p.Name, admin.AdminConf(), endpoint, "")
		},
	}
}
