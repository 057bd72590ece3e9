package federation

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"installer/internal/diag"
	"installer/internal/kube"
	"installer/internal/kube/object"
)

const requestLimit = 20 * time.Second

// Access says where the contexts are.
type Access struct {
	// Kubeconfig holds the federation's context. If empty, kubectl's rules apply.
	Kubeconfig string
	// Credentials, if set, holds the contexts of the host and the members in its place.
	Credentials string

	dial func(*rest.Config) (*object.Client, error)
}

// File returns the kubeconfig that Init writes to.
func (a Access) File() string { return loadingRules(a.Kubeconfig).GetDefaultFilename() }

func loadingRules(path string) *clientcmd.ClientConfigLoadingRules {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.MigrationRules = path, nil
	return rules
}

func (a Access) cluster(flag, context string) (*api, error) {
	return a.open(cmp.Or(a.Credentials, a.Kubeconfig), flag, context)
}

// open connects to a context, or to the current one. flag is how the user names another.
func (a Access) open(path, flag, context string) (*api, error) {
	rules := loadingRules(path)
	file, err := rules.Load()
	if err != nil {
		return nil, diag.Refuse("reading the kubeconfig: %w", err)
	}
	if context = cmp.Or(context, file.CurrentContext); context == "" {
		return nil, diag.Refuse("%s has no current context; name one with %s", rules.GetDefaultFilename(), flag)
	}
	if file.Contexts[context] == nil {
		return nil, diag.Refuse("%s has no context %q%s; name one with %s",
			rules.GetDefaultFilename(), context, diag.Suggest(context, slices.Sorted(maps.Keys(file.Contexts))), flag)
	}
	config, err := clientcmd.NewNonInteractiveClientConfig(*file, context, &clientcmd.ConfigOverrides{}, rules).
		ClientConfig()
	if err == nil {
		err = rest.LoadTLSFiles(config)
	}
	if err != nil {
		return nil, diag.Refuse("context %s: %w", context, err)
	}
	return a.connect(context, config)
}

func (a Access) connect(name string, config *rest.Config) (*api, error) {
	config.Timeout = cmp.Or(config.Timeout, requestLimit)
	if a.dial == nil {
		a.dial = dial
	}
	client, err := a.dial(config)
	if err != nil {
		return nil, diag.Refuse("context %s: %w", name, err)
	}
	client.Name = name
	return &api{client, config}, nil
}

func dial(config *rest.Config) (*object.Client, error) {
	client, err := kube.ForConfig(config)
	if err != nil {
		return nil, err
	}
	return object.NewClient(client)
}
