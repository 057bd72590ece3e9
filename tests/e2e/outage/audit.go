package outage

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/cache"
)

// deliveries is a reflector's store that only remembers the names that it was given.
type deliveries struct {
	mu    sync.Mutex
	names sets.Set[string]
	lists int
}

func (d *deliveries) Add(object any) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.names.Insert(object.(*corev1.ConfigMap).Name)
	return nil
}

func (d *deliveries) Replace(objects []any, _ string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, object := range objects {
		d.names.Insert(object.(*corev1.ConfigMap).Name)
	}
	d.lists++
	return nil
}

func (*deliveries) Update(any) error { return nil }
func (*deliveries) Delete(any) error { return nil }
func (*deliveries) Resync() error    { return nil }

// missing returns those of the names that have not been delivered, and how often the reflector has listed.
func (d *deliveries) missing(names []string) (missing []string, lists int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(names), d.names.Has), d.lists
}

// watch starts the reflector that an informer would use, and returns after its first list.
func (c *client) watch(ctx context.Context, background *sync.WaitGroup) (*deliveries, error) {
	delivered := &deliveries{names: sets.New[string]()}
	source := cache.NewListWatchFromClient(c.api.CoreV1().RESTClient(), "configmaps", c.namespace, fields.Everything())
	background.Go(func() { cache.NewReflector(source, &corev1.ConfigMap{}, delivered, 0).RunWithContext(ctx) })
	listed := poll(ctx, callTimeout, func() bool {
		_, lists := delivered.missing(nil)
		return lists > 0
	})
	if !listed {
		return nil, errors.New("the watch did not start")
	}
	return delivered, nil
}

// audit looks for each acknowledged write in the cluster, and in what the watch has delivered. No call may be running.
func (c *client) audit(ctx context.Context, delivered *deliveries, limit time.Duration) (*Audit, error) {
	var stored *corev1.ConfigMapList
	var err error
	poll(ctx, limit, func() bool {
		ctx, cancel := context.WithTimeout(ctx, callTimeout)
		defer cancel()
		stored, err = c.api.CoreV1().ConfigMaps(c.namespace).List(ctx, metav1.ListOptions{})
		return err == nil
	})
	if err != nil {
		return nil, fmt.Errorf("listing the writes: %w", err)
	}
	names := sets.New[string]()
	for _, object := range stored.Items {
		names.Insert(object.Name)
	}
	audit := &Audit{Acknowledged: len(c.acknowledged), Lost: slices.DeleteFunc(slices.Clone(c.acknowledged), names.Has)}
	poll(ctx, limit, func() bool {
		var lists int
		audit.Undelivered, lists = delivered.missing(c.acknowledged)
		audit.Relists = lists - 1
		return len(audit.Undelivered) == 0
	})
	return audit, nil
}

// poll reports whether done became true within the limit.
func poll(ctx context.Context, limit time.Duration, done func() bool) bool {
	condition := func(context.Context) (bool, error) { return done(), nil }
	return wait.PollUntilContextTimeout(ctx, Interval, limit, true, condition) == nil
}
