package enrichment

import (
	"net/url"
	"regexp"
	"slices"
	"strings"

	"installer/internal/doc"
	"installer/internal/secret"
)

// secretName matches the keys of secrets where the schema leaves the keys to the user.
var secretName = regexp.MustCompile(`(?i)(^auth|^pass|authorization|` + secret.NameEnding + `)$`)

var environmentName = regexp.MustCompile(`\benv(?:\.|\[\s*['"])(\w+)`)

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
	files := []*doc.Node{e.service("cri", "containerdConfig")}
	for _, hosts := range e.service("cri", "containerdRegistriesConfig").Fields() {
		files = append(files, hosts)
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

	known := map[string]bool{}
	for _, value := range e.secrets() {
		known[value.Reveal()] = true
	}
	e.root.Get("values").Walk(func(n *doc.Node) {
		if known[n.Text] || secretName.MatchString(n.Key) && !n.Is(doc.Bool) {
			n.Walk(mark)
		}
	})
	e.root.Walk(func(n *doc.Node) {
		if n.Secret || n.Template != "" && shown(n) != n.Text {
			e.markSources(n)
		}
		if n.URLPassword() == "" && e.readsSecret(n) {
			mark(n)
		}
		if slices.ContainsFunc(e.environmentSecrets(n), func(value secret.Value) bool { return strings.Contains(shown(n), value.Reveal()) }) {
			mark(n)
		}
		if n.Typed() && n.Text == secret.Mask && n.Secret {
			e.warn(n, "this is the mask that `installer config` prints; put the real secret back")
		}
	})
}

// markSecretFlags goes by the end of a flag's name. A switch such as --enable-token is no secret.
func (e *enricher) markSecretFlags() {
	for _, section := range []string{"kubeadm", "kubeadm_patches"} {
		e.service(section).Walk(func(n *doc.Node) {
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

// readsSecret reports whether a template names a secret, such as node_defaults.password.
func (e *enricher) readsSecret(n *doc.Node) bool {
	return slices.ContainsFunc(e.sources[n], func(source *doc.Node) bool { return source.Secret && !e.ingredients[source] })
}

// environmentSecrets returns what a template reads from variables that are named like secrets.
func (e *enricher) environmentSecrets(n *doc.Node) (values []secret.Value) {
	for _, match := range environmentName.FindAllStringSubmatch(n.Template, -1) {
		if value := e.options.Env[match[1]]; value != "" && secretName.MatchString(match[1]) {
			values = append(values, secret.Value(value))
		}
	}
	return values
}

// secrets returns the texts to mask in all output.
func (e *enricher) secrets() []secret.Value {
	var values []secret.Value
	e.root.Walk(func(n *doc.Node) {
		values = append(values, e.environmentSecrets(n)...)
		if n.Secret && !e.ingredients[n] {
			values = append(values, secret.Value(n.Text))
		} else if strings.Contains(n.Text, "@") {
			decoded, _ := url.PathUnescape(n.URLPassword())
			values = append(values, secret.Value(n.URLPassword()), secret.Value(decoded))
		}
	})
	slices.Sort(values)
	return slices.DeleteFunc(slices.Compact(values), func(value secret.Value) bool { return value == "" })
}
