package capi

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// Reference names an object in the Cluster's namespace.
type Reference struct{ Group, Version, Kind, Name string }

// ParseReference reads GROUP/VERSION/KIND/NAME.
func ParseReference(text string) (Reference, error) {
	parts := strings.Split(text, "/")
	if len(parts) != 4 {
		return Reference{}, fmt.Errorf("expected GROUP/VERSION/KIND/NAME, "+
			"such as infrastructure.cluster.x-k8s.io/v1beta1/Metal3MachineTemplate/control-plane, not %q", text)
	}
	r := Reference{parts[0], parts[1], parts[2], parts[3]}
	for i, faults := range [][]string{
		validation.IsDNS1123Subdomain(r.Group), validation.IsDNS1035Label(r.Version),
		validation.IsDNS1035Label(strings.ToLower(r.Kind)), validation.IsDNS1123Subdomain(r.Name),
	} {
		if len(faults) > 0 {
			what := []string{"API group", "API version", "kind", "name"}[i]
			return Reference{}, fmt.Errorf("%q is not a valid %s", parts[i], what)
		}
	}
	return r, nil
}

// in returns the reference as a version of Cluster API has it. v1beta2 finds the version by itself.
func (r Reference) in(api string) object {
	if api == V1beta1 {
		return object{"apiVersion": r.Group + "/" + r.Version, "kind": r.Kind, "name": r.Name}
	}
	return object{"apiGroup": r.Group, "kind": r.Kind, "name": r.Name}
}
