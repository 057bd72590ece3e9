package federation

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"
	fakediscovery "k8s.io/client-go/discovery/fake"
	fakedynamic "k8s.io/client-go/dynamic/fake"
	fakekube "k8s.io/client-go/kubernetes/fake"
	"k8s.io/client-go/rest"
	clienttesting "k8s.io/client-go/testing"
	"sigs.k8s.io/yaml"

	"installer/internal/diag"
	"installer/internal/engine"
	"installer/internal/kube"
	"installer/internal/kube/object"
)

const stockCorefile = ".:53 {\n    kubernetes cluster.local in-addr.arpa {\n       pods insecure\n    }\n    reload\n}\n"

const stockObjects = `
- {apiVersion: v1, kind: Namespace, metadata: {name: kube-system, uid: CLUSTER}}
- {apiVersion: v1, kind: Node, metadata: {name: a}, status: {addresses: [{type: InternalIP, address: 192.0.2.11}]}}
- {apiVersion: v1, kind: Pod, metadata: {namespace: kube-system, name: api, labels: {component: kube-apiserver}},
  spec: {containers: [{name: kube-apiserver, image: "api:1"}]}}
- {apiVersion: v1, kind: Pod, metadata: {namespace: kube-system, name: etcd, labels: {component: etcd}}, spec: {containers: [{name: etcd, image: "etcd:1"}]}}
- {apiVersion: v1, kind: Pod, metadata: {namespace: kube-system, name: dns, labels: {k8s-app: kube-dns}},
  spec: {containers: [{name: coredns, image: "dns:1"}]}}
- {apiVersion: v1, kind: ConfigMap, metadata: {namespace: kube-system, name: coredns}, data: {Corefile: COREFILE}}
- {apiVersion: apps/v1, kind: Deployment, metadata: {namespace: kube-system, name: coredns},
  spec: {replicas: 2, strategy: {rollingUpdate: {maxUnavailable: 1}}}}
- {apiVersion: storage.k8s.io/v1, kind: StorageClass, provisioner: disks,
  metadata: {name: fast, annotations: {storageclass.kubernetes.io/is-default-class: "true"}}}`

// server is a fake API with the controllers that we wait for.
type server struct {
	*api
	t      *testing.T
	fake   *fakedynamic.FakeDynamicClient
	groups *fakediscovery.FakeDiscovery
	ports  int64
}

// world is a kubeconfig with the clusters east and west, and whatever federations are started in them.
type world struct {
	*testing.T
	access     Access
	east, west *server

	mu      sync.Mutex
	servers map[string]*server
}

func newWorld(t *testing.T) *world {
	w := &world{T: t, servers: map[string]*server{}}
	w.access = Access{Kubeconfig: w.file(`
clusters: [{name: east, cluster: {server: "https://192.0.2.11:6443"}}, {name: west, cluster: {server: "https://192.0.2.12:6443"}}]
users: [{name: admin, user: {token: x}}]
contexts: [{name: east, context: {cluster: east, user: admin}}, {name: west, context: {cluster: west, user: admin}}]
current-context: east`), dial: func(config *rest.Config) (*object.Client, error) {
		return new(*w.server(config.Host).Client), nil
	}}
	w.east, w.west = w.server("https://192.0.2.11:6443"), w.server("https://192.0.2.12:6443")
	for _, s := range []*server{w.east, w.west} {
		s.put(strings.NewReplacer("CLUSTER", fmt.Sprintf("%q", s.Name), "COREFILE", fmt.Sprintf("%q", stockCorefile)).Replace(stockObjects))
	}
	return w
}

