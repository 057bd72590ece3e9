package kubeconfig

import (
	"encoding/base64"
	"errors"
	"fmt"

	"k8s.io/client-go/tools/clientcmd"
)

// Credentials are the PEM blocks that identify a cluster and its administrator.
type Credentials struct {
	CA, Certificate, Key []byte
}

// Extract returns the credentials embedded in a control plane's admin.conf. Nothing else is taken from it:
// a path or a command in a host's file must not be read or run on this machine.
func Extract(adminConf []byte) (Credentials, error) {
	config, err := clientcmd.Load(adminConf)
	if err != nil {
		return Credentials{}, fmt.Errorf("reading admin.conf: %w", err)
	}
	current := config.Contexts[config.CurrentContext]
	if current == nil {
		return Credentials{}, errors.New("admin.conf has no current context")
	}
	cluster, user := config.Clusters[current.Cluster], config.AuthInfos[current.AuthInfo]
	if cluster == nil || len(cluster.CertificateAuthorityData) == 0 {
		return Credentials{}, errors.New("admin.conf has no certificate-authority-data")
	}
	if user == nil || len(user.ClientCertificateData) == 0 || len(user.ClientKeyData) == 0 {
		return Credentials{}, errors.New("admin.conf lacks client-certificate-data or client-key-data")
	}
	return Credentials{cluster.CertificateAuthorityData, user.ClientCertificateData, user.ClientKeyData}, nil
}

// AdminConf is the reverse of Extract: it returns the credentials in the form that Merge and Holds take.
func (c Credentials) AdminConf() []byte {
	encode := base64.StdEncoding.EncodeToString
	return fmt.Appendf(nil, `
current-context: x
contexts: [{name: x, context: {cluster: x, user: x}}]
clusters: [{name: x, cluster: {certificate-authority-data: %q}}]
users: [{name: x, user: {client-certificate-data: %q, client-key-data: %q}}]`,
		encode(c.CA), encode(c.Certificate), encode(c.Key))
}
