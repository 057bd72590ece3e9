package enrichment

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"installer/internal/diag"
	"installer/internal/doc"
	"installer/internal/jinja"
	"installer/schema"
)

// maxChain bounds how many templates can wait on one another.
const maxChain = 100

// templates is the state of rendering. A template is rendered when its value is first read, so it can use defaults that
// depend on other templates.
type templates struct {
	engine *jinja.Engine
	// pending holds the templates that are not rendered yet, and chain those that are being rendered.
	pending map[*doc.Node]schema.Rule
	chain   []*doc.Node
	// sources holds the values that each template names, and renderings how each was rendered.
	sources    map[*doc.Node][]*doc.Node
	renderings map[*doc.Node]rendering
	// failed holds the templates that have no result through a fault of their own, or of one that they read.
	failed map[*doc.Node]bool
	// views holds lists and maps as templates see them, until a stage changes the tree.
	views       map[*doc.Node]any
	environment *jinja.Map
}

// rendering is what a template was given, and what it used of that: nodes, environment variables and files.
type rendering struct {
	scope jinja.Scope
	reads map[any]bool
}

// envName is the origin of a value that comes from the environment.
type envName string

// errFailedSource stands in a view for a template that has failed, and has its own message.
var errFailedSource = errors.New("it reads a value whose template fails")

func newTemplates(env map[string]string) templates {
	t := templates{
		engine: jinja.New(), pending: map[*doc.Node]schema.Rule{}, sources: map[*doc.Node][]*doc.Node{},
		renderings: map[*doc.Node]rendering{}, failed: map[*doc.Node]bool{}, views: map[*doc.Node]any{},
		environment: jinja.NewMap(),
	}
	for _, name := range slices.Sorted(maps.Keys(env)) {
		t.environment.Set(name, jinja.Watched{Value: env[name], Origin: envName(name)})
	}
	return t
}

func (e *enricher) render(n *doc.Node) {
	rule, pending := e.pending[n]
	if !pending || e.refused[n] {
		return
	}
	if start := slices.Index(e.chain, n); start >= 0 {
		var paths []string
		for _, link := range e.chain[start:] {
			paths = append(paths, link.Path())
		}
		e.refuse(n, "the template depends on itself: %s -> %s", strings.Join(paths, " -> "), n.Path())
		return
	}
	if len(e.chain) >= maxChain {
		e.refuse(n, "templates wait on one another past the limit of %d", maxChain)
		return
	}
	text, ok := e.options.rescued.result(n)
	if !ok {
		text, ok = e.evaluate(n)
	}
	if ok {
		delete(e.pending, n)
		n.Template, n.Text = n.Text, rule.Trim(text)
		rule.Coerce(n)
	}
}

// evaluate returns a template's result, or reports why it has none.
func (e *enricher) evaluate(n *doc.Node) (text string, ok bool) {
	template, err := e.engine.Parse(n.Text)
	if err != nil {
		e.failed[n] = true
		e.refuse(n, "%s", templateMessage(n, "the template is malformed", err))
		return "", false
	}
	e.chain = append(e.chain, n)
	scope, unset := e.scope(n, template.References)
	e.chain = e.chain[:len(e.chain)-1]
	for _, source := range e.sources[n] {
		if source.IsScalar() && e.refused[source] { // the cause has its own message
			e.refused[n], e.failed[n] = true, e.failed[source]
		}
	}
	if e.refused[n] {
		return "", false
	}
	reads := map[any]bool{}
	e.renderings[n] = rendering{scope, reads}
	e.engine.OnRead = func(origin any) bool {
		reads[origin] = true
		return false // which values are secrets is known only later
	}
	if text, err = template.Render(scope); err == nil {
		return text, true
	}
	var file unreadable
	var missing *jinja.UnsetError
	i := slices.IndexFunc(unset, func(name unsetName) bool {
		return errors.As(err, &missing) && slices.Equal(missing.Reference, name.reference)
	})
	switch {
	case errors.Is(err, errFailedSource):
		e.refused[n], e.failed[n] = true, true
	case errors.As(err, &file): // like an unset variable, this is no fault of the template's
		e.refuse(n, "the template cannot read its file: %v", file)
	case i < 0:
		e.failed[n] = true
		e.refuse(n, "%s", templateMessage(n, "the template fails", err))
	case unset[i].reference[0] == "env" && isSparePassword(n):
		e.warn(n, "%s, so only the keyfile is used", unset[i].message)
		return "", true
	case len(unset[i].reference) == 1:
		e.refuse(n, "%s", withChartHint(n, unset[i].message))
	default:
		e.refuse(n, "%s", unset[i].message)
	}
	return "", false
}

// isSparePassword reports whether a value is an SSH password with a keyfile beside it.
// KubeMarine's own examples have both, and read the password from a variable that need not be set.
func isSparePassword(n *doc.Node) bool {
	return n.Key == "password" && n.Secret && n.Parent.Get("keyfile") != nil
}

