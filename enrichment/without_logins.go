package enrichment

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"installer/internal/doc"
	"installer/internal/secret"
)

// shortestUnique is the length from which a secret is taken to stand nowhere by chance, as "ubuntu" does.
const shortestUnique = 12

// reference matches an expression that only names a value, a variable or a file.
var reference = regexp.MustCompile(
	`\{\{-?\s*(file\(("[^"]*"|'[^']*')\)|[a-z_]+(\.\w+|\[['"]?[\w.-]+['"]?\])*)(\s*\|\s*\w+)*\s*-?\}\}`)

// asTyped is the files as they were before any stage. Only that is sure to give the same inventory again.
type asTyped struct {
	root *doc.Node
	// scalars pairs each of its scalars with the one that the stages have worked on.
	scalars [][2]*doc.Node
}

func (t *asTyped) copy(n *doc.Node) *doc.Node {
	copied := &doc.Node{Kind: n.Kind, Text: n.Text, Merge: n.Merge, MergeAt: n.MergeAt}
	if n.IsScalar() {
		t.scalars = append(t.scalars, [2]*doc.Node{copied, n})
	}
	for _, item := range n.Items {
		copied.Append(t.copy(item))
	}
	copied.WriteMarker()
	for key, value := range n.Fields() {
		copied.Set(key, t.copy(value))
	}
	return copied
}

// withoutLogins returns what the user wrote as one file, with its secrets masked. Templates stay templates, since they
// may read anything from the environment or a file. Comments are left out, since they may hold an old password.
func (e *enricher) withoutLogins(secrets []secret.Value) string {
	var names strings.Builder
	inUse := map[*doc.Node]bool{}
	e.root.Walk(func(n *doc.Node) {
		if inUse[n] = n.IsScalar(); inUse[n] && n.Typed() && n.Template == "" && !isFreeText(n) {
			names.WriteString(shown(n) + "\n")
		}
	})
	// A short secret is looked for only in free text, and not at all if it is also part of a name or an address.
	isShort := func(value secret.Value) bool { return len(value) < shortestUnique }
	inNames := redactorOf(slices.DeleteFunc(slices.Clone(secrets), isShort))
	inText := redactorOf(slices.DeleteFunc(slices.Clone(secrets), func(value secret.Value) bool {
		return isShort(value) && strings.Contains(names.String(), value.Reveal())
	}))
	anywhere := redactorOf(secrets)
	for _, pair := range e.typed.scalars {
		copied, original := pair[0], pair[1]
		if masked := shown(original); masked != original.Text && original.Template == "" {
			copied.Kind, copied.Text = doc.String, masked
		} else if inUse[original] && original.Is(doc.String) {
			if copied.Kind = doc.String; filepath.IsAbs(original.Text) { // a local path must hold in any folder
				copied.Text = original.Text
			}
		}
		switch {
		case original.Template != "":
			copied.Kind, copied.Text = doc.String, e.maskedTemplate(original, inText)
		case !inUse[original]: // a stage has put something else in its place, so it has no mark
			if masked := anywhere.Redact(copied.Text); masked != copied.Text {
				copied.Kind, copied.Text = doc.String, masked
			}
		case !copied.Is(doc.String) || original.Key == "username":
		case isFreeText(original):
			copied.Text = inText.Redact(copied.Text)
		default:
			copied.Text = inNames.Redact(copied.Text)
		}
	}
	text, _ := e.typed.root.YAML() // a tree of parsed values can be written
	return string(text)
}

// isFreeText tells a command, a file or a flag from a name, a path or an address.
func isFreeText(n *doc.Node) bool { return n.Key == "content" || strings.ContainsAny(n.Text, " \t\n=") }

// maskedTemplate hides the secrets that are typed into a template, around its references.
func (e *enricher) maskedTemplate(n *doc.Node, redactor *secret.Redactor) string {
	var back []string
	text := reference.ReplaceAllStringFunc(n.Template, func(found string) string {
		back = append(back, fmt.Sprintf("\uE000%d\uE001", len(back)), found)
		return back[len(back)-2]
	})
	// A password's own template may hold a part of it, or a default.
	hidden := n.Secret && (!e.tainted[n] || e.feeds[n])
	if hidden && strings.TrimSpace(reference.ReplaceAllString(n.Template, "")) != "" {
		return secret.Mask
	}
	text = shown(&doc.Node{Text: text, Parent: n.Parent, Key: n.Key})
	return strings.NewReplacer(back...).Replace(redactor.Redact(text))
}
