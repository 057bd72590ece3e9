package enrichment

import (
	"net/url"
	"regexp"
	"slices"
	"strings"

	"installer/internal/doc"
	"installer/internal/inventory"
	"installer/internal/jinja"
	"installer/internal/secret"
)

// secretName matches the keys of secrets where the schema leaves the keys to the user.
var secretName = regexp.MustCompile(`(?i)(^auth|^pass|authorization|` + secret.NameEnding + `)$`)

// shortestMasked is the length from which a computed text is masked wherever it occurs.
// A shorter one would garble all output.
const shortestMasked = 4

// secrecy is what is known of secrets, beside each node's own mark.
type secrecy struct {
	// ingredients holds the values that are hidden in their own place only: those that go into a secret, and short ones.
	ingredients map[*doc.Node]bool
	// feeds holds the user's values and the environment's variables that a password or the like is made from.
	feeds map[any]bool
	// known holds the texts of the secrets that are not computed from others.
	known map[string]bool
	// derived says of each value that has been looked at whether it is computed from a secret.
	derived map[*doc.Node]bool
	// tainted holds the values that are secrets only because their templates read one.
	tainted map[*doc.Node]bool
	// parts holds what templates compute from secrets, and variables the secrets from the environment and from files.
	parts, variables map[string]bool
	tracer           *jinja.Engine
}

func newSecrecy() secrecy {
	return secrecy{
		ingredients: map[*doc.Node]bool{}, known: map[string]bool{}, derived: map[*doc.Node]bool{},
		parts: map[string]bool{}, variables: map[string]bool{}, feeds: map[any]bool{}, tracer: jinja.New(),
		tainted: map[*doc.Node]bool{},
	}
}

// A URL may hold a token as a user with no password, or in its query.
var (
	urlLoneUser = regexp.MustCompile(`(https?://)[^/?@:\s]+:?@`)
	urlQuery    = regexp.MustCompile(`(https?://[^?\s]+\?)\S+`)
)

// shown returns a scalar's text with its secrets masked, and whatever in a URL may be one.
func shown(n *doc.Node) string {
	text := n.Shown()
	if n.Key == "config" && strings.HasPrefix(n.Path(), "services.loadbalancer.") {
		text = secret.NewRedactor().Redact(text)
	}
	return urlQuery.ReplaceAllString(urlLoneUser.ReplaceAllString(text, "${1}"+secret.Mask+"@"), "${1}"+secret.Mask)
}

// markSecrets adds to the secrets that the schema names: registry credentials, and what the user's own names give away.
func (e *enricher) markSecrets() {
	mark := func(n *doc.Node) { n.Secret = n.Secret || n.IsScalar() }
	var files []*doc.Node
	for _, cri := range e.root.Select("services.cri", "pools.*.services.cri") {
		files = append(files, containerdFiles(cri)...)
	}
	for _, file := range files {
		for _, s := range tomlSettings(file) {
			if len(s.name) > 0 && secretName.MatchString(s.name[len(s.name)-1]) {
				s.value.Walk(mark)
			}
		}
	}
	e.service("kubeadm").Walk(func(n *doc.Node) {
		if value := n.Get("value"); value != nil && secretName.MatchString(n.Get("name").String()) {
			mark(value)
		}
	})
	e.markSecretFlags()
	e.markPrivateFiles()

	for _, value := range e.secrets() {
		e.known[value.Reveal()] = true
	}
	e.root.Get("values").Walk(func(n *doc.Node) {
		if e.known[n.Text] || secretName.MatchString(n.Key) && !n.Is(doc.Bool) {
			n.Walk(mark)
		}
	})
	var rendered []*doc.Node
	e.root.Walk(func(n *doc.Node) {
		if n.Template != "" && shown(n) != n.Text {
			rendered = append(rendered, n)
		}
	})
	for _, n := range rendered {
		e.markFeeds(n)
	}
	e.markDerived()
	for _, n := range rendered {
		e.markSources(n)
	}
	e.root.Walk(func(n *doc.Node) {
		if n.Typed() && n.Text == secret.Mask && n.Secret {
			e.warn(n, "this is the mask that `installer config` prints; put the real secret back")
		}
	})
}

