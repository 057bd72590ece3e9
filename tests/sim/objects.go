package sim

import (
	"maps"
	"path"
	"slices"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
)

type object interface {
	runtime.Object
	metav1.Object
}

// objects is what the cluster stores, by resource and then by namespace/name. A stored object is never changed in place.
type objects struct {
	stored   map[string]map[string]object
	revision int
	watchers []*watcher
}

// watcher queues the changes to one resource that pass a test.
type watcher struct {
	resource string
	wants    func(object) bool
	queue    []watch.Event
	wake     chan struct{}
}

func named(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name}
}

func keyOf(o object) string { return path.Join(o.GetNamespace(), o.GetName()) }

func (s *objects) get(resource, key string) (object, bool) {
	o, found := s.stored[resource][key]
	return o, found
}

func (s *objects) list(resource string, wants func(object) bool) (found []object) {
	for _, key := range slices.Sorted(maps.Keys(s.stored[resource])) {
		if o := s.stored[resource][key]; wants(o) {
			found = append(found, o)
		}
	}
	return found
}

func (s *objects) put(resource string, o object) {
	s.revision++
	o.SetResourceVersion(strconv.Itoa(s.revision))
	o.SetUID(types.UID(o.GetResourceVersion()))
	kind := watch.Added
	if old, found := s.get(resource, keyOf(o)); found {
		kind = watch.Modified
		o.SetUID(old.GetUID())
	} else if s.stored[resource] == nil {
		s.stored[resource] = map[string]object{}
	}
	s.stored[resource][keyOf(o)] = o
	s.announce(resource, kind, o)
}

func (s *objects) delete(resource, key string) {
	if o, found := s.get(resource, key); found {
		delete(s.stored[resource], key)
		s.announce(resource, watch.Deleted, o)
	}
}

func (s *objects) announce(resource string, kind watch.EventType, o object) {
	for _, w := range s.watchers {
		if w.resource == resource && w.wants(o) {
			w.add(kind, o)
		}
	}
}

func (w *watcher) add(kind watch.EventType, o object) {
	w.queue = append(w.queue, watch.Event{Type: kind, Object: o})
	select {
	case w.wake <- struct{}{}:
	default:
	}
}
