package federation

import (
	"cmp"
	"context"
	_ "embed"
	"net"
	"net/url"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	clientcmdv1 "k8s.io/client-go/tools/clientcmd/api/v1"
	"sigs.k8s.io/yaml"

	"installer/internal/diag"
)

//go:embed clusterprofile.yaml
var profileDefinition []byte

const (
	recordFormat = "1"
	manager      = "installer"
	// identityKey holds the UID of a member's kube-system, which tells clusters apart whatever their addresses.
	identityKey = "installer/cluster-uid"
)

// record is what a federation knows of itself. It is a ConfigMap in its own API.
type record struct {
	name, zone, provider   string
	hostContext, namespace string
	// servers are where members reach the zone.
	servers []string
}

func (r record) configMap() *corev1.ConfigMap {
	return &corev1.ConfigMap{Data: map[string]string{
		"format": recordFormat, "name": r.name, "zone": r.zone, "provider": r.provider,
		"hostContext": r.hostContext, "namespace": r.namespace, "servers": strings.Join(r.servers, ","),
	}}
}

// registry is a federation's own API.
type registry struct{ *api }

func (g registry) recordRef() ref { return g.core("ConfigMap", DefaultNamespace, "federation") }

func (g registry) profileRef(name string) ref {
	return g.Named("multicluster.x-k8s.io/v1alpha1", "ClusterProfile", DefaultNamespace, name)
}

func (g registry) definitionRef() ref {
	return g.Named("apiextensions.k8s.io/v1", "CustomResourceDefinition", "", "clusterprofiles.multicluster.x-k8s.io")
}

func definition(context.Context) (any, error) {
	crd := &unstructured.Unstructured{}
	return crd, yaml.Unmarshal(profileDefinition, crd)
}

// readRecord returns nil if the API has none.
func (g registry) readRecord(ctx context.Context) (*record, error) {
	stored, err := get[corev1.ConfigMap](ctx, g.recordRef())
	if stored == nil || err != nil {
		return nil, err
	}
	data := stored.Data
	if data["format"] != recordFormat {
		return nil, diag.Refuse("%s is stored in format %q, which this release does not know; use a later one",
			g.Name, data["format"])
	}
	return &record{
		data["name"], data["zone"], data["provider"], data["hostContext"], data["namespace"], commaList(data["servers"]),
	}, nil
}

func (a Access) openRegistry(ctx context.Context, context string) (registry, record, error) {
	connection, err := a.open(a.Kubeconfig, "--context", context)
	if err != nil {
		return registry{}, record{}, err
	}
	g := registry{connection}
	r, err := g.readRecord(ctx)
	if err != nil {
		return g, record{}, err
	} else if r == nil {
		return g, record{}, diag.Refuse("%s is not a federation; name one with --context, "+
			"or run `installer federation init` again if it has lost its data", g.Name)
	}
	return g, *r, nil
}

func (g registry) members(ctx context.Context) ([]profile, error) {
	members, err := list[profile](ctx, g.profileRef(""), nil)
	slices.SortFunc(members, byName)
	return members, err
}

// tokens returns the Secrets that hold a member's token.
func (g registry) tokens(ctx context.Context, o owner) ([]corev1.Secret, error) {
	return list[corev1.Secret](ctx, g.core("Secret", DefaultNamespace, ""), o.marks())
}

// profile is a ClusterProfile.
type profile struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		DisplayName    string `json:"displayName"`
		ClusterManager struct {
			Name string `json:"name"`
		} `json:"clusterManager"`
	} `json:"spec"`
	Status profileStatus `json:"status"`
}

type profileStatus struct {
	Version struct {
		Kubernetes string `json:"kubernetes"`
	} `json:"version"`
	AccessProviders []accessProvider `json:"accessProviders"`
}

type accessProvider struct {
	Name    string              `json:"name"`
	Cluster clientcmdv1.Cluster `json:"cluster"`
}

func byName(a, b profile) int { return cmp.Compare(a.Name, b.Name) }

// cluster is empty until a join has got far enough to record it.
func (p profile) cluster() clientcmdv1.Cluster {
	if len(p.Status.AccessProviders) == 0 {
		return clientcmdv1.Cluster{}
	}
	return p.Status.AccessProviders[0].Cluster
}

func (p profile) host() string { return serverHost(p.cluster().Server) }

// serverHost returns the address or name in a server's URL, or "" if it is neither.
func serverHost(server string) string {
	parsed, err := url.Parse(server)
	if err != nil {
		return ""
	}
	host := strings.ToLower(strings.TrimSuffix(parsed.Hostname(), "."))
	if !isDomain(host) && net.ParseIP(host) == nil {
		return ""
	}
	return host
}
