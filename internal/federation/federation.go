// Package federation keeps a registry of member clusters with a shared DNS zone. It works through Kubernetes APIs alone.
// Init, Join and Unjoin only look, refuse what cannot work, and return the steps that make the change.
package federation

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// DefaultNamespace holds our objects in the host and in members, and always the registry in the federation's own API.
const DefaultNamespace = "federation-system"

const (
	federationKey = "federation.alpha.kubernetes.io/federation-name"
	clusterKey    = "federation.alpha.kubernetes.io/cluster-name"
)

// owner is whose an object is. member is empty where none is involved.
type owner struct{ federation, member string }

func ownerOf(object metav1.Object) owner {
	return owner{object.GetAnnotations()[federationKey], object.GetAnnotations()[clusterKey]}
}

func (o owner) marks() labels.Set {
	marks := labels.Set{}
	if o.federation != "" {
		marks[federationKey] = o.federation
	}
	if o.member != "" {
		marks[clusterKey] = o.member
	}
	return marks
}

// mark names the owner in annotations, as kubefed did, and in labels, which can be selected. The zero owner unmarks.
func (o owner) mark(object metav1.Object) {
	marked := func(set map[string]string) map[string]string {
		delete(set, federationKey)
		delete(set, clusterKey)
		return labels.Merge(set, o.marks())
	}
	object.SetAnnotations(marked(object.GetAnnotations()))
	object.SetLabels(marked(object.GetLabels()))
}

func digest(value any) string {
	text, _ := json.Marshal(value) // only maps, lists and strings come here
	return fmt.Sprintf("%.16x", sha256.Sum256(text))
}
