package sim

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes/scheme"
)

var resourcePath = regexp.MustCompile(`^/(?:api|apis/([^/]+))/(v1)(?:/namespaces/([^/]+))?/([^/]+)(?:/([^/]+))?(/eviction|/status)?$`)

// request is one call of the API, for any of Kubernetes' own resources.
type request struct {
	*http.Request
	planeConn
	version                   schema.GroupVersion
	namespace, resource, name string
	eviction                  bool
	body                      []byte
}

func serveAPI(w http.ResponseWriter, r *http.Request) {
	conn := r.Context().Value(planeKey{}).(planeConn)
	parts := resourcePath.FindStringSubmatch(r.URL.Path)
	switch {
	case r.URL.Path == "/metrics" || strings.HasSuffix(r.URL.Path, "/proxy/healthz"):
		return
	case strings.Contains(r.URL.Path, "/proxy/metrics"): // no simulated pod has a probe
		_, _ = io.WriteString(w, "kubelet_desired_pods{static=\"\"} 1\n")
		return
	case parts == nil:
		defer conn.plane.lock()()
		http.Error(w, conn.plane.fault("the simulator does not know the request %s %s", r.Method, r.URL.Path).Error(), http.StatusBadRequest)
		return
	}
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	req := request{r, conn, schema.GroupVersion{Group: parts[1], Version: parts[2]}, parts[3], parts[4], parts[5], parts[6] == "/eviction", body}
	if r.URL.Query().Has("watch") {
		req.watch(w)
		return
	}
	answer, failure := req.answer()
	mediaType, _, _ := strings.Cut(r.Header.Get("Accept"), ",")
	w.Header().Set("Content-Type", mediaType)
	if failure != nil {
		answer = &failure.ErrStatus
		w.WriteHeader(int(failure.ErrStatus.Code))
	}
	_ = req.encode(answer, mediaType, w) // the client may be gone
}

// encode works on a copy, since the encoder notes the kind in what it is given.
func (r request) encode(o runtime.Object, mediaType string, w io.Writer) error {
	info, _ := runtime.SerializerInfoForMediaType(scheme.Codecs.SupportedMediaTypes(), mediaType)
	return scheme.Codecs.WithoutConversion().EncoderForVersion(info.Serializer, r.version).Encode(o.DeepCopyObject(), w)
}

func (r request) answer() (runtime.Object, *apierrors.StatusError) {
	defer r.plane.lock()()
	label := r.Method + " " + r.resource
	if r.resource != "secrets" { // a token's name is random
		label = strings.TrimSpace(label + " " + r.name)
	}
	reach := func(moment Moment) {
		if r.Method != http.MethodGet {
			if r.plane.reach(moment, label); r.session.Err() != nil {
				panic(http.ErrAbortHandler)
			}
		}
	}
	if r.plane.stale() {
		_ = r.plane.fault("the API server of %s was asked while it had the data from before the recovery", r.plane.name)
	}
	if reach(Before); !r.plane.apiReady() {
		return nil, apierrors.NewServiceUnavailable("etcd does not answer")
	}
	if len(r.plane.etcd.alarms) > 0 && r.Method != http.MethodGet && r.Method != http.MethodDelete {
		return nil, apierrors.NewInternalError(errors.New("etcdserver: mvcc: database space exceeded"))
	}
	defer reach(After)
	if r.name == "" && r.Method == http.MethodGet {
		return r.list(), nil
	}
	if r.name == "" && r.Method == http.MethodDelete {
		for _, o := range r.plane.objects.list(r.resource, r.selector()) {
			r.plane.objects.delete(r.resource, keyOf(o))
		}
		return &metav1.Status{Status: metav1.StatusSuccess}, nil
	}
	return r.single(&r.plane.objects)
}

