package kubeconfig

import (
	"k8s.io/client-go/tools/clientcmd"
	clientapi "k8s.io/client-go/tools/clientcmd/api"
)

// User is a way to log in. Its context has the same name.
type User struct {
	Name string
	clientapi.AuthInfo
}

// Render returns a whole kubeconfig for one cluster. The first user's context is the current one.
func Render(name, server string, ca []byte, users []User) ([]byte, error) {
	config := clientapi.NewConfig()
	config.Clusters[name] = &clientapi.Cluster{Server: server, CertificateAuthorityData: ca}
	for _, user := range users {
		config.AuthInfos[user.Name] = &user.AuthInfo
		config.Contexts[user.Name] = &clientapi.Context{Cluster: name, AuthInfo: user.Name}
	}
	config.CurrentContext = users[0].Name
	return clientcmd.Write(*config)
}
