package federation

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v5"
	"sigs.k8s.io/yaml"
)

type crd struct {
	Spec struct {
		Group, Scope string
		Names        map[string]string
		Versions     []struct {
			Name         string
			Subresources map[string]any
			Schema       struct{ OpenAPIV3Schema json.RawMessage }
		}
	}
}

// shape is the part of a schema that says which objects fit.
type shape struct {
	Type       string
	Required   []string
	Properties map[string]shape
	Items      *shape
	Open       bool `json:"x-kubernetes-preserve-unknown-fields"`
}

func upstreamDefinition(t *testing.T) (upstream crd) {
	text, err := os.ReadFile(cmp.Or(os.Getenv("SHARED"), "../../../shared") + "/data/crds/multicluster.x-k8s.io_clusterprofiles.yaml")
	if errors.Is(err, fs.ErrNotExist) {
		t.Skip("the upstream CRD is not beside the repository")
	}
	must(t, errors.Join(err, yaml.Unmarshal(text, &upstream)))
	return upstream
}

func TestDefinitionMatchesUpstream(t *testing.T) {
	var ours crd
	must(t, yaml.Unmarshal(profileDefinition, &ours))
	var identities [2]string
	var shapes [2]shape
	for i, c := range []crd{ours, upstreamDefinition(t)} {
		version := c.Spec.Versions[0]
		identities[i] = fmt.Sprint(c.Spec.Group, c.Spec.Scope, c.Spec.Names, version.Name, version.Subresources)
		must(t, json.Unmarshal(version.Schema.OpenAPIV3Schema, &shapes[i]))
	}
	wantSame(t, identities[0], identities[1])
	shapes[0].Open = true // the server itself keeps apiVersion, kind and metadata
	compareShapes(t, "", shapes[0], shapes[1])
}

func compareShapes(t *testing.T, path string, ours, upstream shape) {
	wantSame(t, fmt.Sprint(path, ours.Type, ours.Required), fmt.Sprint(path, upstream.Type, upstream.Required))
	for name, field := range ours.Properties {
		compareShapes(t, path+"."+name, field, upstream.Properties[name])
	}
	for name := range upstream.Properties {
		if _, kept := ours.Properties[name]; !kept && !ours.Open {
			t.Errorf("%s.%s would be dropped", path, name)
		}
	}
	if ours.Items != nil && upstream.Items != nil {
		compareShapes(t, path+"[]", *ours.Items, *upstream.Items)
	}
}

func TestMembersFitUpstream(t *testing.T) {
	text := string(upstreamDefinition(t).Spec.Versions[0].Schema.OpenAPIV3Schema)
	// A field that is itself called properties has a description first.
	closed := regexp.MustCompile(`"properties":\{"\w+":\{`).ReplaceAllString(text, `"additionalProperties":false,$0`)
	strict, err := jsonschema.CompileString("upstream.json", closed)
	must(t, err)
	w := newWorld(t)
	w.start("fed")
	w.join("fed", "west")
	member, err := registry{w.server(w.endpoint("fed")).api}.profileRef("west").Get(t.Context())
	must(t, err)
	must(t, strict.Validate(member.Meta().Object))
}
