package schema

import (
	"strings"

	"installer/internal/doc"
)

// Trim takes from a template's result the space that its layout has left around a name, or around any other single
// line if that space has a line end. Secrets and free text stay as they are.
func (r Rule) Trim(result string) string {
	if r.has("x-text") || r.has("writeOnly") {
		return result
	}
	name := r.has("pattern") || r.has("enum") || r.has("x-group")
	if name || r.Kind() == doc.String && strings.Contains(result, "\n") {
		return strings.TrimSpace(result)
	}
	return result
}
