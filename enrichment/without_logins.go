package enrichment

import (
	"installer/internal/doc"
	"installer/internal/secret"
)

// withoutLogins returns what the user wrote as one file, with its templates rendered and its secrets masked.
// Comments are left out too, since they may hold an old password.
func (e *enricher) withoutLogins(secrets []secret.Value) string {
	shown := printable(e.root)
	dropDefaults(shown, e.root)
	redactor := redactorOf(secrets)
	shown.Walk(func(n *doc.Node) {
		if n.Is(doc.String) {
			n.Text = redactor.Redact(n.Text)
		}
	})
	text, _ := shown.YAML() // a tree of parsed values can be written
	return string(text)
}

// dropDefaults takes from a copy the keys that hold nothing of the user's, and reports whether any of theirs stay.
// A list stays whole, since it would otherwise replace the default items that it has merged.
func dropDefaults(shown, original *doc.Node) (typed bool) {
	for i, item := range original.Items {
		typed = dropDefaults(shown.Item(i), item) || typed
	}
	for key, value := range original.Fields() {
		if dropDefaults(shown.Get(key), value) {
			typed = true
		} else {
			shown.Delete(key)
		}
	}
	return typed || original.Typed()
}