func (w *world) file(text string) string {
	path := filepath.Join(w.TempDir(), "file")
	must(w.T, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func (w *world) server(host string) *server {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.servers[host] != nil {
		return w.servers[host]
	}
	typed := fakekube.NewSimpleClientset()
	s := &server{t: w.T, groups: typed.Discovery().(*fakediscovery.FakeDiscovery)}
	s.groups.FakedServerVersion = &version.Info{GitVersion: "v1.31.4"}
	lists := map[schema.GroupVersionResource]string{}
	for _, group := range []string{
		"v1 Pod Secret ConfigMap Service ServiceAccount PersistentVolumeClaim -Namespace -Node -PersistentVolume", "apps/v1 Deployment",
		"storage.k8s.io/v1 -StorageClass", "multicluster.x-k8s.io/v1alpha1 ClusterProfile", "apiextensions.k8s.io/v1 -CustomResourceDefinition",
		"rbac.authorization.k8s.io/v1 Role RoleBinding -ClusterRole -ClusterRoleBinding",
	} {
		words := strings.Fields(group)
		served := &metav1.APIResourceList{GroupVersion: words[0]}
		for _, kind := range words[1:] {
			kind, global := strings.CutPrefix(kind, "-")
			resource, _ := meta.UnsafeGuessKindToResource(schema.FromAPIVersionAndKind(words[0], kind))
			lists[resource] = kind + "List"
			served.APIResources = append(served.APIResources, metav1.APIResource{
				Name: resource.Resource, Kind: kind, Namespaced: !global, Verbs: []string{"list", "delete"},
			})
		}
		s.groups.Resources = append(s.groups.Resources, served)
	}
	s.fake = fakedynamic.NewSimpleDynamicClientWithCustomListKinds(runtime.NewScheme(), lists)
	s.fake.PrependReactor("create", "*", s.control)
	s.fake.PrependReactor("update", "*", s.control)
	s.api = &api{Client: &object.Client{Client: &kube.Client{Interface: typed}, Dynamic: s.fake, Name: host}}
	typed.PrependReactor("get", "deployments", func(action clienttesting.Action) (bool, runtime.Object, error) {
		deployment, err := need[appsv1.Deployment](w.Context(), s.deployment(action.GetNamespace(), action.(clienttesting.GetAction).GetName()))
		return true, deployment, err
	})
	w.servers[host] = s
	return s
}

func (s *server) control(action clienttesting.Action) (bool, runtime.Object, error) {
	object := action.(clienttesting.CreateAction).GetObject().(*unstructured.Unstructured)
	spec, _ := object.Object["spec"].(map[string]any)
	switch {
	case object.GetLabels()["stuck"] != "": // it keeps the status that it was given
	case object.GetKind() == "Deployment":
		object.Object["status"] = map[string]any{"replicas": spec["replicas"], "updatedReplicas": spec["replicas"], "availableReplicas": spec["replicas"]}
	case object.GetKind() == "Service":
		s.ports++
		if port := spec["ports"].([]any)[0].(map[string]any); port["nodePort"] == nil {
			port["nodePort"] = 30000 + s.ports
		}
		object.Object["status"] = map[string]any{"loadBalancer": map[string]any{"ingress": []any{map[string]any{"ip": fmt.Sprintf("198.51.100.%d", s.ports)}}}}
	case object.Object["type"] == string(corev1.SecretTypeServiceAccountToken):
		object.Object["data"] = map[string]any{"token": "dG9rZW4="}
	}
	return false, nil, nil
}

// put creates or replaces the objects of a YAML list.
func (s *server) put(text string) {
	s.t.Helper()
	var objects []*unstructured.Unstructured
	must(s.t, yaml.Unmarshal([]byte(text), &objects))
	for _, o := range objects {
		r := s.Named(o.GetAPIVersion(), o.GetKind(), o.GetNamespace(), o.GetName())
		s.drop(r)
		must(s.t, r.Write(s.t.Context(), engine.Add, o.Object))
	}
}

func (s *server) drop(r ref) { must(s.t, r.Write(s.t.Context(), engine.Delete, blank(r))) }

// written returns the objects that were given to a verb since the last call of forget.
func (s *server) written(verb string) (objects []*unstructured.Unstructured) {
	for _, action := range s.fake.Actions() {
		if action.GetVerb() == verb {
			objects = append(objects, action.(clienttesting.CreateAction).GetObject().(*unstructured.Unstructured))
		}
	}
	return objects
}

// inventory lists every object, with its owner.
func (s *server) inventory() string {
	var lines []string
	for _, group := range s.groups.Resources {
		for _, kind := range group.APIResources {
			objects, err := list[metav1.PartialObjectMetadata](s.t.Context(), s.Named(group.GroupVersion, kind.Kind, "", ""), nil)
			must(s.t, err)
			for _, object := range objects {
				lines = append(lines, fmt.Sprintln(kind.Kind, object.Name, object.Annotations, object.Labels))
			}
		}
	}
	slices.Sort(lines)
	return strings.Join(lines, "")
}

func (s *server) data(namespace, name, key string) string {
	s.t.Helper()
	return fetch[corev1.ConfigMap](s.t, s.core("ConfigMap", namespace, name)).Data[key]
}

func (w *world) forget() {
	for _, s := range w.servers {
		s.fake.ClearActions()
	}
}

// wantUntouched requires that body writes to no API.
func (w *world) wantUntouched(body func()) {
	w.Helper()
	w.forget()
	body()
	for _, s := range w.servers {
		for _, action := range s.fake.Actions() {
			if verb := action.GetVerb(); verb != "get" && verb != "list" {
				w.Errorf("%s: %s %s", s.Name, verb, action.GetResource().Resource)
			}
		}
	}
}

func (w *world) initOptions(name string) InitOptions {
	return InitOptions{
		Access: w.access, Name: name, Namespace: DefaultNamespace, Timeout: time.Minute, Provider: "coredns", Zone: name + ".example.",
		ServiceType: "NodePort", Persistent: true, Capacity: "10Gi", PullPolicy: "IfNotPresent",
	}
}

func (w *world) memberOptions(federation, member string) MemberOptions {
	return MemberOptions{Access: w.access, Name: member, Context: federation, Timeout: time.Minute}
}

func (w *world) run(graph *engine.Graph, err error) {
	w.Helper()
	must(w.T, err)
	_, err = engine.Run(w.Context(), graph, engine.Options{})
	must(w.T, err)
}

func (w *world) start(name string) { w.run(Init(w.Context(), w.initOptions(name))) }

func (w *world) join(federation, member string) {
	w.run(Join(w.Context(), w.memberOptions(federation, member)))
}

func (w *world) unjoin(federation, member string) {
	w.run(Unjoin(w.Context(), w.memberOptions(federation, member)))
}

func wantRefusal[O any](w *world, build func(context.Context, O) (*engine.Graph, error), options O, text string) {
	w.Helper()
	w.wantUntouched(func() {
		if _, err := build(w.Context(), options); !diag.IsRefusal(err) || !strings.Contains(err.Error(), text) {
			w.Errorf("got %v, want a refusal with %q", err, text)
		}
	})
}

func fetch[T any](t *testing.T, r ref) *T {
	t.Helper()
	object, err := need[T](t.Context(), r)
	must(t, err)
	return object
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantSame[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got\n%v\nwant\n%v", got, want)
	}
}

func wantText(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in:\n%s", want, text)
		}
	}
}
