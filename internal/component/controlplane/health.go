package controlplane

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/layout"
	"installer/internal/remote"
	"installer/internal/resource"
)

// A component is given up on once this many of its containers have each died within shortLife.
const (
	crashesToGiveUp = 3
	shortLife       = 15 * time.Second
)

// The client certificate gets past an API server that allows no anonymous request. The liveness probes, which follow
// the first three URLs, would only take the processor from components that are still starting.
const lookScript = `
pair=` + layout.PKI + `/apiserver-kubelet-client
codes= asked=0
for url; do
	[ $((asked += 1)) != 4 ] || [ "$codes" = '200 200 200 ' ] || break
	set --
	case $url in '') codes="${codes}200 " && continue ;; esac
	case $url in */readyz) set -- --cert $pair.crt --key $pair.key ;; esac
	codes=$codes$(curl --silent --insecure --globoff --noproxy '*' --max-time 3 \
		--output /dev/null --write-out '%{http_code} ' "$@" "$url" || true)
done
echo "$codes"
` + listContainers

// watch follows one host's components over time, to tell a slow start from a crash loop.
type watch struct {
	host     *host.Host
	replaced map[string]container // containers that a change has outdated
	urls     []string             // of each component but etcd, which the API server's readiness covers
	probes   []string             // of each component, as the kubelet tries it; empty where it does not
	newest   map[string]container
	born     map[string]time.Time // when a container was first seen; zero once it is not to be counted again
	crashes  map[string]int
	faults   map[string]string // by component, from the last look

	externalEtcd bool
}

func newWatch(h *host.Host, replaced map[string]container) *watch {
	return &watch{host: h, replaced: replaced, born: map[string]time.Time{}, crashes: map[string]int{}}
}

// Healthy looks once at all the components, and returns what is wrong with them.
func Healthy(ctx context.Context, h *host.Host) error { return newWatch(h, nil).look(ctx) }

// AwaitHealthy waits for API server, controller-manager and scheduler together. A failure names
// every one that is unhealthy, with its last log lines.
func AwaitHealthy(ctx context.Context, h *host.Host, timeout time.Duration) error {
	return newWatch(h, nil).await(ctx, timeout)
}

// AwaitOutcome returns AwaitHealthy's error as soon as a component is beyond hope, and none when the context ends.
func AwaitOutcome(ctx context.Context, h *host.Host, timeout time.Duration) (healthy bool, crash error) {
	w := newWatch(h, nil)
	err := engine.Await(ctx, "the control plane", timeout, w.verdict)
	if err == nil || !w.hopeless() {
		return err == nil, nil
	}
	return false, w.explain(ctx)
}

func (w *watch) await(ctx context.Context, timeout time.Duration) error {
	return w.explained(ctx, engine.Await(ctx, "the control plane", timeout, w.verdict))
}

// explained replaces the error of a wait with what the components have logged.
func (w *watch) explained(ctx context.Context, err error) error {
	if err == nil || ctx.Err() != nil || len(w.faults) == 0 {
		return err
	}
	return w.explain(ctx)
}

func (w *watch) verdict(ctx context.Context) error {
	err := w.look(ctx)
	if err != nil && w.hopeless() {
		return engine.Final(err)
	}
	return err
}

func (w *watch) look(ctx context.Context) error {
	if err := w.findURLs(ctx); err != nil {
		return err
	}
	output, err := w.host.Query(ctx, remote.Script("health", lookScript, slices.Concat(w.urls, w.probes)...))
	if err != nil {
		return err
	}
	codes, listing, _ := strings.Cut(output, "\n")
	newest, err := newestContainers(listing)
	if err != nil {
		return err
	}
	w.judge(newest, strings.Fields(codes), time.Now())
	var faults []string
	for _, component := range Names() {
		if fault, found := w.faults[component]; found {
			faults = append(faults, component+" "+fault)
		}
	}
	if len(faults) > 0 {
		return errors.New(strings.Join(faults, "; "))
	}
	return nil
}

func (w *watch) findURLs(ctx context.Context) error {
	if w.urls != nil {
		return nil
	}
	manifests, err := Live(ctx, w.host)
	if err != nil {
		return err
	}
	var urls []string
	for _, component := range Names()[1:] {
		if manifests[component] == "" {
			return fmt.Errorf("%s is missing", manifestPath(component))
		}
		urls = append(urls, manifests[component].healthURL(component, w.host.InternalAddress))
	}
	// A joining node has its API server's manifest before etcd's, so the missing manifest alone says nothing.
	servers := manifests[APIServer].Flag("etcd-servers")
	w.externalEtcd = manifests[Etcd] == "" && servers != "" &&
		servers != "https://127.0.0.1:2379" && servers != "https://[::1]:2379"
	for _, component := range Names() {
		w.probes = append(w.probes, manifests[component].livenessURL())
	}
	w.urls = urls
	return nil
}

func (w *watch) judge(newest map[string]container, codes []string, now time.Time) {
	w.newest, w.faults = newest, map[string]string{}
	for i, component := range Names() {
		c, exists := newest[component]
		if _, seen := w.born[c.ID]; !seen {
			w.born[c.ID] = now
		}
		switch {
		case component == Etcd && w.externalEtcd:
		case !exists || c.ID == w.replaced[component].ID:
			w.faults[component] = "has not been started"
		case c.exited():
			w.faults[component] = "has exited"
			if now.Sub(w.born[c.ID]) < shortLife {
				w.crashes[component]++
			}
			w.born[c.ID] = time.Time{}
		case !c.running():
			w.faults[component] = "is starting"
		case component != Etcd && (i > len(codes) || codes[i-1] == "000"):
			w.faults[component] = "does not answer at " + w.urls[i-1]
		case component != Etcd && codes[i-1] != "200":
			w.faults[component] = fmt.Sprintf("answers %s at %s", codes[i-1], w.urls[i-1])
		case len(w.urls)+i < len(codes) && codes[len(w.urls)+i] != "200":
			w.faults[component] = fmt.Sprintf("fails its liveness probe at %s with status %s, so the kubelet will kill it",
				w.probes[i], codes[len(w.urls)+i])
		}
	}
}

// hopeless holds back until every component has shown what it will do, so that one error names all that crash.
func (w *watch) hopeless() bool {
	looping := false
	for component := range w.faults {
		if crashes := w.crashes[component]; crashes >= crashesToGiveUp {
			looping = true
		} else if crashes == 0 && !w.newest[component].running() {
			return false
		}
	}
	return looping
}

func (w *watch) explain(ctx context.Context) error {
	message := "the control plane is not healthy"
	started := false
	for _, component := range Names() {
		fault, found := w.faults[component]
		if !found {
			continue
		}
		message += "\n  " + component + " " + fault
		if c, exists := w.newest[component]; exists {
			started = true
			message += "; its last log lines:" + resource.Indent(excerpt(lastLog(ctx, w.host, c.ID)))
		}
	}
	if !started {
		message += resource.Journal(ctx, w.host, "kubelet")
	}
	return errors.New(message)
}

// excerpt keeps the end of a log, and the "Error:" line that a component's usage text would push out of it.
func excerpt(log string) string {
	lines := slices.DeleteFunc(strings.Split(log, "\n"), func(line string) bool { return strings.TrimSpace(line) == "" })
	tail := max(0, len(lines)-6)
	cause := slices.IndexFunc(lines[:tail], func(line string) bool { return strings.HasPrefix(line, "Error:") })
	if cause >= 0 {
		return lines[cause] + "\n...\n" + strings.Join(lines[tail:], "\n")
	}
	return strings.Join(lines[tail:], "\n")
}
