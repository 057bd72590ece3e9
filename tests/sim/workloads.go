package sim

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"installer/internal/policy"
)

const (
	rootCA         = "default/kube-root-ca.crt"
	tokenSecret    = "default/robot"
	authentication = "kube-system/extension-apiserver-authentication"
	// A pod's annotations stand for what it has read.
	heldCA, heldToken = "sim/ca", "sim/token"
)

// workloads is what depends on the cluster's keys.
type workloads struct {
	run bool
	// sealed has the writingKey that each Secret is stored with.
	sealed map[string]string
}

// RunWorkloads adds two pods of a StatefulSet that read the CA and their token only once, a token Secret, another Secret,
// and the ConfigMaps that publish the CAs. From then on it is a fault when any program or pod would be turned away.
func (w *World) RunWorkloads(node string) {
	defer w.lock()()
	w.workloads = workloads{run: true, sealed: map[string]string{}}
	plane := w.anyPlane()
	for _, configMap := range []*corev1.ConfigMap{
		{ObjectMeta: named("default", "kube-root-ca.crt")},
		{ObjectMeta: named("kube-system", "extension-apiserver-authentication")},
		{ObjectMeta: named("kube-public", "cluster-info"), Data: map[string]string{"kubeconfig": plane.read(kubeletConf)}},
	} {
		w.objects.put("configmaps", configMap)
	}
	for _, secret := range []*corev1.Secret{
		{ObjectMeta: named("default", "robot"), Type: corev1.SecretTypeServiceAccountToken}, {ObjectMeta: named("default", "password")},
	} {
		w.objects.put("secrets", secret)
		plane.seal(keyOf(secret))
	}
	w.runControllers()
	for _, name := range []string{"caller-0", "caller-1"} {
		w.startCaller(name, node, metav1.OwnerReference{APIVersion: "apps/v1", Kind: "StatefulSet", Name: "caller", UID: "caller", Controller: new(true)})
	}
}

// RunBarePod adds, after RunWorkloads, a pod that nothing brings back. It reads its token anew when the kubelet renews that.
func (w *World) RunBarePod(name, node string) {
	defer w.lock()()
	w.startCaller(name, node)
}

func (w *World) startCaller(name, node string, owners ...metav1.OwnerReference) {
	pod := &corev1.Pod{ObjectMeta: named("default", name), Spec: corev1.PodSpec{NodeName: node}}
	pod.CreationTimestamp, pod.OwnerReferences = metav1.Now(), owners
	pod.Annotations = map[string]string{heldCA: w.published(rootCA)["ca.crt"], heldToken: w.anyPlane().signToken(apiServerPod)}
	pod.Spec.Volumes = []corev1.Volume{{VolumeSource: corev1.VolumeSource{Projected: &corev1.ProjectedVolumeSource{
		Sources: []corev1.VolumeProjection{{ServiceAccountToken: &corev1.ServiceAccountTokenProjection{}}},
	}}}}
	w.objects.put("pods", pod)
	w.after(w.times.StaticPod, func() {
		if stored, found := w.objects.get("pods", keyOf(pod)); found {
			ready := stored.(*corev1.Pod).DeepCopy()
			ready.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
			w.objects.put("pods", ready)
		}
	})
}

func (w *World) callers() (pods []*corev1.Pod) {
	for _, o := range w.objects.list("pods", func(o object) bool { return o.GetAnnotations()[heldToken] != "" }) {
		pods = append(pods, o.(*corev1.Pod))
	}
	return pods
}

// replace is the StatefulSet's controller.
func (w *World) replace(gone *corev1.Pod) {
	if gone.Annotations[heldToken] != "" && len(gone.OwnerReferences) > 0 {
		w.startCaller(gone.Name, gone.Spec.NodeName, gone.OwnerReferences...)
	}
}

func (w *World) checkCallers() {
	serves := func(pod *corev1.Pod) bool {
		return len(pod.OwnerReferences) > 0 && pod.DeletionTimestamp == nil && len(pod.Status.Conditions) > 0
	}
	if w.workloads.run && !slices.ContainsFunc(w.callers(), serves) {
		_ = w.fault("no pod of the StatefulSet was ready")
	}
}

// renewTokens is called as the host's kubelet starts.
func (h *host) renewTokens() {
	if !h.workloads.run || h.anyPlane() == nil {
		return
	}
	for _, pod := range h.callers() {
		if pod.Spec.NodeName == h.name && len(pod.OwnerReferences) == 0 {
			pod = pod.DeepCopy()
			pod.Annotations[heldToken] = h.anyPlane().signToken(apiServerPod)
			h.objects.put("pods", pod)
		}
	}
}

