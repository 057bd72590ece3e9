package scratch

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// transient are the resources that mean nothing later on.
var transient = []string{"events", "leases", "podcertificaterequests"}

// serverSet are the beginnings of the annotations that the cluster writes.
var serverSet = []string{
	corev1.LastAppliedConfigAnnotation, corev1.ServiceAccountUIDKey, "deployment.kubernetes.io/revision",
	"deprecated.daemonset.template.generation", "pv.kubernetes.io/", "volume.kubernetes.io/",
	"volume.beta.kubernetes.io/storage-provisioner", "cni.projectcalico.org/podIP", "cni.projectcalico.org/containerID",
}

func (i item) field(path ...string) any {
	value, _, _ := unstructured.NestedFieldNoCopy(i.Object, path...) // what has another shape is not there
	return value
}

func (i item) text(path ...string) string {
	text, _ := i.field(path...).(string)
	return text
}

func (i item) remove(within []string, names ...string) {
	for _, name := range names {
		unstructured.RemoveNestedField(i.Object, append(slices.Clone(within), name)...)
	}
}

// comesBack reports whether a controller makes the object again.
func (i item) comesBack(all []item) bool {
	owner := metav1.GetControllerOf(i)
	switch i.resource {
	case "secrets", "namespaces": // an operator would make up another password
		return false
	case "persistentvolumeclaims": // a new claim would get an empty volume
		return owner != nil && owner.Kind == "Pod"
	case "configmaps":
		return owner != nil || i.GetName() == "kube-root-ca.crt"
	case "serviceaccounts":
		return owner != nil || i.GetName() == "default" && len(i.GetLabels())+len(i.GetAnnotations()) == 0 &&
			i.field("imagePullSecrets") == nil && i.field("automountServiceAccountToken") == nil
	case "endpoints":
		return owner != nil || slices.ContainsFunc(all, func(service item) bool {
			return service.resource == "services" && service.GetName() == i.GetName() && service.field("spec", "selector") != nil
		})
	}
	return owner != nil
}

// finished reports whether applying the object would do its work a second time.
func (i item) finished() bool {
	switch i.resource {
	case "pods":
		return slices.Contains([]string{"Succeeded", "Failed"}, i.text("status", "phase"))
	case "jobs":
		conditions, _ := i.field("status", "conditions").([]any)
		return slices.ContainsFunc(conditions, func(value any) bool {
			condition, _ := value.(map[string]any)
			return condition["status"] == "True" && (condition["type"] == "Complete" || condition["type"] == "Failed")
		})
	}
	return false
}

// chosen reports whether a client has written a field, and not the API server or the scheduler.
func (i item) chosen(field string) bool {
	return slices.ContainsFunc(i.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Subresource == "" && entry.FieldsV1 != nil &&
			bytes.Contains(entry.FieldsV1.GetRawBytes(), []byte(`"f:`+field+`"`))
	})
}

// clean removes what the cluster has set. An owner's UID would have the new object collected as garbage.
func (i item) clean() {
	i.cleanSpec()
	i.remove(nil, "status")
	i.remove([]string{"metadata"}, "uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp",
		"deletionGracePeriodSeconds", "selfLink", "managedFields", "ownerReferences", "finalizers")
	annotations := i.GetAnnotations()
	maps.DeleteFunc(annotations, func(name, _ string) bool {
		return slices.ContainsFunc(serverSet, func(start string) bool { return strings.HasPrefix(name, start) })
	})
	if len(annotations) == 0 {
		annotations = nil
	}
	i.SetAnnotations(annotations)
}

func (i item) cleanSpec() {
	spec := []string{"spec"}
	switch i.resource {
	case "namespaces":
		i.remove(nil, "spec")
	case "services": // another Service may have the address by now
		if i.text("spec", "clusterIP") != corev1.ClusterIPNone && !i.chosen("clusterIP") && !i.chosen("clusterIPs") {
			i.remove(spec, "clusterIP", "clusterIPs")
		}
	case "secrets": // the token names the account's old UID
		if i.text("type") == string(corev1.SecretTypeServiceAccountToken) {
			i.remove([]string{"data"}, corev1.ServiceAccountTokenKey, corev1.ServiceAccountRootCAKey)
		}
	case "pods":
		i.remove(spec, "ephemeralContainers", "priority", "preemptionPolicy", "overhead")
		if !i.chosen("nodeName") {
			i.remove(spec, "nodeName")
		}
	case "jobs": // its selector is its old UID
		if i.field("spec", "manualSelector") != true {
			i.remove(spec, "selector")
			for _, labels := range [][]string{{"metadata", "labels"}, {"spec", "template", "metadata", "labels"}} {
				i.remove(labels, "controller-uid", "batch.kubernetes.io/controller-uid")
			}
		}
	}
}
