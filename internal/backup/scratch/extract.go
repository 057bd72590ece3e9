package scratch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"installer/internal/backup"
	"installer/internal/diag"
)

// item is an object with the name of its resource, which tells a built-in kind from a custom one of the same name.
type item struct {
	resource string
	*unstructured.Unstructured
}

// Extracted is one namespace's objects, ready to be created again.
type Extracted struct {
	items []item
	// leftOut counts by resource.
	leftOut map[string]int
}

// order is that of creation; "" stands for all the rest. A token Secret is deleted if its account is not there yet,
// and a new quota admits nothing until it has been counted.
var order = []string{
	"namespaces", "serviceaccounts", "secrets", "configmaps", "persistentvolumeclaims", "roles", "rolebindings",
	"networkpolicies", "services", "limitranges", "", "pods", "resourcequotas",
}

func (i item) rank() int {
	if slices.Contains(order, i.resource) {
		return slices.Index(order, i.resource)
	}
	return slices.Index(order, "")
}

// Extract returns all that is worth applying in a namespace, or nothing if one of its objects cannot be read.
func Extract(ctx context.Context, archive *backup.Archive, namespace string) (*Extracted, error) {
	e, keys := &Extracted{leftOut: map[string]int{}}, archive.EncryptionKeys()
	var unreadable faults
	var all []item
	var namespaces []string
	err := visitObjects(ctx, archive, func(s stored) {
		if s.resource == "namespaces" {
			namespaces, s.namespace = append(namespaces, s.name), s.name
		}
		if s.namespace != namespace {
			return
		}
		if slices.Contains(transient, s.resource) {
			e.leftOut[s.resource]++
		} else if object, err := s.decode(keys); err != nil {
			unreadable.add(s, err)
		} else {
			all = append(all, item{s.resource, object})
		}
	})
	if err := errors.Join(err, unreadable.err(archive)); err != nil {
		return nil, err
	}
	if !slices.Contains(namespaces, namespace) {
		return nil, diag.Refuse("%s has no namespace %q%s", archive.Path, namespace, diag.Suggest(namespace, namespaces))
	}
	for _, i := range all {
		if i.comesBack(all) || i.finished() {
			e.leftOut[i.resource]++
		} else {
			i.clean()
			e.items = append(e.items, i)
		}
	}
	slices.SortStableFunc(e.items, func(a, b item) int { return cmp.Compare(a.rank(), b.rank()) })
	return e, nil
}

// WriteYAML prints a document for each object.
func (e *Extracted) WriteYAML(w io.Writer) error {
	for _, i := range e.items {
		text, err := yaml.Marshal(i.Object)
		if err == nil {
			_, err = fmt.Fprintf(w, "---\n%s", text)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Summary says what was extracted and what was not.
func (e *Extracted) Summary() string {
	text, total := fmt.Sprintf("extracted %d objects", len(e.items)), 0
	var counts []string
	for _, resource := range slices.Sorted(maps.Keys(e.leftOut)) {
		counts, total = append(counts, fmt.Sprintf("%s: %d", resource, e.leftOut[resource])), total+e.leftOut[resource]
	}
	if total > 0 {
		text += fmt.Sprintf(", and left out %d that have ended or that the cluster makes again (%s)",
			total, strings.Join(counts, ", "))
	}
	for _, i := range e.items {
		if volume := i.text("spec", "volumeName"); i.resource == "persistentvolumeclaims" && volume != "" {
			text += fmt.Sprintf("\nthe claim %s waits for the volume %s: if that is Released, remove its spec.claimRef.uid; "+
				"if it is gone, remove the claim's volumeName to get an empty one", i.GetName(), volume)
		}
	}
	return text
}