func tokenHeaders(c *call) error {
	for _, pod := range c.callers() {
		_ = c.printIf(pod.Spec.NodeName == c.name, c.args[0]+"/pods/"+pod.Name+"/token:"+pod.Annotations[heldToken])
	}
	return nil
}

func (w *World) published(key string) map[string]string {
	return w.objects.stored["configmaps"][key].(*corev1.ConfigMap).Data
}

func (w *World) publish(key, entry, value string) {
	if configMap := w.objects.stored["configmaps"][key].(*corev1.ConfigMap).DeepCopy(); configMap.Data[entry] != value {
		if configMap.Data == nil {
			configMap.Data = map[string]string{}
		}
		configMap.Data[entry] = value
		w.objects.put("configmaps", configMap)
	}
}

// runControllers publishes the CAs and fills the token Secret. The API servers only ever add to their ConfigMap.
func (w *World) runControllers() {
	if !w.workloads.run {
		return
	}
	var leader *host
	for _, h := range w.hosts {
		if !h.apiReady() {
			continue
		}
		for entry, file := range map[string]string{"client-ca-file": caCertificate, "requestheader-client-ca-file": proxyCA} {
			for ca := range strings.SplitAfterSeq(h.keysOf(apiServerPod)[file], "-----END CERTIFICATE-----\n") {
				if known := w.published(authentication)[entry]; !strings.Contains(known, ca) {
					w.publish(authentication, entry, known+ca)
				}
			}
		}
		if h.serves(managerPod) {
			leader = cmp.Or(leader, h)
		}
	}
	if leader == nil {
		return
	}
	ca := leader.keysOf(managerPod)[caCertificate]
	w.publish(rootCA, "ca.crt", ca)
	secret := w.objects.stored["secrets"][tokenSecret].(*corev1.Secret).DeepCopy()
	if token := string(secret.Data["token"]); token == "" || string(secret.Data["ca.crt"]) != ca {
		secret.Data = map[string][]byte{"ca.crt": []byte(ca), "token": []byte(cmp.Or(token, leader.signToken(managerPod)))}
		w.objects.put("secrets", secret)
		leader.seal(tokenSecret)
	}
}

// seal notes that the host's API server has stored a Secret. The version before it becomes history.
func (h *host) seal(key string) {
	if h.workloads.run {
		h.workloads.sealed[key] = h.writingKey()
		h.etcd.history += pageSize
	}
}

// storedSecrets answers a range request with how each Secret's value starts.
func storedSecrets(c *call) any {
	var kvs []any
	for key, sealed := range c.workloads.sealed {
		value := "k8s\x00"
		if found := encryptionKey.FindStringSubmatch(sealed); found != nil {
			value = "k8s:enc:secretbox:v1:" + found[1] + ":"
		}
		kvs = append(kvs, map[string][]byte{"key": []byte("/registry/secrets/" + key), "value": []byte(value)})
	}
	return map[string]any{"kvs": kvs}
}

// checkWorkloads holds the host's API server against the pods and the Secrets.
func (h *host) checkWorkloads(f *findings) {
	for _, pod := range h.callers() {
		f.unless(signedBy(h.read(pkiFolder+"/apiserver.crt"), pod.Annotations[heldCA]), "pod %s refused the API server of %s", pod.Name, h.name)
		f.unless(h.accepts(pod.Annotations[heldToken]), "the API server of %s refused pod %s", h.name, pod.Name)
	}
	token := h.objects.stored["secrets"][tokenSecret].(*corev1.Secret).Data["token"]
	f.unless(len(token) == 0 || h.accepts(string(token)), "the API server of %s refused the token Secret", h.name)
	for key, sealed := range h.workloads.sealed {
		f.unless(strings.Contains(h.keysOf(apiServerPod)[policy.EncryptionPath], sealed), "%s could not read the Secret %s", h.name, key)
	}
}

// Pods returns the UID of each pod, by namespace/name.
func (w *World) Pods() map[string]string {
	defer w.lock()()
	uids := map[string]string{}
	for key, pod := range w.objects.stored["pods"] {
		uids[key] = string(pod.GetUID())
	}
	return uids
}

// Contents returns every file of every host, as host:path, and each entry of every ConfigMap and Secret.
func (w *World) Contents() map[string]string {
	defer w.lock()()
	all := map[string]string{}
	for _, h := range w.hosts {
		for name, f := range h.files {
			all[h.name+":"+name] = f.content
		}
	}
	for key, o := range w.objects.stored["configmaps"] {
		for entry, value := range o.(*corev1.ConfigMap).Data {
			all["configmaps/"+key+":"+entry] = value
		}
	}
	for key, o := range w.objects.stored["secrets"] {
		for entry, value := range o.(*corev1.Secret).Data {
			all["secrets/"+key+":"+entry] = string(value)
		}
	}
	return all
}