// markSecretFlags goes by the end of a flag's name. A switch such as --enable-token is no secret.
func (e *enricher) markSecretFlags() {
	for _, section := range e.service().Select("kubeadm|kubeadm_patches") {
		section.Walk(func(n *doc.Node) {
			isFlag := n.Parent != nil && (n.Parent.Key == "extraArgs" || n.Parent.Key == "patch")
			if isFlag && n.IsScalar() && secretName.MatchString(n.Key) && n.Text != "true" && n.Text != "false" {
				n.Secret = true
			}
		})
	}
}

// markSources hides the user's variables that a secret was rendered from.
func (e *enricher) markSources(n *doc.Node) {
	for _, source := range e.sources[n] {
		source.Walk(func(part *doc.Node) {
			if part.IsScalar() && !part.Secret && strings.HasPrefix(part.Path(), "values.") {
				part.Secret, e.ingredients[part] = true, true
				e.markSources(part)
			}
		})
	}
}

// secrets returns the texts to mask in all output.
func (e *enricher) secrets() []secret.Value {
	values := e.derivedSecrets()
	e.root.Walk(func(n *doc.Node) {
		if n.Secret && !e.ingredients[n] {
			values = append(values, secret.Value(n.Text))
		} else if strings.Contains(n.Text, "@") {
			decoded, _ := url.PathUnescape(n.URLPassword())
			values = append(values, secret.Value(n.URLPassword()), secret.Value(decoded))
		}
	})
	for _, gate := range e.root.Select("rollout.gates[].http") {
		if address, err := url.Parse(gate.String()); err == nil && urlLoneUser.MatchString(gate.String()) {
			token := strings.TrimSuffix(address.User.String(), ":")
			values = append(values, secret.Value(token), secret.Value(address.User.Username()))
		}
	}
	slices.Sort(values)
	return slices.DeleteFunc(slices.Compact(values), func(value secret.Value) bool { return value == "" })
}

// maskProblems hides the secrets that a check has quoted.
func (e *enricher) maskProblems(secrets []secret.Value) {
	if len(e.problems) == 0 {
		return
	}
	redactor := redactorOf(secrets)
	for i, problem := range e.problems {
		e.problems[i].Message = redactor.Redact(problem.Message)
	}
}

func redactorOf(secrets []secret.Value) *secret.Redactor {
	tooShort := func(value secret.Value) bool { return len(value) < shortestMasked }
	return secret.NewRedactor(slices.DeleteFunc(slices.Clone(secrets), tooShort)...)
}

const privateKeyMark = "PRIVATE KEY-----"

// markPrivateFiles hides the content that a host's other users may not read.
func (e *enricher) markPrivateFiles() {
	for _, n := range e.root.Get("files").List() {
		var file inventory.File
		n.Decode(&file)
		content := n.Get("content")
		if file.Content != "" && (file.Private() || strings.Contains(file.Content, privateKeyMark)) {
			// To mask a text as short as "1" wherever it occurs would garble all output.
			content.Secret, e.ingredients[content] = true, len(strings.TrimSpace(file.Content)) < 8
		}
	}
}

// namesObject matches the keys that hold the name of a Secret, and not its content.
var namesObject = regexp.MustCompile(`(?i)^existing|(pull|tls)secret$`)

var secretObject = regexp.MustCompile(`\bkind"?: *["']?Secret\b`)

// markPluginSecret goes by names, since the keys of a chart's values are the chart's to choose.
func markPluginSecret(n *doc.Node) {
	const shortestNumber = 4 // to mask a shorter one wherever it occurs would garble all output
	if !n.Typed() || !n.Is(doc.String) && (!n.Is(doc.Int) || len(n.Text) < shortestNumber) {
		return
	}
	key := n.Key
	if key == "value" {
		key = n.Parent.Get("name").String()
	}
	n.Secret = n.Secret || secretName.MatchString(key) && !namesObject.MatchString(key) || key == "cloud.conf" ||
		strings.Contains(n.Text, privateKeyMark) || secretObject.MatchString(n.Text)
}
