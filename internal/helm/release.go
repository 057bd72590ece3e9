package helm

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	"helm.sh/helm/v4/pkg/action"
	"helm.sh/helm/v4/pkg/chart/common"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	helmkube "helm.sh/helm/v4/pkg/kube"
	helmrelease "helm.sh/helm/v4/pkg/release"
	status "helm.sh/helm/v4/pkg/release/common"
	release "helm.sh/helm/v4/pkg/release/v1"
	"helm.sh/helm/v4/pkg/storage/driver"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"installer/internal/kube"
)

const keptRevisions = 10

// nameManager keeps Helm from going by the program's file name, which a user may change.
var nameManager = sync.OnceFunc(func() { helmkube.ManagedFieldsManager = kube.FieldManager })

// Release is a chart with its values and its place.
type Release struct {
	Name, Namespace string
	Chart           *Chart
	Values          map[string]any
	// Edit changes the rendered objects.
	Edit editor
	// Timeout limits the wait for each hook.
	Timeout time.Duration
}

type editor func(manifest []byte) ([]byte, error)

// Run makes an editor a post-renderer.
func (e editor) Run(rendered *bytes.Buffer) (*bytes.Buffer, error) {
	edited, err := e(rendered.Bytes())
	return bytes.NewBuffer(edited), err
}

// CRDs returns the crds folders of the chart and the subcharts that are on. Install leaves those to its caller,
// since Helm would never upgrade them.
func (r Release) CRDs() (string, error) {
	loaded, err := r.Chart.load()
	if err != nil {
		return "", err
	}
	if err := chartutil.ProcessDependencies(loaded, r.Values); err != nil {
		return "", err
	}
	var documents []string
	for _, crd := range loaded.CRDObjects() {
		documents = append(documents, string(crd.File.Data))
	}
	return strings.Join(documents, "\n---\n"), nil
}

// Template renders the objects and the hooks with no cluster, for Edit to see.
func (r Release) Template(ctx context.Context, kubernetesVersion string) error {
	version, err := common.ParseKubeVersion(kubernetesVersion)
	if err != nil {
		return err
	}
	_, err = r.install(ctx, quiet(), func(install *action.Install) {
		install.DryRunStrategy, install.KubeVersion = action.DryRunClient, version
	})
	return err
}

// Preview returns the objects that an upgrade would apply.
func (r Release) Preview(ctx context.Context, config *rest.Config) (string, error) {
	configuration, err := connect(config, r.Namespace)
	if err != nil {
		return "", err
	}
	rendered, err := r.install(ctx, configuration, func(install *action.Install) {
		install.DryRunStrategy, install.IsUpgrade = action.DryRunServer, true
	})
	if err != nil {
		return "", err
	}
	return rendered.Manifest, nil
}

// Install installs or upgrades the release, whatever a killed run has left of it. It waits only for hooks.
func (r Release) Install(ctx context.Context, config *rest.Config, guard Guard) error {
	configuration, err := connectGuarded(config, r.Namespace, guard)
	if err != nil {
		return err
	}
	exists, err := recoverRelease(configuration, r.Name, r.Timeout)
	if err != nil {
		return err
	}
	if exists {
		err = r.upgrade(ctx, configuration)
	} else {
		_, err = r.install(ctx, configuration, func(install *action.Install) { install.Replace = true })
	}
	if err != nil {
		return fmt.Errorf("release %s/%s: %w", r.Namespace, r.Name, err)
	}
	return nil
}

// recoverRelease ends an operation that was cut off, and reports whether the release has ever been deployed.
// One that has not is installed again instead of upgraded, so that its install hooks run.
func recoverRelease(configuration *action.Configuration, name string, timeout time.Duration) (bool, error) {
	last, err := concrete(configuration.Releases.Last(name))
	switch {
	case errors.Is(err, driver.ErrReleaseNotFound):
		return false, nil
	case err != nil:
		return false, err
	case last.Info.Status == status.StatusUninstalling || last.Info.Status == status.StatusUninstalled:
		return false, uninstall(configuration, name, timeout)
	case last.Info.Status.IsPending():
		last.SetStatus(status.StatusFailed, "interrupted")
		if err := configuration.Releases.Update(last); err != nil {
			return false, err
		}
	}
	if _, err = configuration.Releases.Deployed(name); errors.Is(err, driver.ErrNoDeployedReleases) {
		return last.Info.Status == status.StatusSuperseded, nil
	}
	return true, err
}

