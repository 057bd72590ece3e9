// Package controlplane manages a node's static Pods: their manifests and health, and the API server's certificate.
package controlplane

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/netip"
	"path"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/version"
	"sigs.k8s.io/yaml"

	"installer/internal/host"
	"installer/internal/kubeadmconfig"
	"installer/internal/layout"
	"installer/internal/overlay"
	"installer/internal/remote"
)

// The components, named as their manifests and containers are.
const (
	Etcd              = "etcd"
	APIServer         = "kube-apiserver"
	ControllerManager = "kube-controller-manager"
	Scheduler         = "kube-scheduler"
)

// Names lists the components.
func Names() []string { return []string{Etcd, APIServer, ControllerManager, Scheduler} }

func manifestPath(component string) string { return layout.Manifests + "/" + component + ".yaml" }

// Manifest is the text of a static Pod; empty if there is none.
type Manifest string

// printManifests prints the manifest of each component in the folder $1, each ended by a NUL.
const printManifests = `
for component in etcd kube-apiserver kube-controller-manager kube-scheduler; do
	[ ! -f "$1/$component.yaml" ] || cat "$1/$component.yaml"
	printf '\0'
done`

// Live reads a host's manifests, by component.
func Live(ctx context.Context, h *host.Host) (map[string]Manifest, error) {
	output, err := h.Query(ctx, remote.Script("manifests", printManifests, layout.Manifests))
	return splitManifests(output), err
}

func splitManifests(output string) map[string]Manifest {
	manifests := map[string]Manifest{}
	for _, component := range Names() {
		var text string
		text, output, _ = strings.Cut(output, "\x00")
		manifests[component] = Manifest(text)
	}
	return manifests
}

// container returns the component's own container, which a patch may have put behind a sidecar.
func (m Manifest) container() corev1.Container {
	var pod corev1.Pod
	if yaml.Unmarshal([]byte(m), &pod) == nil {
		for _, container := range pod.Spec.Containers {
			if slices.Contains(Names(), container.Name) {
				return container
			}
		}
	}
	return corev1.Container{}
}

// Flag returns the last value of one of the component's flags, which is the one that counts unless the flag is a list.
func (m Manifest) Flag(name string) string {
	values := m.Values(name)
	if len(values) == 0 {
		return ""
	}
	return values[len(values)-1]
}

// Values returns every value of one of the component's flags.
func (m Manifest) Values(name string) []string {
	if value, set := m.Flags()[name]; set {
		return kubeadmconfig.FlagValues(value)
	}
	return nil
}

// Flags returns the component's flags. One that is repeated has a list as its value.
func (m Manifest) Flags() overlay.Document {
	container := m.container()
	words := slices.Concat(container.Command, container.Args)
	flags := overlay.Document{}
	for i, word := range words {
		if !strings.HasPrefix(word, "-") {
			continue
		}
		name, value := strings.TrimLeft(word, "-"), "true"
		if end := strings.IndexAny(name, "= "); end >= 0 {
			name, value = name[:end], strings.TrimSpace(name[end+1:])
		} else if i+1 < len(words) && !strings.HasPrefix(words[i+1], "-") {
			value = words[i+1]
		}
		kubeadmconfig.AddFlag(flags, name, value)
	}
	return flags
}

// EtcdPrefix returns where an API server keeps its objects in etcd.
func (m Manifest) EtcdPrefix() string {
	return path.Join("/", cmp.Or(m.Flag("etcd-prefix"), "registry"))
}

// Image returns the component's image.
func (m Manifest) Image() string { return m.container().Image }

// Tag returns the tag of the component's image.
func (m Manifest) Tag() string {
	image, _, _ := strings.Cut(m.Image(), "@")
	return image[strings.LastIndex(image, ":")+1:]
}

// healthURL is where the component answers, by its own flags, so that patches count.
func (m Manifest) healthURL(component string, node netip.Addr) string {
	address, port, path := "127.0.0.1", "10259", "/healthz"
	switch component {
	case APIServer:
		address, port, path = cmp.Or(m.Flag("advertise-address"), node.String()), fmt.Sprint(kubeadmconfig.APIPort), "/readyz"
	case ControllerManager:
		port = "10257"
	}
	if bound, err := netip.ParseAddr(m.Flag("bind-address")); err == nil && !bound.IsUnspecified() {
		address = bound.String()
	}
	return "https://" + net.JoinHostPort(address, cmp.Or(m.Flag("secure-port"), port)) + path
}

// livenessURL is what the kubelet asks, with no login, to decide whether to kill the component. There may be none.
func (m Manifest) livenessURL() string {
	container := m.container()
	probe := container.LivenessProbe
	if probe == nil || probe.HTTPGet == nil || len(probe.HTTPGet.HTTPHeaders) > 0 || probe.HTTPGet.Host == "" {
		return ""
	}
	get, port := probe.HTTPGet, probe.HTTPGet.Port.String()
	for _, named := range container.Ports {
		if named.Name == port {
			port = fmt.Sprint(named.ContainerPort)
		}
	}
	scheme := strings.ToLower(string(cmp.Or(get.Scheme, corev1.URISchemeHTTP)))
	return scheme + "://" + net.JoinHostPort(get.Host, port) + get.Path
}

var (
	initialCluster = regexp.MustCompile(`(?m)^ *- --initial-cluster(-state)?=.*\n`)
	imageLine      = regexp.MustCompile(`(?m)^( *image: .*etcd):.*$`)
)

// comparable leaves out etcd's bootstrap flags: they differ between init and join, and a member with data ignores them.
func (m Manifest) comparable() string { return initialCluster.ReplaceAllString(string(m), "") }

// notOlderThan keeps the running etcd where kubeadm would name an older one, as a late patch of one minor can
// have a newer etcd than an early patch of the next.
func (m Manifest) notOlderThan(live Manifest) Manifest {
	wanted, errWanted := version.ParseGeneric(m.Tag())
	running, errRunning := version.ParseGeneric(live.Tag())
	if errWanted != nil || errRunning != nil || wanted.AtLeast(running) {
		return m
	}
	return Manifest(imageLine.ReplaceAllString(string(m), "$1:"+live.Tag()))
}

// LaterSeries reports whether a tag has a higher major or minor version than another.
func LaterSeries(tag, than string) bool {
	this, errThis := version.ParseMajorMinor(tag)
	that, errThat := version.ParseMajorMinor(than)
	return errThis == nil && errThat == nil && this.GreaterThan(that)
}

// EtcdData returns the folder in which a node's member keeps its data.
func EtcdData(manifests map[string]Manifest) string {
	return cmp.Or(manifests[Etcd].Flag("data-dir"), layout.EtcdData)
}
