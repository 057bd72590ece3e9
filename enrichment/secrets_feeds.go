package enrichment

import (
	"slices"
	"strings"

	"installer/internal/doc"
)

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
