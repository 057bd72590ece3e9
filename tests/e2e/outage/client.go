// Package outage finds out whether a cluster's API had an outage, as a program built on client-go would see it.
package outage

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptrace"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
)

const (
	// Interval is the time between calls. Reads and writes take turns.
	Interval = 100 * time.Millisecond

	callTimeout = 30 * time.Second
	// auditTimeout outlasts a reflector's longest back-off, which is a minute.
	auditTimeout = 90 * time.Second
)

// Config says what a client talks to.
type Config struct {
	Kubeconfig string
	// Namespace must exist, and be the client's alone. Each write leaves a ConfigMap in it.
	Namespace string
	Etcd      Etcd
}

type client struct {
	api       *kubernetes.Clientset
	namespace string
	emit      func(Event)

	mu           sync.Mutex
	acknowledged []string
}

// Run reads, writes and watches until stop is closed, and then audits the writes. It calls emit once at a time.
// A slow call does not hold up the next, and only client-go repeats a request.
func Run(config Config, stop <-chan struct{}, emit func(Event)) error {
	return run(config, Interval, auditTimeout, stop, emit)
}

func run(config Config, interval, auditLimit time.Duration, stop <-chan struct{}, emit func(Event)) error {
	api, err := connect(config.Kubeconfig)
	if err != nil {
		return err
	}
	var emitting sync.Mutex
	c := &client{api: api, namespace: config.Namespace, emit: func(event Event) {
		emitting.Lock()
		defer emitting.Unlock()
		emit(event)
	}}

	var background sync.WaitGroup
	defer background.Wait()
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	if err := followLeader(ctx, &background, config.Etcd, c.emit); err != nil {
		return err
	}
	delivered, err := c.watch(ctx, &background)
	if err != nil {
		return err
	}
	c.callUntil(stop, interval)
	audit, err := c.audit(ctx, delivered, auditLimit)
	if err == nil {
		c.emit(Event{Audit: audit})
	}
	return err
}

// connect changes one default: client-go would hold itself to five requests a second.
func connect(kubeconfig string) (*kubernetes.Clientset, error) {
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		return nil, err
	}
	config.QPS = -1
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return requestCounter{next} })
	return kubernetes.NewForConfig(config)
}

func (c *client) callUntil(stop <-chan struct{}, interval time.Duration) {
	var calls sync.WaitGroup
	defer calls.Wait()
	ticks := time.Tick(interval)
	for turn := 0; ; turn++ {
		select {
		case <-stop:
			return
		case <-ticks:
		}
		if turn%2 == 0 {
			calls.Go(c.read)
		} else {
			calls.Go(func() { c.write(fmt.Sprint("write-", turn/2+1)) })
		}
	}
}

// read names no resource version, so the API server has to ask etcd.
func (c *client) read() {
	c.call("read", func(ctx context.Context) error {
		_, err := c.api.CoreV1().Namespaces().Get(ctx, c.namespace, metav1.GetOptions{})
		return err
	})
}

func (c *client) write(name string) {
	c.call(name, func(ctx context.Context) error {
		object := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}}
		if _, err := c.api.CoreV1().ConfigMaps(c.namespace).Create(ctx, object, metav1.CreateOptions{}); err != nil {
			return err
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		c.acknowledged = append(c.acknowledged, name)
		return nil
	})
}

func (c *client) call(name string, do func(context.Context) error) {
	var requests atomic.Int64
	ctx, cancel := context.WithTimeout(context.WithValue(context.Background(), requestsKey{}, &requests), callTimeout)
	defer cancel()
	call := Call{Name: name, Start: time.Now()}
	if err := do(ctx); err != nil {
		call.Error = err.Error()
	}
	call.End, call.Repeats = time.Now(), max(0, int(requests.Load())-1)
	c.emit(Event{Call: &call})
}

// requestsKey finds a call's count of requests in its context.
type requestsKey struct{}

// requestCounter sits below client-go's retries, and counts their round trips. HTTP/2 repeats a request within
// one round trip if it crossed a GOAWAY, which shows as its headers being written again.
type requestCounter struct{ next http.RoundTripper }

func (r requestCounter) RoundTrip(request *http.Request) (*http.Response, error) {
	requests, counted := request.Context().Value(requestsKey{}).(*atomic.Int64)
	if !counted {
		return r.next.RoundTrip(request)
	}
	var sent atomic.Int64
	ctx := httptrace.WithClientTrace(request.Context(), &httptrace.ClientTrace{WroteHeaders: func() { sent.Add(1) }})
	response, err := r.next.RoundTrip(request.WithContext(ctx))
	requests.Add(max(1, sent.Load()))
	return response, err
}
