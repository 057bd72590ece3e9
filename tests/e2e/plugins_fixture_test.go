//go:build e2e

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"installer/enrichment"
	"installer/internal/component/plugins"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/kube"
)

// pluginSite is an API server with a garbage collector, and the folder of an inventory.
type pluginSite struct {
	bareAPI
	folder string
	hosts  []*host.Host
}

// startPluginSite also defines the kind Database.
func startPluginSite(t *testing.T) pluginSite {
	client := startBareAPI(t, "garbagecollector", "statefulset", "serviceaccount", "pvc-protection", "pv-protection")
	s := pluginSite{bareAPI: bareAPI{t, client}}
	s.create("apis/apiextensions.k8s.io/v1/customresourcedefinitions", `{apiVersion: apiextensions.k8s.io/v1,
kind: CustomResourceDefinition, metadata: {name: databases.example.test}, spec: {group: example.test, scope: Namespaced,
names: {kind: Database, plural: databases}, versions: [{name: v1, served: true, storage: true,
schema: {openAPIV3Schema: {type: object}}}]}}`)
	s.await("the kind Database", func() bool { return s.exists(databases) })
	return s
}

// The collections that the tests use.
const (
	claimsPath  = "api/v1/namespaces/default/persistentvolumeclaims/"
	secretsPath = "api/v1/namespaces/default/secrets/"
	configMaps  = "api/v1/namespaces/default/configmaps/"
	podsPath    = "api/v1/namespaces/default/pods/"
	setsPath    = "apis/apps/v1/namespaces/default/statefulsets/"
	databases   = "apis/example.test/v1/namespaces/default/databases/"
)

// run is a case that starts with no plugins in the records.
func (s pluginSite) run(name string, test func(pluginSite)) {
	s.Run(name, func(t *testing.T) {
		s.T, s.folder = t, t.TempDir()
		_ = s.client.CoreV1().Secrets("kube-system").Delete(t.Context(), "installer-plugins", metav1.DeleteOptions{})
		test(s)
	})
}

func ownPlugin(name string, steps ...string) string {
	return fmt.Sprintf("  %s: {install: true, installation: {procedures: [%s]}}\n", name, strings.Join(steps, ", "))
}

func manifestOf(objects ...string) string {
	return fmt.Sprintf("{manifest: {content: %q}}", "---\n"+strings.Join(objects, "\n---\n"))
}

// chartOf writes a chart anew, and returns its step.
func (s pluginSite) chartOf(name string, objects ...string) string {
	folder := filepath.Join(s.folder, name)
	s.must(os.MkdirAll(folder+"/templates", 0o755))
	s.must(os.WriteFile(folder+"/Chart.yaml", []byte("{apiVersion: v2, version: 1.0.0, name: "+name+"}"), 0o644))
	s.must(os.WriteFile(folder+"/templates/all.yaml", []byte("---\n"+strings.Join(objects, "\n---\n")), 0o644))
	return "{helm: {chart_path: " + name + "}}"
}

func (s pluginSite) steps(section string) []plugins.Step {
	s.Helper()
	loaded, err := enrichment.Parse(filepath.Join(s.folder, "cluster.yaml"), []byte(`cluster_name: k8s.test
nodes: [{name: a, internal_address: 192.0.2.1, roles: [control-plane, worker]}]
services: {kubeadm: {kubernetesVersion: v1.31.4}}
plugin_defaults: {installation: {wait: false}}
plugins:
  calico: {install: false}
`+section), enrichment.Options{})
	s.must(err)
	api := func(context.Context) (*kube.Client, error) { return s.client, nil }
	set := plugins.New(loaded.Cluster, plugins.Cluster{API: api, Hosts: s.hosts})
	s.must(set.Read(s.Context()))
	s.must(set.Prepare(s.Context()))
	return append(set.Installs(), set.Removals()...)
}

// planOf checks every step before any has run. It returns a line for each change, as in "- Secret default/a".
func (s pluginSite) planOf(steps []plugins.Step) (lines []string, err error) {
	marks := map[engine.Op]string{engine.Add: "+", engine.Modify: "~", engine.Delete: "-"}
	for _, step := range steps {
		changes, err := step.Action.Check(s.Context())
		if err != nil {
			return nil, err
		}
		for _, c := range engine.Visible(changes) {
			lines = append(lines, strings.TrimSpace(marks[c.Operation()]+" "+c.Kind+" "+c.Name+" "+c.Script))
		}
	}
	return lines, nil
}

