package federation

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clienttesting "k8s.io/client-go/testing"

	"installer/internal/engine"
	"installer/internal/event"
)

func (s *server) corefile() string { return s.data("kube-system", "coredns", "Corefile") }

func (s *server) putCorefile(text string) {
	s.put(fmt.Sprintf("- {apiVersion: v1, kind: ConfigMap, metadata: {namespace: kube-system, name: coredns}, data: {Corefile: %q}}", text))
}

func (s *server) restartedAt() string {
	return fetch[appsv1.Deployment](s.t, s.deployment("kube-system", "coredns")).Spec.Template.Annotations[restartKey]
}

func TestEveryObjectIsMarked(t *testing.T) {
	w := newWorld(t)
	for _, member := range []string{"", "west"} {
		if w.forget(); member == "" {
			w.start("fed")
		} else {
			w.join("fed", member)
		}
		made := 0
		for _, s := range w.servers {
			for _, object := range s.written("create") {
				made++
				wantSame(t, ownerOf(object), owner{"fed", member})
				wantSame(t, owner{object.GetLabels()[federationKey], object.GetLabels()[clusterKey]}, owner{"fed", member})
			}
		}
		wantSame(t, made >= 8, true)
	}
}

func TestMemberOfTwoFederations(t *testing.T) {
	w := newWorld(t)
	untouched := w.west.inventory()
	for _, name := range []string{"one", "two"} {
		w.start(name)
		w.join(name, "west")
	}
	wantSame(t, w.west.data("kube-system", "kube-dns", "federations"), "one=one.example,two=two.example")
	wantText(t, w.west.corefile(), stockCorefile+"# BEGIN federation one\none.example:53 {", "forward . 192.0.2.11:30002 ", "}\n# END federation two\n")
	wantText(t, w.east.data(DefaultNamespace, "one-dns", "zone"), "serial 2\n", "\nwest A 192.0.2.12\n")
	restarted := w.west.restartedAt()

	w.unjoin("one", "west")
	wantSame(t, w.west.data("kube-system", "kube-dns", "federations"), "two=two.example")
	wantSame(t, regexp.MustCompile(`\bone\b`).FindString(w.west.corefile()+w.west.inventory()), "")
	wantSame(t, strings.Contains(w.east.data(DefaultNamespace, "one-dns", "zone"), "west"), false)
	wantSame(t, w.west.restartedAt() == restarted, false)
	wantSame(t, ownerOf(fetch[corev1.ConfigMap](t, w.west.core("ConfigMap", "kube-system", "kube-dns"))), owner{"two", "west"})
	w.wantUntouched(func() { w.join("two", "west") })

	w.unjoin("two", "west")
	wantSame(t, w.west.inventory(), untouched)
	wantSame(t, w.west.corefile(), stockCorefile)
}

func TestUnjoinKeepsWhatIsNotItsOwn(t *testing.T) {
	w := newWorld(t)
	w.start("fed")
	w.west.put("- {apiVersion: v1, kind: ConfigMap, metadata: {namespace: kube-system, name: kube-dns}, data: {stubDomains: theirs}}")
	host := w.east.inventory()
	w.join("fed", "west")
	w.join("fed", "east")
	w.west.put("- {apiVersion: v1, kind: Secret, metadata: {namespace: federation-system, name: theirs}}")
	w.unjoin("fed", "west")
	w.unjoin("fed", "east")
	wantSame(t, fmt.Sprint(fetch[corev1.ConfigMap](t, w.west.core("ConfigMap", "kube-system", "kube-dns")).Data), "map[stubDomains:theirs]")
	wantText(t, w.west.inventory(), "Namespace federation-system map[installer/applied:", "ConfigMap kube-dns map[] map[]")
	wantSame(t, w.east.inventory(), host)
}

func TestBlockIsFoundWithoutItsComments(t *testing.T) {
	w := newWorld(t)
	w.start("fed")
	w.join("fed", "west")
	marked := w.west.corefile()
	migrated := regexp.MustCompile(`(?m)^#.*\n`).ReplaceAllString(marked, "")
	w.west.putCorefile(migrated)
	w.join("fed", "west")
	wantSame(t, w.west.corefile(), marked)
	w.west.putCorefile(migrated)
	w.unjoin("fed", "west")
	wantSame(t, w.west.corefile(), stockCorefile)
}

func TestOnlyReplicaIsNotRestarted(t *testing.T) {
	w := newWorld(t)
	w.west.put("- {apiVersion: apps/v1, kind: Deployment, metadata: {namespace: kube-system, name: coredns}, " +
		"spec: {replicas: 1, strategy: {rollingUpdate: {maxUnavailable: 1}}}}")
	w.start("fed")
	w.join("fed", "west")
	wantSame(t, w.west.restartedAt(), "")
}