func (r request) single(store *objects) (runtime.Object, *apierrors.StatusError) {
	resource, key := r.version.WithResource(r.resource).GroupResource(), path.Join(r.namespace, r.name)
	var sent object
	if r.Method == http.MethodPut || r.Method == http.MethodPost && !r.eviction {
		sent = must(runtime.Decode(scheme.Codecs.UniversalDeserializer(), r.body)).(object)
		sent.SetNamespace(r.namespace)
		key = keyOf(sent)
	}
	stored, found := store.get(r.resource, key)
	switch {
	case r.resource == "leases":
		return r.plane.lease(r.namespace, r.name), nil
	case r.Method == http.MethodPost && !r.eviction:
		if found {
			return nil, apierrors.NewAlreadyExists(resource, key)
		} else if pod, ok := sent.(*corev1.Pod); ok {
			if refusal := r.plane.runPod(pod); refusal != nil {
				return nil, apierrors.NewForbidden(resource, pod.Name, refusal)
			}
		}
	case !found:
		return nil, apierrors.NewNotFound(resource, r.name)
	case r.Method == http.MethodGet:
		return stored, nil
	case r.eviction:
		r.plane.evict(stored.(*corev1.Pod))
		return &metav1.Status{Status: metav1.StatusSuccess}, nil
	case r.Method == http.MethodDelete:
		store.delete(r.resource, key)
		return stored, nil
	case r.Method == http.MethodPatch:
		sent = r.empty("").(object)
		_ = json.Unmarshal(must(strategicpatch.StrategicMergePatch(must(json.Marshal(stored)), r.body, stored)), sent)
	}
	if found && sent.GetResourceVersion() != stored.GetResourceVersion() {
		return nil, apierrors.NewConflict(resource, r.name, nil)
	}
	store.put(r.resource, sent)
	if r.resource == "secrets" && !isJoinToken(sent) {
		r.plane.seal(key)
	}
	r.plane.runControllers()
	return sent, nil
}

// empty returns a new object of the resource's kind, with a suffix.
func (r request) empty(suffix string) runtime.Object {
	for kind := range scheme.Scheme.KnownTypes(r.version) {
		if plural, _ := meta.UnsafeGuessKindToResource(r.version.WithKind(kind)); plural.Resource == r.resource {
			return must(scheme.Scheme.New(r.version.WithKind(kind + suffix)))
		}
	}
	panic(r.plane.fault("the simulator does not know the resource %s", r.resource))
}

func (r request) selector() func(object) bool {
	byLabel, byField := must(labels.Parse(r.URL.Query().Get("labelSelector"))), must(fields.ParseSelector(r.URL.Query().Get("fieldSelector")))
	return func(o object) bool {
		set := fields.Set{"metadata.name": o.GetName()}
		switch o := o.(type) {
		case *corev1.Pod:
			set["spec.nodeName"] = o.Spec.NodeName
		case *corev1.Namespace:
			set["status.phase"] = string(corev1.NamespaceActive)
		case *corev1.Secret:
			set["type"] = string(o.Type)
		}
		return (r.namespace == "" || o.GetNamespace() == r.namespace) && byField.Matches(set) && byLabel.Matches(labels.Set(o.GetLabels()))
	}
}

func (r request) list() runtime.Object {
	var items []runtime.Object
	for _, o := range r.plane.objects.list(r.resource, r.selector()) {
		items = append(items, o)
	}
	list := r.empty("List")
	_ = meta.SetList(list, items) // they are of its kind
	return list
}

// watch always begins with what exists, as it does for a client that names no resourceVersion.
func (r request) watch(w http.ResponseWriter) {
	store, queue := &r.plane.objects, &watcher{resource: r.resource, wants: r.selector(), wake: make(chan struct{}, 1)}
	defer r.plane.lock()()
	for _, o := range store.list(r.resource, queue.wants) {
		queue.add(watch.Added, o)
	}
	store.watchers = append(store.watchers, queue)
	defer func() {
		store.watchers = slices.DeleteFunc(store.watchers, func(other *watcher) bool { return other == queue })
	}()
	w.Header().Set("Content-Type", runtime.ContentTypeJSON)
	for ended := error(nil); ended == nil; ended = await(r.Context(), r.plane.World, queue.wake) {
		events := queue.queue
		queue.queue = nil
		r.plane.mutex.Unlock()
		for _, event := range events {
			var text strings.Builder
			_ = r.encode(event.Object, runtime.ContentTypeJSON, &text)
			_, _ = io.WriteString(w, `{"type":"`+string(event.Type)+`","object":`+text.String()+"}\n")
		}
		w.(http.Flusher).Flush()
		r.plane.mutex.Lock()
	}
}
