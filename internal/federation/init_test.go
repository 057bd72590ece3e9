package federation

import (
	"crypto/tls"
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clienttesting "k8s.io/client-go/testing"
	"k8s.io/client-go/tools/clientcmd"

	"installer/internal/engine"
)

// endpoint returns the server in the kubeconfig, having checked that the API server's certificate names it.
func (w *world) endpoint(name string) string {
	w.Helper()
	file, err := clientcmd.LoadFromFile(w.access.Kubeconfig)
	must(w.T, err)
	server, err := url.Parse(file.Clusters[name].Server)
	must(w.T, err)
	data := fetch[corev1.Secret](w.T, w.east.core("Secret", DefaultNamespace, name+credentialsSuffix)).Data
	pair, err := tls.X509KeyPair(data["server.crt"], data["server.key"])
	must(w.T, err)
	must(w.T, pair.Leaf.VerifyHostname(server.Hostname()))
	return server.String()
}

func (w *world) pod(name string) corev1.PodTemplateSpec {
	return fetch[appsv1.Deployment](w.T, w.east.deployment(DefaultNamespace, name)).Spec.Template
}

func nodeWith(name, status string) string {
	return fmt.Sprintf("- {apiVersion: v1, kind: Node, metadata: {name: %s}, status: {%s}}\n", name, status)
}

func TestAddressFallback(t *testing.T) {
	external := nodeWith("b", "addresses: [{type: InternalIP, address: 192.0.2.12}, {type: ExternalIP, address: 203.0.113.2}]")
	for name, c := range map[string]struct{ nodes, advertise, want string }{
		"advertised":          {external, "203.0.113.9", "https://203.0.113.9:30001"},
		"any node's external": {external, "", "https://203.0.113.2:30001"},
		"internal":            {"", "", "https://192.0.2.11:30001"},
		"a ready node's first": {nodeWith("b", `addresses: [{type: InternalIP, address: "2001:db8::2"}], conditions: [{type: Ready, status: "True"}]`),
			"", "https://[2001:db8::2]:30001"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.east.put(c.nodes)
			options := w.initOptions("fed")
			options.AdvertiseAddress = c.advertise
			w.run(Init(t.Context(), options))
			wantSame(t, w.endpoint("fed"), c.want)
		})
	}
	t.Run("none", func(t *testing.T) {
		w := newWorld(t)
		w.east.put(nodeWith("a", "addresses: [{type: Hostname, address: a}]"))
		wantRefusal(w, Init, w.initOptions("fed"), "--api-server-advertise-address")
	})
	t.Run("load balancer", func(t *testing.T) {
		w := newWorld(t)
		options := w.initOptions("fed")
		options.ServiceType = "LoadBalancer"
		w.run(Init(t.Context(), options))
		wantSame(t, w.endpoint("fed"), "https://198.51.100.1:443")
		w.join("fed", "west")
		wantText(t, w.west.data("kube-system", "coredns", "Corefile"), "forward . 198.51.100.2:53 ")
	})
}

func TestControlPlane(t *testing.T) {
	w := newWorld(t)
	w.start("fed")
	pod := w.pod("fed-apiserver").Spec
	wantSame(t, pod.Containers[0].Image+" "+pod.Containers[1].Image+" "+w.pod("fed-dns").Spec.Containers[0].Image, "api:1 etcd:1 dns:1")
	wantSame(t, *pod.SecurityContext.RunAsNonRoot, true)
	wantText(t, strings.Join(pod.Containers[0].Command, " "), " --secure-port=8443 ")
	wantSame(t, pod.Volumes[1].PersistentVolumeClaim.ClaimName, "fed-apiserver-etcd-claim")
	port := fetch[corev1.Service](t, w.east.core("Service", DefaultNamespace, "fed-apiserver")).Spec.Ports[0]
	wantSame(t, fmt.Sprint(port.Port, port.TargetPort.IntVal), "443 8443")
	file, err := clientcmd.LoadFromFile(w.access.Kubeconfig)
	must(t, err)
	wantSame(t, fmt.Sprintf("%s %d %s", file.CurrentContext, len(file.Contexts), file.Contexts["fed"].AuthInfo), "east 3 fed")
}

