package kubeconfig

import "k8s.io/client-go/tools/clientcmd"

// Lists reports whether the file at path is a kubeconfig with a cluster of that name.
func Lists(path, name string) bool {
	config, err := clientcmd.LoadFromFile(path)
	return err == nil && config.Clusters[name] != nil
}
