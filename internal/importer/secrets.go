package importer

import (
	"regexp"
	"slices"
	"strings"

	"installer/internal/doc"
	"installer/internal/secret"
	"installer/schema"
)

var (
	secretKey = regexp.MustCompile(`(?i)(^auth|^pass|^headers|header|authorization|` + secret.NameEnding + `)$`)
	// A variable's name is anybody's choice, so more of them count.
	secretVariable = regexp.MustCompile(`(?i)key|pass|pwd|secret|token|cred|auth|dsn|header`)
	urlQuery       = regexp.MustCompile(`://\S*\?.`)
)

func looksSecret(text string) bool {
	return secret.MaskSuspects(text) != text || urlQuery.MatchString(text) || strings.Contains(text, "PRIVATE KEY")
}

// holdsSecret errs towards yes, since what is left out stays as it runs.
func holdsSecret(n *doc.Node) bool {
	name := n.Key[strings.LastIndex(n.Key, ".")+1:]
	switch {
	case looksSecret(n.Key) || strings.Contains(n.Key, ".registry.auths.") || looksSecret(n.Text):
		return true
	case n.Key == "value":
		return secretVariable.MatchString(n.Parent.Get("name").String())
	case n.Is(doc.Map) && name == "authorization": // the kubelet's section
		return false
	}
	return secretKey.MatchString(name) && n.Text != "true" && n.Text != "false"
}

var hostsFile = regexp.MustCompile(`\.containerdRegistriesConfig$`)

// withholdSecrets takes them out of what was read from a cluster that we did not make.
func (d *draft) withholdSecrets() {
	var found []*doc.Node
	d.root.Walk(func(n *doc.Node) {
		if n.Parent == nil || !holdsSecret(n) {
			return
		}
		setting := settingOf(n)
		for above := setting; above != nil && above.Parent != nil; above = above.Parent {
			if hostsFile.MatchString(above.Parent.Path()) { // a registry's file is written as a whole
				setting = above
			}
		}
		within := func(outer *doc.Node) bool { return strings.HasPrefix(setting.Path()+".", outer.Path()+".") }
		if setting != nil && !slices.ContainsFunc(found, within) {
			found = append(found, setting)
		}
	})
	for _, n := range found {
		d.leftAlone.add("%s, which seems to hold a secret. For new nodes to get it, add it with a template such as %s",
			strings.Split(n.Path(), "?")[0], fromEnv("NAME"))
	}
	for _, n := range found {
		remove(n)
	}
}

var notInName = regexp.MustCompile(`[^A-Z0-9]+`)

// askForSecrets replaces each mask in a stored file with a variable, so that the file fails to load without it.
func (d *draft) askForSecrets() {
	taken := map[string]bool{}
	d.root.Walk(func(n *doc.Node) {
		if !strings.Contains(n.Text, secret.Mask) {
			return
		}
		variable := func() string {
			name := strings.Trim(notInName.ReplaceAllString(strings.ToUpper(n.Path()), "_"), "_")
			for taken[name] {
				name += "_NEXT"
			}
			taken[name] = true
			return fromEnv(name)
		}
		parts := strings.Split(n.Text, secret.Mask)
		if schema.IsTemplate(n.Text) { // the mask may be inside an expression, so the variable stands for the result
			parts = []string{"", ""}
		}
		n.Text = asText(parts[0])
		for _, part := range parts[1:] {
			n.Text += variable() + asText(part)
		}
		d.comments[n] = "A secret, which the hosts' copy of the inventory does not have."
		if path := n.Parent.Get("path").String(); n.Key == "content" {
			d.comments[n] = "Not printed, since it is private. It must be what " + path + " holds on the hosts, to the byte."
		}
	})
}