func TestInitAgainFollowsTheFlags(t *testing.T) {
	w := newWorld(t)
	options := w.initOptions("fed")
	options.NodeSelector, options.ArgOverrides = "disk=ssd", "--feature-gates=A=true,B=false,--v=2"
	w.run(Init(t.Context(), options))
	wantText(t, strings.Join(w.pod("fed-apiserver").Spec.Containers[0].Command, " "), " --feature-gates=A=true,B=false ", " --v=2")
	w.join("fed", "west")
	before := w.pod("fed-dns").Annotations

	options.NodeSelector, options.ProviderConfig = "", w.file("hosts {\n  192.0.2.99 west.fed.example\n  fallthrough\n}")
	w.run(Init(t.Context(), options))
	after := w.pod("fed-dns")
	wantSame(t, len(after.Spec.NodeSelector), 0)
	wantSame(t, after.Annotations[secretKey] == before[secretKey], false)
	wantSame(t, after.Annotations[zoneKey], before[zoneKey])
	wantText(t, string(fetch[corev1.Secret](t, w.east.core("Secret", DefaultNamespace, "fed-dns-provider")).Data[providerFile]), "192.0.2.99")

	options.AdvertiseAddress = "203.0.113.9"
	w.run(Init(t.Context(), options))
	wantSame(t, w.endpoint("fed"), "https://203.0.113.9:30001")
	options.Persistent = false
	wantRefusal(w, Init, options, "are kept in the claim")
}

func TestInitRefuses(t *testing.T) {
	config := func(provider, text string) func(*world, *InitOptions) {
		return func(w *world, o *InitOptions) { o.Provider, o.ProviderConfig = provider, w.file(text) }
	}
	for text, change := range map[string]func(*world, *InitOptions){
		"--dns-provider is mandatory":    func(_ *world, o *InitOptions) { o.Provider = "" },
		`not "bind"`:                     func(_ *world, o *InitOptions) { o.Provider = "bind" },
		"needs --dns-provider-config":    func(_ *world, o *InitOptions) { o.Provider = "azure-dns" },
		"no such file":                   func(w *world, o *InitOptions) { o.ProviderConfig = w.TempDir() + "/missing" },
		"does not set up the route53":    config("aws-route53", "log"),
		"line 2 does not start":          config("coredns", "# zone\nexample.org {\n log\n}"),
		"line 1 is never closed":         config("coredns", "hosts {\n"),
		"is not a DNS name":              func(_ *world, o *InitOptions) { o.Zone = "a { b" },
		`the name "Fed"`:                 func(_ *world, o *InitOptions) { o.Name = "Fed" },
		"called west exists":             func(_ *world, o *InitOptions) { o.Name = "west" },
		"called admin exists":            func(_ *world, o *InitOptions) { o.Name = "admin" },
		`no context "north"`:             func(_ *world, o *InitOptions) { o.HostContext = "north" },
		"LoadBalancer or NodePort":       func(_ *world, o *InitOptions) { o.ServiceType = "ClusterIP" },
		"--api-server-port needs":        func(_ *world, o *InitOptions) { o.ServiceType, o.NodePort = "LoadBalancer", 30443 },
		"neither an IP address":          func(_ *world, o *InitOptions) { o.AdvertiseAddress = "192.0.2.300" },
		"is not a size":                  func(_ *world, o *InitOptions) { o.Capacity = "10 GB" },
		`has no StorageClass "slow"`:     func(_ *world, o *InitOptions) { o.StorageClass = "slow" },
		"name one with --etcd-image":     func(w *world, _ *InitOptions) { w.east.drop(w.east.core("Pod", "kube-system", "etcd")) },
		"has no default StorageClass":    func(w *world, _ *InitOptions) { w.east.put(localClass("fast")) },
		"no free PersistentVolume of 10": func(w *world, o *InitOptions) { w.east.put(localClass("local")); o.StorageClass = "local" },
	} {
		t.Run(text, func(t *testing.T) {
			w := newWorld(t)
			options := w.initOptions("fed")
			change(w, &options)
			wantRefusal(w, Init, options, text)
		})
	}
}

func localClass(name string) string {
	return "- {apiVersion: storage.k8s.io/v1, kind: StorageClass, provisioner: kubernetes.io/no-provisioner, metadata: {name: " + name + "}}"
}

