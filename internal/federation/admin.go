package federation

import (
	"bytes"
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"installer/internal/diag"
	"installer/internal/engine"
	"installer/internal/kubeconfig"
	"installer/internal/pki"
	"installer/internal/resource"
)

// admin returns the federation's endpoint and its administrator's credentials, as the host cluster keeps them.
func (p *controlPlane) admin(ctx context.Context) (string, kubeconfig.Credentials, error) {
	authority, err := need[corev1.Secret](ctx, p.secretRef(authoritySuffix))
	if err != nil {
		return "", kubeconfig.Credentials{}, err
	}
	endpoint, err := p.endpoint(ctx)
	pem := authority.Data
	return endpoint, kubeconfig.Credentials{CA: pem["ca.crt"], Certificate: pem["admin.crt"], Key: pem["admin.key"]}, err
}

func (p *controlPlane) registry(ctx context.Context) (registry, error) {
	endpoint, admin, err := p.admin(ctx)
	if err != nil {
		return registry{}, err
	}
	tls := rest.TLSClientConfig{CAData: admin.CA, CertData: admin.Certificate, KeyData: admin.Key}
	connection, err := p.connect(p.Name, &rest.Config{Host: endpoint, TLSClientConfig: tls})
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
		ca, err := pki.Parse(cluster.CertificateAuthorityData)
		taken = err != nil || ca.Subject.CommonName != authorityName(p.Name)
	}
	if taken || p.host.Name == p.Name {
		return diag.Refuse("a cluster, user or context called %s exists, and is not this federation's; "+
			"choose another name", p.Name)
	}
	if cluster == nil {
		return nil
	}
	authority, err := get[corev1.Secret](ctx, p.secretRef(authoritySuffix))
	if err == nil && (authority == nil || !bytes.Equal(authority.Data["ca.crt"], cluster.CertificateAuthorityData)) {
		return diag.Refuse("the context %[1]s is for a federation at %[2]s, which is not in %[3]s of %[4]s; "+
			"name its place with --host-cluster-context and --federation-system-namespace or, if it is gone, "+
			"delete the kubeconfig's cluster, user and context %[1]s", p.Name, cluster.Server, p.Namespace, p.host.Name)
	}
	return err
}

func (p *controlPlane) writeKubeconfig() engine.Action {
	change := engine.Change{Op: engine.Add, Kind: "kubeconfig", Name: p.File(), Summary: "write context " + p.Name}
	return resource.When(func(ctx context.Context) (bool, error) {
		if !kubeconfig.Lists(p.File(), p.Name) {
			return true, nil
		}
		endpoint, admin, err := p.admin(ctx)
		if err != nil {
			return false, err
		}
		holds, err := kubeconfig.Holds(p.File(), p.Name, admin.AdminConf(), endpoint, "")
		return !holds, err
	}, change, func(ctx context.Context) error {
		endpoint, admin, err := p.admin(ctx)
		if err != nil {
			return err
		}
		return kubeconfig.Merge(p.File(), p.Name, admin.AdminConf(), endpoint, "")
	})
}