// try plans and runs a plugins section.
func (s pluginSite) try(ctx context.Context, section string) (plan []string, err error) {
	steps := s.steps(section)
	plan, err = s.planOf(steps)
	for i := 0; err == nil && i < len(steps); i++ {
		err = engine.Converge(ctx, steps[i].Action)
	}
	return plan, err
}

// apply runs a plugins section, after which nothing may be left to do. Any lines are the whole plan, in any order.
func (s pluginSite) apply(section string, lines ...string) {
	s.Helper()
	plan, err := s.try(s.Context(), section)
	s.must(err)
	if slices.Sort(plan); len(lines) > 0 && !slices.Equal(plan, slices.Sorted(slices.Values(lines))) {
		s.Errorf("the plan is %q, want %q", plan, lines)
	}
	if again, err := s.planOf(s.steps(section)); len(again) > 0 || err != nil {
		s.Errorf("a second run is not quiet: %q, %v", again, err)
	}
}

// create makes an object as a user or an operator would.
func (s pluginSite) create(collection, object string) {
	s.Helper()
	body, err := yaml.YAMLToJSON([]byte(object))
	s.must(err)
	request := s.client.Discovery().RESTClient().Post().AbsPath(collection).Param("fieldManager", "user")
	s.must(request.SetHeader("Content-Type", "application/json").Body(body).Do(s.Context()).Error())
}

// head returns nil for an object that does not exist, or is being deleted.
func (s pluginSite) head(path string) *metav1.PartialObjectMetadata {
	s.Helper()
	body, err := s.client.Discovery().RESTClient().Get().AbsPath(path).DoRaw(s.Context())
	if apierrors.IsNotFound(err) {
		return nil
	}
	s.must(err)
	live := &metav1.PartialObjectMetadata{}
	s.must(json.Unmarshal(body, live))
	if live.DeletionTimestamp != nil {
		return nil
	}
	return live
}

func (s pluginSite) exists(path string) bool { return s.head(path) != nil }

func (s pluginSite) uid(path string) types.UID {
	s.Helper()
	s.await(path, func() bool { return s.exists(path) })
	return s.head(path).UID
}

// ownedBy returns the ownerReferences that name an object.
func (s pluginSite) ownedBy(path string, controller bool) string {
	s.Helper()
	owner := s.head(path)
	return fmt.Sprintf(`[{"apiVersion": %q, "kind": %q, "name": %q, "uid": %q, "controller": %t}]`,
		owner.APIVersion, owner.Kind, owner.Name, owner.UID, controller)
}

func (s pluginSite) await(what string, condition func() bool) {
	s.Helper()
	for deadline := time.Now().Add(90 * time.Second); !condition(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.Fatal("waited in vain for " + what)
		}
	}
}

func (s pluginSite) gone(paths ...string) {
	s.Helper()
	for _, path := range paths {
		s.await(path+" to go", func() bool { return !s.exists(path) })
	}
}

// survive checks that the very same objects are there after a change, once the garbage collector has had its turn.
func (s pluginSite) survive(change func(), paths ...string) {
	s.Helper()
	before := map[string]types.UID{}
	for _, path := range paths {
		before[path] = s.uid(path)
	}
	change()
	// An object with an owner that never was shows that the collector runs, and has got this far.
	s.create(configMaps, `{metadata: {name: canary, ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: none,
uid: none}]}}`)
	s.gone(configMaps + "canary")
	time.Sleep(500 * time.Millisecond) // for owners of owners
	for path, uid := range before {
		if live := s.head(path); live == nil || live.UID != uid {
			s.Errorf("%s has been deleted", path)
		}
	}
}

// asFirstRelease takes out of a record all that the first release did not store.
func (s pluginSite) asFirstRelease(plugin string, cutOff bool) {
	store := s.client.CoreV1().Secrets("kube-system")
	stored, err := store.Get(s.Context(), "installer-plugins", metav1.GetOptions{})
	s.must(err)
	var record map[string]any
	s.must(json.Unmarshal(stored.Data[plugin+".json"], &record))
	delete(record, "traced")
	delete(record, "found_releases")
	for _, item := range record["objects"].([]any) {
		object := item.(map[string]any)
		if delete(object, "uid"); object["helm"] == true {
			delete(object, "found")
		}
	}
	if cutOff { // it recorded a chart's objects only after Helm had ended
		record = map[string]any{"format": 1, "priority": 100, "releases": record["releases"]}
	}
	stored.Data[plugin+".json"], _ = json.Marshal(record)
	_, err = store.Update(s.Context(), stored, metav1.UpdateOptions{})
	s.must(err)
}