func TestNoPersistenceNeedsNoClass(t *testing.T) {
	w := newWorld(t)
	w.east.put(localClass("fast"))
	options := w.initOptions("fed")
	options.Persistent = false
	w.run(Init(t.Context(), options))
	wantSame(t, w.pod("fed-apiserver").Spec.Volumes[1].EmptyDir != nil, true)
	wantSame(t, strings.Contains(w.east.inventory(), "PersistentVolumeClaim"), false)
}

func TestRBACComesFromDiscovery(t *testing.T) {
	for version, count := range map[string]int{"v1": 4, "v1beta1": 4, "": 0} {
		w := newWorld(t)
		last := len(w.east.groups.Resources) - 1
		if w.east.groups.Resources[last].GroupVersion = "rbac.authorization.k8s.io/" + version; version == "" {
			w.east.groups.Resources = w.east.groups.Resources[:last]
		}
		w.start("fed")
		w.join("fed", "east")
		made := 0
		for _, object := range w.east.written("create") {
			if strings.Contains(object.GetKind(), "Role") {
				made++
				wantSame(t, object.GetAPIVersion(), "rbac.authorization.k8s.io/"+version)
			}
		}
		wantSame(t, made, count)
		w.unjoin("fed", "east")
	}
}

func TestDryRunsAndRepeatsWriteNothing(t *testing.T) {
	w := newWorld(t)
	for _, c := range []struct {
		build func() (*engine.Graph, error)
		plans string
	}{
		{func() (*engine.Graph, error) { return Init(t.Context(), w.initOptions("fed")) }, "Deployment federation-system/fed-apiserver create"},
		{func() (*engine.Graph, error) { return Join(t.Context(), w.memberOptions("fed", "west")) }, "ConfigMap federation-system/fed-dns update"},
		{func() (*engine.Graph, error) { return Unjoin(t.Context(), w.memberOptions("fed", "west")) }, "Namespace federation-system delete"},
	} {
		plan := func() *engine.Result {
			graph, err := c.build()
			must(t, err)
			result, err := engine.Plan(t.Context(), graph, engine.Options{})
			must(t, err)
			return result
		}
		w.wantUntouched(func() {
			var text string
			for _, step := range plan().Steps {
				text += fmt.Sprint(step.Changes)
			}
			wantText(t, text, c.plans)
		})
		w.run(c.build())
		w.wantUntouched(func() {
			wantSame(t, plan().Differs(), false)
			w.run(c.build())
		})
	}
}

func TestAForgottenFlagLosesNoMembers(t *testing.T) {
	for text, change := range map[string]func(*InitOptions){
		"members in its pod":                        func(o *InitOptions) { o.Persistent = false },
		"members in your etcd":                      func(o *InitOptions) { o.EtcdServers = "http://192.0.2.9:2379" },
		"which is not in federation-system of east": func(o *InitOptions) { o.HostContext = "west" },
	} {
		w := newWorld(t)
		options := w.initOptions("fed")
		change(&options)
		w.run(Init(t.Context(), options))
		w.wantUntouched(func() { w.run(Init(t.Context(), options)) })
		wantRefusal(w, Init, w.initOptions("fed"), text)
	}
}

func TestInitHidesNoContextOfALaterFile(t *testing.T) {
	w := newWorld(t)
	t.Setenv("KUBECONFIG", w.access.Kubeconfig+":"+w.file("contexts: [{name: north, context: {cluster: west, user: admin}}]"))
	options := w.initOptions("north")
	options.Kubeconfig = ""
	wantRefusal(w, Init, options, "called north exists")
}

func TestAContainerThatKeepsExitingEndsTheWait(t *testing.T) {
	w := newWorld(t)
	w.east.put(`- {apiVersion: apps/v1, kind: Deployment, metadata: {namespace: a, name: b, labels: {stuck: "yes"}}, spec: {selector: {}}}`)
	restarts := int32(5) // those from before the wait do not count
	w.east.groups.PrependReactor("list", "pods", func(clienttesting.Action) (bool, runtime.Object, error) {
		restarts++
		pod := corev1.Pod{Status: corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{Name: "etcd", RestartCount: restarts}}}}
		return true, &corev1.PodList{Items: []corev1.Pod{pod}}, nil
	})
	wantText(t, fmt.Sprint(engine.Converge(t.Context(), rolledOut(w.east.deployment("a", "b"), time.Minute))), "etcd keeps exiting")
	wantSame(t, restarts, 6+crashLimit)
}
