package sim

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"strconv"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"installer/internal/overlay"
)

// node returns the host's Node, or nil.
func (h *host) node() *corev1.Node {
	node, _ := h.objects.stored["nodes"][h.name].(*corev1.Node)
	return node
}

func (h *host) drained() bool {
	_, busy := h.objects.get("pods", "default/web-"+h.name)
	return !busy && h.node().Spec.Unschedulable
}

// reportNode registers the host's Node, or brings its status up to date.
func (h *host) reportNode() {
	version, ready := h.units["kubelet"].version, corev1.ConditionFalse
	if h.networkReady() {
		ready = corev1.ConditionTrue
	}
	boot := strconv.Itoa(h.bootID)
	stored, registered := h.objects.get("nodes", h.name)
	if !registered {
		stored = h.register()
	}
	node := stored.(*corev1.Node)
	if registered && node.Status.NodeInfo.KubeletVersion != version {
		h.checkNewKubelet(version)
	} else if registered && node.Status.Conditions[0].Status == ready && node.Status.NodeInfo.BootID == boot {
		return
	}
	node = node.DeepCopy()
	node.Status.NodeInfo.BootID = boot
	node.Status.NodeInfo.KubeletVersion, node.Status.Conditions = version, []corev1.NodeCondition{{Type: corev1.NodeReady, Status: ready}}
	h.objects.put("nodes", node)
}

// register also gives the node one pod, which nothing replaces once it is evicted.
func (h *host) register() *corev1.Node {
	h.objects.put("pods", &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: "default", Name: "web-" + h.name,
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: "web", Controller: new(true)}},
		},
		Spec: corev1.PodSpec{NodeName: h.name},
	})
	address := h.address.As4()
	node := &corev1.Node{
		ObjectMeta: named("", h.name),
		Spec:       corev1.NodeSpec{PodCIDR: netip.PrefixFrom(netip.AddrFrom4([4]byte{10, 128 + address[2], address[3]}), 24).String()},
		Status:     corev1.NodeStatus{Addresses: []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: h.address.String()}}},
	}
	for i := range 30 { // for the weight of a real Node
		node.Status.Images = append(node.Status.Images, corev1.ContainerImage{Names: []string{"example.com/app@sha256:" + digest(fmt.Sprint(i))}})
	}
	return node
}

func (h *host) markPlane(config config) {
	h.reportNode()
	stored, _ := h.objects.get("nodes", h.name)
	node := stored.(*corev1.Node).DeepCopy()
	metav1.SetMetaDataLabel(&node.ObjectMeta, "node-role.kubernetes.io/control-plane", "")
	_ = json.Unmarshal(must(json.Marshal(overlay.Get[any](config.node, "nodeRegistration", "taints"))), &node.Spec.Taints)
	h.objects.put("nodes", node)
}

// lease is renewed at every moment by what runs.
func (w *World) lease(namespace, name string) object {
	lease := &coordinationv1.Lease{ObjectMeta: named(namespace, name), Spec: coordinationv1.LeaseSpec{HolderIdentity: &name}}
	for _, h := range w.hosts {
		if h.serves(name) || h.name == name && h.kubeletServes() {
			lease.Spec.RenewTime = &metav1.MicroTime{Time: time.Now()}
		}
	}
	return lease
}

// checkWindow is called as a node is drained. One control plane may be, and beside it a tenth of the workers.
func (w *World) checkWindow() {
	planes, workers := 0, 0
	for name, node := range w.objects.stored["nodes"] {
		if cordoned := node.(*corev1.Node).Spec.Unschedulable; cordoned && w.named[name].has(adminConf) {
			planes++
		} else if cordoned {
			workers++
		}
	}
	if !w.outage && (planes > 1 || workers > max(1, len(w.hosts)/10)) {
		_ = w.fault("%d control planes and %d workers were cordoned at once", planes, workers)
	}
}

func (w *World) evict(pod *corev1.Pod) {
	w.checkWindow()
	if pod.DeletionTimestamp == nil {
		w.noteEviction(pod.Spec.NodeName)
		pod = pod.DeepCopy()
		pod.DeletionTimestamp = new(metav1.Now())
		w.objects.put("pods", pod)
		w.checkCallers()
		w.after(w.times.Eviction, func() {
			w.objects.delete("pods", keyOf(pod))
			w.replace(pod)
		})
	}
}

func (w *World) configMap(name, key string) string {
	if stored, found := w.objects.get("configmaps", "kube-system/"+name); found {
		return stored.(*corev1.ConfigMap).Data[key]
	}
	return ""
}

func (w *World) setConfigMap(name, key, value string) {
	w.objects.put("configmaps", &corev1.ConfigMap{ObjectMeta: named("kube-system", name), Data: map[string]string{key: value}})
}

func (w *World) addToken(description string) {
	w.objects.put("secrets", &corev1.Secret{
		ObjectMeta: named("kube-system", fmt.Sprintf("bootstrap-token-%06d", w.next())),
		Type:       corev1.SecretTypeBootstrapToken, Data: map[string][]byte{"description": []byte(description)},
	})
}

// installAddons stores workloads that have no pods, and are rolled out as soon as they change.
func (w *World) installAddons(config config) {
	template := func(name string) corev1.PodTemplateSpec {
		return corev1.PodTemplateSpec{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: name, Image: images(config.cluster)[name]}}}}
	}
	w.setConfigMap("kube-proxy", "config.conf", overlay.Text(overlay.Merge(config.cluster.KubeProxyDefaults(), nil, must(overlay.Parse(config.proxy)))))
	w.objects.put("daemonsets", &appsv1.DaemonSet{ObjectMeta: named("kube-system", "kube-proxy"), Spec: appsv1.DaemonSetSpec{Template: template("kube-proxy")}})
	w.objects.put("deployments", &appsv1.Deployment{
		ObjectMeta: named("kube-system", "coredns"), Spec: appsv1.DeploymentSpec{Template: template("coredns")},
		Status: appsv1.DeploymentStatus{Replicas: 1, UpdatedReplicas: 1, ReadyReplicas: 1, AvailableReplicas: 1},
	})
	address := overlay.Get[[]any](config.cluster.KubeletDefaults(), "clusterDNS")[0].(string)
	w.objects.put("services", &corev1.Service{ObjectMeta: named("kube-system", "kube-dns"), Spec: corev1.ServiceSpec{ClusterIP: address}})
}