func (r Release) install(
	ctx context.Context, configuration *action.Configuration, adjust func(*action.Install),
) (*release.Release, error) {
	loaded, err := r.Chart.load()
	if err != nil {
		return nil, err
	}
	install := action.NewInstall(configuration)
	install.ReleaseName, install.Namespace, install.PostRenderer = r.Name, r.Namespace, r.Edit
	install.ServerSideApply, install.ForceConflicts, install.TakeOwnership, install.SkipCRDs = true, true, true, true
	install.WaitStrategy, install.Timeout = helmkube.HookOnlyStrategy, r.Timeout
	adjust(install)
	return concrete(install.RunWithContext(ctx, loaded, r.Values))
}

func (r Release) upgrade(ctx context.Context, configuration *action.Configuration) error {
	loaded, err := r.Chart.load()
	if err != nil {
		return err
	}
	upgrade := action.NewUpgrade(configuration)
	upgrade.Namespace, upgrade.PostRenderer, upgrade.MaxHistory = r.Namespace, r.Edit, keptRevisions
	upgrade.ServerSideApply, upgrade.ForceConflicts, upgrade.TakeOwnership, upgrade.ResetValues = "true", true, true, true
	upgrade.WaitStrategy, upgrade.Timeout = helmkube.HookOnlyStrategy, r.Timeout
	_, err = upgrade.RunWithContext(ctx, r.Name, loaded, r.Values)
	return err
}

// Uninstall removes a release, if it exists.
func Uninstall(config *rest.Config, namespace, name string, timeout time.Duration, guard Guard) error {
	configuration, err := connectGuarded(config, namespace, guard)
	if err != nil {
		return err
	}
	return uninstall(configuration, name, timeout)
}

func uninstall(configuration *action.Configuration, name string, timeout time.Duration) error {
	removal := action.NewUninstall(configuration)
	removal.IgnoreNotFound, removal.DeletionPropagation = true, "background"
	removal.WaitStrategy, removal.Timeout = helmkube.HookOnlyStrategy, timeout
	_, err := removal.Run(name)
	return err
}

func concrete(result helmrelease.Releaser, err error) (*release.Release, error) {
	if err != nil {
		return nil, err
	}
	return result.(*release.Release), nil
}

func quiet() *action.Configuration {
	return action.NewConfiguration(action.ConfigurationSetLogger(slog.DiscardHandler))
}

func connect(config *rest.Config, namespace string) (*action.Configuration, error) {
	nameManager()
	client, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, err
	}
	configuration := quiet()
	getter := connection{config, memory.NewMemCacheClient(client), namespace}
	return configuration, configuration.Init(getter, namespace, "secret")
}

func connectGuarded(config *rest.Config, namespace string, guard Guard) (*action.Configuration, error) {
	configuration, err := connect(config, namespace)
	if err != nil {
		return nil, err
	}
	configuration.KubeClient = guardedClient{configuration.KubeClient.(*helmkube.Client), guard}
	return configuration, nil
}

// connection gives Helm our client in place of a kubeconfig file.
type connection struct {
	config    *rest.Config
	discovery discovery.CachedDiscoveryInterface
	namespace string
}

func (c connection) ToRESTConfig() (*rest.Config, error) { return rest.CopyConfig(c.config), nil }

func (c connection) ToDiscoveryClient() (discovery.CachedDiscoveryInterface, error) {
	return c.discovery, nil
}

func (c connection) ToRESTMapper() (meta.RESTMapper, error) {
	return restmapper.NewDeferredDiscoveryRESTMapper(c.discovery), nil
}

func (c connection) ToRawKubeConfigLoader() clientcmd.ClientConfig {
	overrides := &clientcmd.ConfigOverrides{Context: clientcmdapi.Context{Namespace: c.namespace}}
	return clientcmd.NewDefaultClientConfig(clientcmdapi.Config{}, overrides)
}
