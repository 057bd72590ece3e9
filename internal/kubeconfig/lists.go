package kubeconfig

import "k8s.io/client-go/tools/clientcmd"

// Lists reports whether the file at path is a kubeconfig with a cluster of that name.
func Lists(path, name string) bool {
	config, err := clientcmd.LoadFromFile(path)
	return err == nil && config.Clusters[name] != nil
}

// Authority returns the CA that the file at path embeds for the cluster of that name, or nothing.
func Authority(path, name string) string {
	config, err := clientcmd.LoadFromFile(path)
	if err != nil || config.Clusters[name] == nil {
		return ""
	}
	return string(config.Clusters[name].CertificateAuthorityData)
}