func TestCoreDNSThatCannotFinishARolloutIsNotRestarted(t *testing.T) {
	w := newWorld(t)
	w.west.put(`- {apiVersion: apps/v1, kind: Deployment, metadata: {namespace: kube-system, name: coredns, labels: {stuck: "yes"}},
  spec: {replicas: 2, selector: {}, strategy: {rollingUpdate: {maxUnavailable: 1}}}, status: {replicas: 2, availableReplicas: 1}}`)
	w.start("fed")
	w.join("fed", "west")
	w.unjoin("fed", "west")
	wantSame(t, w.west.restartedAt(), "")
}

func TestRecordsThatLeadNowhere(t *testing.T) {
	m := &membership{record: record{zone: "fed.example"}}
	for host, warned := range map[string]bool{
		"127.0.0.1": true, "::1": true, "localhost": true, "api.fed.example": true, "192.0.2.12": false, "api.example": false,
	} {
		said := false
		m.warnOfUselessRecord(engine.WithSink(t.Context(), event.SinkFunc(func(event.Event) { said = true })), host)
		wantSame(t, fmt.Sprint(host, said), fmt.Sprint(host, warned))
	}
}

func TestMemberRefusals(t *testing.T) {
	w := newWorld(t)
	w.start("fed")
	w.join("fed", "west")
	options := func(name, cluster string) MemberOptions {
		o := w.memberOptions("fed", name)
		o.ClusterContext = cluster
		return o
	}
	wantRefusal(w, Join, options("west", "east"), "is another cluster")
	wantRefusal(w, Unjoin, options("west", "east"), "is another cluster")
	wantRefusal(w, Join, options("north", "west"), "has joined fed as west")
	wantRefusal(w, Unjoin, options("north", "west"), "has joined fed as west")
	wantRefusal(w, Join, options("north", "fed"), "the federation itself")
	wantRefusal(w, Join, w.memberOptions("east", "west"), "east is not a federation")
	for corefile, text := range map[string]string{
		"a.example dns://Fed.Example.:53 {\n log\n}\n": "already has a server block",
		".:53 {\n kubernetes east.fed.example\n}\n":    "would hide the Services",
		"# BEGIN federation fed\n" + stockCorefile:     "are not a pair",
	} {
		w.east.putCorefile(corefile)
		wantRefusal(w, Join, options("east", "east"), text)
	}
}

func TestForgettingADeadMember(t *testing.T) {
	w := newWorld(t)
	w.start("fed")
	registry := w.server(w.endpoint("fed"))
	empty := registry.inventory()
	w.join("fed", "west")
	w.west.fake.PrependReactor("*", "*", func(clienttesting.Action) (bool, runtime.Object, error) { return true, nil, errors.New("no route") })
	listing, err := List(t.Context(), w.access, "fed")
	must(t, err)
	wantSame(t, listing.Members[0], Member{Name: "west", Server: "https://192.0.2.12:6443", Version: "v1.31.4", Problem: "no route"})
	options := w.memberOptions("fed", "west")
	options.RegistryOnly = true
	w.run(Unjoin(t.Context(), options))
	wantSame(t, registry.inventory(), empty)
}

// Each write of a join and an unjoin in turn is the last that gets through.
func TestInterruptedAtEveryWrite(t *testing.T) {
	w := newWorld(t)
	w.start("fed")
	untouched := w.west.inventory()
	var allowed atomic.Int32
	for _, s := range w.servers {
		s.fake.PrependReactor("*", "*", func(action clienttesting.Action) (bool, runtime.Object, error) {
			return action.GetVerb() != "get" && action.GetVerb() != "list" && allowed.Add(-1) < 0, nil, errors.New("killed")
		})
	}
	for writes, killed := int32(0), true; killed; writes++ {
		killed = false
		for _, build := range []func(context.Context, MemberOptions) (*engine.Graph, error){Join, Unjoin} {
			restarted := w.west.restartedAt()
			allowed.Store(writes)
			graph, err := build(t.Context(), w.memberOptions("fed", "west"))
			must(t, err)
			_, err = engine.Run(t.Context(), graph, engine.Options{})
			killed = killed || err != nil
			allowed.Store(100)
			w.run(build(t.Context(), w.memberOptions("fed", "west")))
			wantSame(t, w.west.restartedAt() == restarted, false)
		}
		wantSame(t, w.west.inventory(), untouched)
		wantSame(t, w.west.corefile(), stockCorefile)
	}
}

func TestZoneRecords(t *testing.T) {
	var members []profile
	for name, server := range map[string]string{"a": "https://[2001:db8::1]:6443", "b": "https://API.example.org", "c": ""} {
		var p profile
		p.Name, p.Status.AccessProviders = name, make([]accessProvider, 1)
		p.Status.AccessProviders[0].Cluster.Server = server
		members = append(members, p)
	}
	files := zone{record: record{zone: "fed.example", provider: "aws-route53"}}.render(members, 7)
	wantText(t, files["zone"], "hostmaster 7 ", "\na AAAA 2001:db8::1\nb CNAME api.example.org.\n")
	wantText(t, files["Corefile"], "\napi.example.org:5353 {\n", "\na.fed.example:5353 b.fed.example:5353 {\n    file ")
}