// templateMessage leaves out a secret's cause, since that quotes the template.
func templateMessage(n *doc.Node, what string, err error) string {
	if n.Secret || secretName.MatchString(n.Key) {
		return what + "; if {{ or {% is part of the secret itself, put it " + rawTags
	}
	return withChartHint(n, what+": "+strings.Join(strings.Fields(err.Error()), " "))
}

// unsetName is a reference that leads nowhere. That is an error only if the template goes on to use it.
type unsetName struct {
	reference []any
	message   string
}

// scope gathers the values that a template refers to.
func (e *enricher) scope(template *doc.Node, references [][]any) (jinja.Scope, []unsetName) {
	scope := jinja.Scope{}
	var unset []unsetName
	for _, reference := range references {
		if reference[0] == "file" {
			scope["file"] = e.fileFunction(template)
			continue
		}
		if reference[0] == "env" {
			scope["env"] = e.environment
			if len(reference) > 1 {
				name := fmt.Sprint(reference[1])
				if _, set := e.options.Env[name]; !set {
					unset = append(unset, unsetName{reference[:2], "the environment variable " + name + " is not set"})
				}
			}
			continue
		}
		n, depth := e.follow(reference)
		if depth > 0 && (depth == len(reference) || n.IsScalar()) {
			e.sources[template] = append(e.sources[template], n)
			if view, usable := e.view(n, true); usable {
				scope.Put(reference[:depth], view)
			}
			continue
		}
		if depth > 0 {
			scope.Put(append(slices.Clip(reference[:depth]), nil), nil) // so that the error names the key that is missing
		}
		last := fmt.Sprint(reference[depth])
		message := doc.JoinPath(n.Path(), last) + " is not set" + diag.Suggest(last, n.Keys())
		unset = append(unset, unsetName{reference[:depth+1], message})
	}
	return scope, unset
}

// follow returns the deepest value on a reference and the number of steps to it, with the defaults there filled in.
func (e *enricher) follow(reference []any) (*doc.Node, int) {
	walk := func() (n *doc.Node, depth int) {
		for n = e.root; depth < len(reference); depth++ {
			next := n.Get(fmt.Sprint(reference[depth]))
			if index, ok := reference[depth].(int); ok && n.Is(doc.List) {
				if next = n.Item(index); index < 0 {
					next = n.Item(len(n.Items) + index)
				}
			}
			if next == nil {
				break
			}
			n = next
		}
		return n, depth
	}
	var keys []string
	for _, step := range reference {
		keys = append(keys, fmt.Sprint(step))
	}
	// The file's own scalars need no stage, except the version, which is read in its full form.
	if n, _ := walk(); !n.IsScalar() || n.Key == "kubernetesVersion" {
		e.runFor(strings.Join(keys, "."))
	}
	return walk()
}

// view returns a value as a template sees it. A list or map leaves out the templates that are waiting for this one.
func (e *enricher) view(n *doc.Node, named bool) (view any, complete bool) {
	if n.IsScalar() {
		return e.scalarView(n, named)
	}
	if known, ok := e.views[n]; ok {
		return known, true
	}
	complete = true
	inner := func(n *doc.Node) any {
		view, ok := e.view(n, false)
		complete = complete && ok
		return view
	}
	switch {
	case n.Is(doc.List):
		view = listView(n, e.items(n), inner)
	case n == e.root: // its keys are names, to which the caller adds
		names := map[string]any{}
		for key, field := range n.Fields() {
			names[key] = inner(field)
		}
		return names, complete || named
	default:
		fields := jinja.NewMap()
		for key, field := range n.Fields() {
			if value := inner(field); value != nil {
				fields.Set(key, value)
			}
		}
		view = fields
	}
	if complete {
		e.views[n] = view
	}
	return view, complete || named
}

func (e *enricher) scalarView(n *doc.Node, named bool) (view any, complete bool) {
	if named || !slices.Contains(e.chain, n) {
		e.render(n)
	}
	value := n.Value()
	if _, unrendered := e.pending[n]; e.failed[n] {
		value = errFailedSource
	} else if unrendered {
		return nil, false
	} else if number, ok := value.(float64); ok && strconv.FormatFloat(number, 'f', -1, 64) != n.Text {
		value = n.Text // 1.30 is a version
	}
	return jinja.Watched{Value: value, Origin: n}, true
}

// listView watches a list of scalars as a whole. In a list of maps, each field is watched.
func listView(list *doc.Node, items []*doc.Node, view func(*doc.Node) any) any {
	var values []any
	var watch bool
	for _, item := range items {
		switch value := view(item).(type) {
		case nil:
		case jinja.Watched:
			if _, failed := value.Value.(error); failed {
				return value
			}
			values, watch = append(values, value.Value), true
		default:
			values = append(values, value)
		}
	}
	if watch {
		return jinja.Watched{Value: jinja.NewList(values), Origin: list}
	}
	return jinja.NewList(values)
}
