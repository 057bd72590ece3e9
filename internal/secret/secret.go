// Package secret holds values that must never be printed.
package secret

// Mask stands in for a secret wherever one would be shown.
const Mask = "********"

// Value is text that formats and marshals as Mask.
type Value string

// Reveal returns the text itself, for a command's standard input or a protocol message.
func (v Value) Reveal() string { return string(v) }

func (v Value) String() string {
	if v == "" {
		return ""
	}
	return Mask
}

// GoString masks the value under %#v.
func (v Value) GoString() string { return v.String() }

// MarshalText masks the value in JSON and YAML.
func (v Value) MarshalText() ([]byte, error) { return []byte(v.String()), nil }
