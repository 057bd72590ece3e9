package catalog

import _ "embed"

// Field is a value in the configuration file of the kubelet or kube-proxy.
type Field struct {
	// Type is struct, list, map, duration, nanoseconds (a duration or a count), quantity, or a basic type of Go.
	Type string `json:"type"`
	// Pointer says that the program tells the type's zero from no value.
	Pointer bool     `json:"pointer,omitempty"`
	Values  []string `json:"values,omitempty"`
	// First and Last are zero where the field reaches the oldest or the newest known minor.
	First Minor `json:"first,omitempty"`
	Last  Minor `json:"last,omitempty"`
}

// In a field's path, these steps stand for each item of a list and each value of a map.
const (
	EachItem  = "[]"
	EachValue = "*"
)

//go:embed fields.yaml
var fieldsText []byte

var fields = embedded[map[string]map[string]Field](fieldsText)

// Fields returns the fields of "kubelet" or "kube-proxy" in all known minors, by their dotted paths.
func Fields(program string) map[string]Field { return fields()[program] }
