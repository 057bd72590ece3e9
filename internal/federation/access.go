package federation

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"

	"installer/internal/diag"
)

const requestLimit = 20 * time.Second

// Access says where the contexts are.
type Access struct {
	// Kubeconfig holds the federation's context. If empty, kubectl's rules apply.
	Kubeconfig string
	// Credentials, if set, holds the contexts of the host and the members in its place.
	Credentials string

	dial func(*rest.Config) (dynamic.Interface, discovery.DiscoveryInterface, error)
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
	config, err := clientcmd.NewNonInteractiveClientConfig(*file, context, &clientcmd.ConfigOverrides{}, rules).ClientConfig()
	if err == nil {
		err = rest.LoadTLSFiles(config)
	}
	if err != nil {
		return nil, diag.Refuse("context %s: %w", context, err)
	}
	return a.connect(context, config)
}

func (a Access) connect(name string, config *rest.Config) (*api, error) {
	config.Timeout, config.QPS, config.UserAgent, config.WarningHandler = cmp.Or(config.Timeout, requestLimit), -1, "installer", rest.NoWarnings{}
	if a.dial == nil {
		a.dial = dial
	}
	objects, groups, err := a.dial(config)
	if err != nil {
		return nil, diag.Refuse("context %s: %w", name, err)
	}
	return &api{name: name, config: config, objects: objects, discovery: groups}, nil
}

func dial(config *rest.Config) (dynamic.Interface, discovery.DiscoveryInterface, error) {
	objects, err := dynamic.NewForConfig(config)
	if err != nil {
		return nil, nil, err
	}
	groups, err := discovery.NewDiscoveryClientForConfig(config)
	return objects, groups, err
}

// SilenceClient stops client-go from writing over our progress. Call it once, before anything connects.
func SilenceClient() { klog.SetLogger(logr.Discard()) }
