//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"installer/internal/engine"
	"installer/internal/event"
)

const claimSpec = "{accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}"

func configMapNamed(name string) string {
	return "{apiVersion: v1, kind: ConfigMap, metadata: {name: " + name + "}, data: {a: b}}"
}

func secretNamed(name string) string {
	return "{apiVersion: v1, kind: Secret, metadata: {name: " + name + "}, stringData: {a: b}}"
}

func databaseNamed(name string) string {
	return "{apiVersion: example.test/v1, kind: Database, metadata: {name: " + name + "}}"
}

// setNamed is a StatefulSet that deletes its claims whenever it can.
func setNamed(name string, replicas int) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: %s}, spec: {replicas: %d,
selector: {matchLabels: {app: %[1]s}}, persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete, whenScaled: Delete},
template: {metadata: {labels: {app: %[1]s}}, spec: {containers: [{name: a, image: a}]}},
volumeClaimTemplates: [{metadata: {name: data}, spec: %[3]s}]}}`, name, replicas, claimSpec)
}

// withMeta adds fields to the metadata of one of the objects above.
func withMeta(object, fields string) string {
	return strings.Replace(object, "metadata: {", "metadata: {"+fields+", ", 1)
}

// claimOf waits until a StatefulSet has its pod and owns its claim.
func (s pluginSite) claimOf(set string) string {
	path := claimsPath + "data-" + set + "-0"
	s.uid(podsPath + set + "-0")
	s.await(path+" to have an owner", func() bool { return len(s.head(path).OwnerReferences) > 0 })
	return path
}

// TestPluginRemoval needs no lab: it runs the lab's etcd, API server and controller manager on loopback.
func TestPluginRemoval(t *testing.T) {
	s := startPluginSite(t)
	s.run("a StatefulSet's claim", removeStatefulSets)
	s.run("owners of owners", removeOwners)
	s.run("an operator with a finalizer", removeOperated)
	s.run("a run that is killed", removeInTwoRuns)
	s.run("kinds that hold data", removeHolders)
	s.run("objects taken over", removeTakenOver)
	s.run("hooks", removeHooked)
	s.run("records of the first release", removeByOldRecords)
	s.run("a release taken over", removeForeignRelease)
	s.run("a rename", renamePlugin)
	s.run("shared objects", moveObjects)
	s.run("a kind that cannot be listed", removeBesideBrokenAPI)
}

func removeStatefulSets(s pluginSite) {
	s.apply(ownPlugin("db", manifestOf(setNamed("m1", 1), setNamed("m2", 1)),
		s.chartOf("db", setNamed("c1", 1), setNamed("c2", 1))))
	s.survive(func() {
		s.apply(ownPlugin("db", manifestOf(setNamed("m1", 1)), s.chartOf("db", setNamed("c1", 1))),
			"~ release default/db", "- StatefulSet default/m2", "- StatefulSet default/c2",
			"~ PersistentVolumeClaim default/data-m2-0", "~ PersistentVolumeClaim default/data-c2-0")
		s.gone(setsPath+"m2", setsPath+"c2", podsPath+"m2-0", podsPath+"c2-0")
		s.apply("", "- plugin db", "- release default/db", "- StatefulSet default/m1", "- StatefulSet default/c1",
			"~ PersistentVolumeClaim default/data-m1-0", "~ PersistentVolumeClaim default/data-c1-0")
		s.gone(setsPath+"m1", setsPath+"c1", podsPath+"m1-0", podsPath+"c1-0", secretsPath+"sh.helm.release.v1.db.v2")
	}, s.claimOf("m1"), s.claimOf("m2"), s.claimOf("c1"), s.claimOf("c2"))
}

func removeOwners(s pluginSite) {
	s.create(secretsPath, secretNamed("adopted"))
	time.Sleep(time.Second) // creation times count whole seconds
	s.apply(ownPlugin("shop", manifestOf(databaseNamed("shop"))))
	controller := s.ownedBy(databases+"shop", true)
	s.edit(secretsPath+"adopted", `{"metadata": {"ownerReferences": `+controller+`}}`)
	s.create(claimsPath, "{metadata: {name: direct, ownerReferences: "+controller+"}, spec: "+claimSpec+"}")
	s.create(setsPath, withMeta(setNamed("inner", 1), "ownerReferences: "+controller))
	s.create(configMaps, withMeta(configMapNamed("generated"), "ownerReferences: "+controller))
	s.create(configMaps, withMeta(configMapNamed("attached"), "ownerReferences: "+s.ownedBy(databases+"shop", false)))
	s.survive(func() {
		s.apply("", "- plugin shop", "- Database default/shop", "~ Secret default/adopted",
			"~ ConfigMap default/attached",
			"~ PersistentVolumeClaim default/direct", "~ PersistentVolumeClaim default/data-inner-0")
		s.gone(databases+"shop", setsPath+"inner", podsPath+"inner-0", configMaps+"generated")
	}, claimsPath+"direct", s.claimOf("inner"), secretsPath+"adopted", configMaps+"attached")
}

func removeOperated(s pluginSite) {
	s.apply(ownPlugin("run", manifestOf(databaseNamed("operated"), configMapNamed("beside"))))
	s.edit(databases+"operated", `{"metadata": {"finalizers": ["example.test/wipe"]}}`)
	s.create(claimsPath, "{metadata: {name: operated, ownerReferences: "+s.ownedBy(databases+"operated",
		true)+"}, spec: "+claimSpec+"}")
	s.survive(func() { s.apply("", "- plugin run", "- ConfigMap default/beside", "~ Database default/operated") },
		databases+"operated", claimsPath+"operated")
}

func removeInTwoRuns(s pluginSite) {
	s.apply(ownPlugin("cut", manifestOf(setNamed("cut", 1))))
	s.survive(func() {
		ctx, kill := context.WithCancel(s.Context())
		defer kill()
		_, err := s.try(engine.WithSink(ctx, event.SinkFunc(func(e event.Event) {
			if strings.Contains(e.Message, "deleting Pod") {
				kill()
			}
		})), "")
		if err == nil || s.exists(setsPath+"cut") || !s.exists(podsPath+"cut-0") {
			s.Errorf("the run was to end between the StatefulSet and its pod: %v", err)
		}
		s.apply("", "- plugin cut", "- Pod default/cut-0")
		s.gone(podsPath + "cut-0")
	}, s.claimOf("cut"))
}

func removeHolders(s pluginSite) {
	const role = "apis/rbac.authorization.k8s.io/v1/clusterroles/holder"
	s.apply(ownPlugin("holder", manifestOf("{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: holder}}"),
		s.chartOf("holder", "{apiVersion: v1, kind: Namespace, metadata: {name: charted}}",
			"{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: charted}, spec: "+claimSpec+"}",
			withMeta(configMapNamed("asked"), "annotations: {helm.sh/resource-policy: keep}"))))
	owner := "ownerReferences: " + s.ownedBy(role, true)
	s.create("api/v1/namespaces", "{metadata: {name: owned, "+owner+"}}")
	s.create("api/v1/persistentvolumes", "{metadata: {name: owned, "+owner+
		"}, spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, hostPath: {path: /srv/a}}}")
	const definition = "apis/apiextensions.k8s.io/v1/customresourcedefinitions/databases.example.test"
	s.edit(definition, `{"metadata": {"ownerReferences": `+s.ownedBy(role, true)+`}}`)
	s.survive(func() { s.apply(""); s.gone(role) }, "api/v1/namespaces/owned", "api/v1/persistentvolumes/owned",
		definition,
		"api/v1/namespaces/charted", claimsPath+"charted", configMaps+"asked")
}

func removeTakenOver(s pluginSite) {
	for _, name := range []string{"first", "dropped", "later", "plain"} {
		s.create(secretsPath, secretNamed(name))
	}
	plain := manifestOf(secretNamed("plain"), secretNamed("replaced"))
	s.survive(func() {
		s.apply(ownPlugin("app", plain, s.chartOf("app", secretNamed("first"), secretNamed("dropped"),
			secretNamed("ours"))))
		s.apply(ownPlugin("app", plain, s.chartOf("app", secretNamed("first"), secretNamed("later"),
			secretNamed("ours"))))
		s.must(s.client.Discovery().RESTClient().Delete().AbsPath(secretsPath + "replaced").Do(s.Context()).Error())
		s.create(secretsPath, secretNamed("replaced"))
		s.apply("", "- plugin app", "- release default/app", "- Secret default/ours",
			"~ Secret default/first", "~ Secret default/later", "~ Secret default/plain", "~ Secret default/replaced")
		s.gone(secretsPath + "ours")
	}, secretsPath+"first", secretsPath+"dropped", secretsPath+"later", secretsPath+"plain")
	if !s.exists(secretsPath + "replaced") {
		s.Error("the user's Secret that had replaced the plugin's is gone")
	}
}

func removeHooked(s pluginSite) {
	hook := func(object, policy string) string {
		return withMeta(object, "annotations: {helm.sh/hook: 'pre-install,pre-upgrade,pre-delete', helm.sh/hook-delete-policy: "+policy+"}")
	}
	chart := func(own string) string {
		return ownPlugin("hooked", s.chartOf("hooked", configMapNamed(own),
			hook(secretNamed("before"), "before-hook-creation"), hook(secretNamed("after"), "hook-succeeded"),
			hook(secretNamed("passing"), "hook-succeeded"), hook(secretNamed("renewed"), "before-hook-creation"),
			hook("{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: hooked}, spec: "+claimSpec+"}",
				"before-hook-creation")))
	}
	s.create(secretsPath, secretNamed("before"))
	s.create(secretsPath, secretNamed("after"))
	s.survive(func() {
		s.apply(chart("h1"))
		renewed := s.uid(secretsPath + "renewed")
		s.survive(func() { s.apply(chart("h2")); s.apply("") }, claimsPath+"hooked")
		s.gone(secretsPath+"passing", configMaps+"h1", configMaps+"h2")
		if s.uid(secretsPath+"renewed") == renewed {
			s.Error("the chart's own hook has not been made anew")
		}
	}, secretsPath+"before", secretsPath+"after")
}

func removeByOldRecords(s pluginSite) {
	for name, cutOff := range map[string]bool{"ended": false, "unended": true} {
		first, later, ours := name+"-first", name+"-later", name+"-ours"
		s.create(secretsPath, secretNamed(first))
		s.apply(ownPlugin(name, s.chartOf(name, secretNamed(first), secretNamed(ours), setNamed(name, 1))))
		s.create(secretsPath, secretNamed(later))
		section := ownPlugin(name, s.chartOf(name, secretNamed(first), secretNamed(later), secretNamed(ours),
			setNamed(name, 1)))
		s.survive(func() {
			s.apply(section)
			s.asFirstRelease(name, cutOff)
			if plan, err := s.planOf(s.steps(section)); !cutOff && len(plan) > 0 || err != nil {
				s.Errorf("an old record is drift: %q, %v", plan, err)
			}
			s.apply("")
			s.gone(secretsPath+ours, setsPath+name)
		}, secretsPath+first, secretsPath+later, s.claimOf(name))
	}
}

func removeForeignRelease(s pluginSite) {
	for _, name := range []string{"noted", "traced"} {
		section := ownPlugin(name, s.chartOf(name, configMapNamed(name)))
		s.apply(section)
		// With no record, and with another manager on its revision, the release is one that the user has installed.
		s.edit("api/v1/namespaces/kube-system/secrets/installer-plugins", `{"data": null}`)
		s.edit(secretsPath+"sh.helm.release.v1."+name+".v1",
			`{"metadata": {"managedFields": [{"manager": "helm", "operation": "Update",
"apiVersion": "v1", "fieldsType": "FieldsV1", "fieldsV1": {"f:type": {}}}]}}`)
		s.apply(section, "~ release default/"+name)
		if name == "traced" {
			s.asFirstRelease(name, false)
		}
		s.survive(func() { s.apply("", "~ plugin "+name, "~ release default/"+name, "~ ConfigMap default/"+name) },
			configMaps+name, secretsPath+"sh.helm.release.v1."+name+".v2")
	}
}

func renamePlugin(s pluginSite) {
	chart := s.chartOf("named", configMapNamed("r1"))
	s.apply(ownPlugin("old", chart, manifestOf(configMapNamed("r2"), configMapNamed("r3"))))
	s.survive(func() {
		rest := manifestOf(configMapNamed("r2"))
		s.apply(ownPlugin("new", chart, rest), "~ release default/named", "- plugin old", "- ConfigMap default/r3")
		s.apply(ownPlugin("newer", chart, rest), "~ release default/named", "~ plugin new")
	}, configMaps+"r1", configMaps+"r2")
	s.gone(configMaps + "r3")
	s.apply("", "- plugin newer", "- release default/named", "- ConfigMap default/r1", "- ConfigMap default/r2")
	s.gone(configMaps+"r1", configMaps+"r2")
}

func moveObjects(s pluginSite) {
	both, moved := configMapNamed("both"), configMapNamed("moved")
	s.apply(ownPlugin("a", manifestOf(both, moved)) + ownPlugin("b", manifestOf(both)))
	s.survive(func() { s.apply(ownPlugin("a", manifestOf(both)) + ownPlugin("b", manifestOf(both, moved))) },
		configMaps+"moved")
	s.apply("", "- plugin b", "- ConfigMap default/moved", "- plugin a", "- ConfigMap default/both")
	s.gone(configMaps+"both", configMaps+"moved")
}

func removeBesideBrokenAPI(s pluginSite) {
	s.apply(ownPlugin("broken", manifestOf(setNamed("blind", 1),
		`{apiVersion: apiregistration.k8s.io/v1, kind: APIService,
metadata: {name: v1.down.example.test}, spec: {group: down.example.test, version: v1, groupPriorityMinimum: 1,
versionPriority: 1,
insecureSkipTLSVerify: true, service: {namespace: default, name: absent}}}`)))
	s.await("discovery to fail", func() bool {
		_, err := s.client.Discovery().ServerPreferredResources()
		return err != nil
	})
	s.survive(func() { s.apply(""); s.gone(setsPath+"blind", podsPath+"blind-0") }, s.claimOf("blind"))
}
