package enrichment

import (
	"fmt"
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
	// sources holds the values that each template read, and ingredients those that are hidden only for going into a secret.
	sources     map[*doc.Node][]*doc.Node
	ingredients map[*doc.Node]bool
	// views holds lists and maps as templates see them, until a stage changes the tree.
	views map[*doc.Node]any
}

func newTemplates() templates {
	return templates{
		engine: jinja.New(), pending: map[*doc.Node]schema.Rule{}, sources: map[*doc.Node][]*doc.Node{},
		ingredients: map[*doc.Node]bool{}, views: map[*doc.Node]any{},
	}
}

// text returns a scalar's rendered text, or "" if it is absent or unusable.
func (e *enricher) text(n *doc.Node) string {
	e.render(n)
	if _, unrendered := e.pending[n]; unrendered || e.refused[n] {
		return ""
	}
	return n.String()
}

func (e *enricher) flag(n *doc.Node) bool {
	value, _ := doc.ParseBool(e.text(n))
	return value
}

func (e *enricher) number(n *doc.Node) int {
	e.render(n)
	value, _ := n.Value().(int)
	return value
}

// items returns a list's items, having dropped those that render as nothing.
func (e *enricher) items(list *doc.Node) []*doc.Node {
	if slices.ContainsFunc(list.List(), e.rendersBlank) {
		for _, item := range list.Items[:min(list.MergeAt, len(list.Items))] {
			if e.rendersBlank(item) {
				list.MergeAt--
			}
		}
		list.Items = slices.DeleteFunc(slices.Clone(list.Items), e.rendersBlank)
	}
	return list.List()
}

func (e *enricher) texts(list *doc.Node) []string {
	var texts []string
	for _, item := range e.items(list) {
		texts = append(texts, e.text(item))
	}
	return texts
}

func (e *enricher) rendersBlank(n *doc.Node) bool {
	if n.Short != nil {
		n = n.Short
	}
	if slices.Contains(e.chain, n) {
		return false
	}
	e.render(n)
	return n.Template != "" && strings.TrimSpace(n.Text) == ""
}

func (e *enricher) renderAll(root *doc.Node) {
	root.Walk(func(n *doc.Node) {
		e.render(n)
		e.items(n)
	})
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
	template, err := e.engine.Parse(n.Text)
	if err != nil {
		e.refuseTemplate(n, "the template is malformed", err)
		return
	}
	e.chain = append(e.chain, n)
	scope, unset := e.scope(n, template.References)
	e.chain = e.chain[:len(e.chain)-1]
	if slices.ContainsFunc(e.sources[n], func(source *doc.Node) bool { return source.IsScalar() && e.refused[source] }) || e.refused[n] {
		e.refused[n] = true // the cause has its own message
		return
	}
	text, err := template.Render(scope)
	if err != nil {
		i := slices.IndexFunc(unset, func(name unsetName) bool { return jinja.Misses(err, name.last) })
		switch {
		case i < 0:
			e.refuseTemplate(n, "the template fails", err)
			return
		case !unset[i].environment || !isSparePassword(n):
			e.refuse(n, "%s", unset[i].message)
			return
		}
		e.warn(n, "%s, so only the keyfile is used", unset[i].message)
		text = ""
	}
	delete(e.pending, n)
	n.Template, n.Text = n.Text, text
	rule.Coerce(n)
}

// isSparePassword reports whether a value is an SSH password with a keyfile beside it. KubeMarine's own examples have both,
// and read the password from a variable that need not be set.
func isSparePassword(n *doc.Node) bool {
	return n.Key == "password" && n.Secret && n.Parent.Get("keyfile") != nil
}

// refuseTemplate gives the end of the library's message, where the cause is. That can quote values, so a secret's is left out.
func (e *enricher) refuseTemplate(n *doc.Node, what string, err error) {
	cause := []rune(strings.Join(strings.Fields(err.Error()), " "))
	if n.Secret || secretName.MatchString(n.Key) || e.readsSecret(n) {
		e.refuse(n, "%s; if {{ or {%% is part of the secret itself, put it between {%% raw %%} and {%% endraw %%}", what)
	} else if _, tail, long := strings.Cut(string(cause[max(len(cause)-160, 0):]), ": "); long && len(cause) > 160 {
		e.refuse(n, "%s: %s", what, tail)
	} else {
		e.refuse(n, "%s: %s", what, string(cause[max(len(cause)-160, 0):]))
	}
}

// unsetName is a reference that leads nowhere. That is an error only if the template goes on to use it.
type unsetName struct {
	last, message string
	environment   bool
}

// scope gathers the values that a template refers to.
func (e *enricher) scope(template *doc.Node, references [][]any) (jinja.Scope, []unsetName) {
	scope := jinja.Scope{}
	var unset []unsetName
	for _, reference := range references {
		if reference[0] == "env" {
			scope["env"] = e.options.Env
			if len(reference) > 1 {
				name := fmt.Sprint(reference[1])
				if _, set := e.options.Env[name]; !set {
					unset = append(unset, unsetName{name, "the environment variable " + name + " is not set", true})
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
			scope.Put(append(slices.Clip(reference[:depth]), nil), nil) // so that the library names the key that is missing
		}
		last := fmt.Sprint(reference[depth])
		unset = append(unset, unsetName{last, doc.JoinPath(n.Path(), last) + " is not set" + diag.Suggest(last, n.Keys()), false})
	}
	return scope, unset
}

// follow returns the deepest value on a reference and the number of steps to it, with the defaults there filled in.
func (e *enricher) follow(reference []any) (*doc.Node, int) {
	var keys []string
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
	for _, step := range reference {
		keys = append(keys, fmt.Sprint(step))
	}
	// The file's own scalars need no stage, except the version, which is read in its full form.
	if n, _ := walk(); !n.IsScalar() || n.Key == "kubernetesVersion" {
		e.runFor(strings.Join(keys, "."))
	}
	return walk()
}

// view returns a value as a template sees it. A list or map leaves out the templates in it that are waiting for this one.
func (e *enricher) view(n *doc.Node, named bool) (view any, complete bool) {
	if n.IsScalar() {
		if named || !slices.Contains(e.chain, n) {
			e.render(n)
		}
		if _, unrendered := e.pending[n]; unrendered {
			return nil, false
		}
		if number, ok := n.Value().(float64); ok && strconv.FormatFloat(number, 'f', -1, 64) != n.Text {
			return n.Text, true // 1.30 is a version
		}
		return n.Value(), true
	}
	if known, ok := e.views[n]; ok {
		return known, true
	}
	complete = true
	list, fields := []any{}, map[string]any{}
	for _, item := range e.items(n) {
		inner, ok := e.view(item, false)
		if complete = complete && ok; ok || inner != nil {
			list = append(list, inner)
		}
	}
	for key, field := range n.Fields() {
		inner, ok := e.view(field, false)
		if complete = complete && ok; ok || inner != nil {
			fields[key] = inner
		}
	}
	if view = fields; n.Is(doc.List) {
		view = list
	}
	if complete {
		e.views[n] = view
	}
	return view, complete || named
}
