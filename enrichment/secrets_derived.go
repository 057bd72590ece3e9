package enrichment

import (
	"path/filepath"
	"slices"
	"strings"

	"installer/internal/doc"
	"installer/internal/inventory"
	"installer/internal/jinja"
	"installer/internal/secret"
)

// markDerived makes a secret of each value that is computed from one.
func (e *enricher) markDerived() {
	e.tracer.OnRead = e.isSecret
	var texts []string
	e.root.Walk(func(n *doc.Node) {
		if e.derive(n) && n.Secret && !e.ingredients[n] {
			texts = append(texts, n.Text)
		}
	})
	// A default may be made from such a value, as the endpoint is from cluster_name.
	e.root.Walk(func(n *doc.Node) {
		if !n.Typed() && slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(n.Text, text) }) {
			n.Secret = true
		}
	})
}

// isSecret reports whether something that a template reads is a secret, or holds one as a URL does.
func (e *enricher) isSecret(origin any) bool {
	if text, isFile := origin.(fileText); isFile {
		e.variables[string(text)] = true
		return true
	}
	n, ok := origin.(*doc.Node)
	if !ok {
		name, _ := origin.(envName)
		value := &doc.Node{Text: e.options.Env[string(name)]}
		if value.Text != "" && (secretName.MatchString(string(name)) || e.known[value.Text] || e.feeds[name]) {
			e.variables[value.Text] = true
			return true
		}
		return shown(value) != value.Text
	}
	if e.feeds[n] {
		return true
	}
	if n.Is(doc.List) {
		return slices.ContainsFunc(n.Items, func(item *doc.Node) bool { return e.isSecret(item) })
	}
	e.derive(n)
	if n.Secret && e.ingredients[n] && !e.derived[n] {
		return false
	}
	return shown(n) != n.Text
}

// derive marks a value if its template has used a secret, and reports whether it has.
func (e *enricher) derive(n *doc.Node) bool {
	if derived, done := e.derived[n]; done || n.Template == "" {
		return derived
	}
	e.derived[n] = false
	var used []string
	for origin := range e.renderings[n].reads {
		if e.isSecret(origin) {
			used = append(used, e.textOf(origin))
		}
	}
	if used == nil {
		return false
	}
	e.derived[n] = true
	parts := trace(e.tracer, n.Template, e.renderings[n].scope)
	// A URL stays readable if each part is within what is masked in it, or is a URL that was copied whole.
	exposed := func(part string) bool {
		return strings.Contains(shown(n), part) || strings.ContainsAny(part, "/@") && !isCopiedURL(part, used)
	}
	if !n.Secret && (shown(n) == n.Text || len(parts) == 0 || slices.ContainsFunc(parts, exposed)) {
		n.Secret, e.ingredients[n], e.tainted[n] = true, tooCommon(n.Text), true
	}
	for _, part := range parts {
		e.parts[part] = e.parts[part] || !isCopiedURL(part, used)
	}
	return true
}

func (e *enricher) textOf(origin any) string {
	if name, ok := origin.(envName); ok {
		return e.options.Env[string(name)]
	}
	n, isNode := origin.(*doc.Node)
	if !isNode || n.Secret {
		return ""
	}
	return n.Text
}

func isCopiedURL(part string, used []string) bool {
	return shown(&doc.Node{Text: part}) != part && slices.Contains(used, part)
}

func tooCommon(text string) bool {
	_, isSwitch := doc.ParseBool(strings.TrimSpace(text))
	return isSwitch || len(strings.TrimSpace(text)) < shortestMasked
}

// trace returns the parts of a template's result that are computed from secrets.
func trace(engine *jinja.Engine, text string, scope jinja.Scope) []string {
	template, err := engine.Parse(text)
	if err != nil {
		return nil
	}
	return slices.DeleteFunc(template.Derived(scope), func(part string) bool { return part == "" })
}

// traceTemplateFiles finds what the plugins' template files compute from secrets, since a plan shows their objects.
// A file that cannot be read or rendered is reported by the step that needs it.
func (e *enricher) traceTemplateFiles(cluster *inventory.Cluster) {
	scope := jinja.Scope{}
	for name, value := range cluster.Plugins.Scope {
		scope[name] = value
	}
	scope["env"] = e.environment
	for _, plugin := range cluster.Plugins.Enabled {
		for _, step := range plugin.Steps {
			if !step.File.Render {
				continue
			}
			paths, _ := filepath.Glob(step.File.Source)
			for _, path := range slices.Compact(append(paths, step.File.Source)) { // a name may hold a [
				text, _ := read(path)
				engine := jinja.New() // each file has the limits to itself
				engine.OnRead = e.isSecret
				for _, part := range trace(engine, string(text), scope) {
					e.parts[part] = true
				}
			}
		}
	}
}

// derivedSecrets returns the texts to mask for the templates' sake.
func (e *enricher) derivedSecrets() (values []secret.Value) {
	for text := range e.variables {
		values = append(values, secret.Value(text))
	}
	if len(e.parts) == 0 {
		return values
	}
	// A loop over a map that has a secret in it yields the keys and the other values too.
	public := map[string]bool{}
	e.root.Walk(func(n *doc.Node) {
		if public[n.Key] = true; !n.Secret && n.Template == "" {
			public[n.Text] = true
		}
	})
	for part, masked := range e.parts {
		if masked && !public[part] && !tooCommon(part) {
			values = append(values, secret.Value(part))
		}
	}
	return values
}

// markFeeds notes what a secret is made from, so that no other template gives it away.
// A private file is passed over: most of what goes into one is names and addresses.
func (e *enricher) markFeeds(n *doc.Node) {
	if strings.HasPrefix(n.Path(), "files[") {
		return
	}
	for origin := range e.renderings[n].reads {
		if n.Secret || e.goesIntoLogin(n, origin) {
			e.feed(origin)
		}
	}
}

// goesIntoLogin reports whether a value goes into the login of a URL or of a balancer's configuration.
func (e *enricher) goesIntoLogin(n *doc.Node, origin any) bool {
	visible := n.Shown()
	if n.Key == "config" {
		visible = shown(n)
	}
	if visible == n.Text {
		return false
	}
	e.tracer.OnRead = func(read any) bool { return read == origin }
	parts := trace(e.tracer, n.Template, e.renderings[n].scope)
	return slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(visible, part) })
}

func (e *enricher) feed(origin any) {
	n, isNode := origin.(*doc.Node)
	if e.feeds[origin] || isNode && !strings.HasPrefix(n.Path(), "values.") {
		return
	}
	value := &doc.Node{Text: e.textOf(origin)}
	if _, isSwitch := doc.ParseBool(value.Text); isSwitch || shown(value) != value.Text {
		return // a URL has its own login masked
	}
	e.feeds[origin] = true
	n.Walk(func(part *doc.Node) {
		e.feed(part)
		for inner := range e.renderings[part].reads {
			e.feed(inner)
		}
	})
}
