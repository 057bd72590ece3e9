package capi

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"al.essio.dev/pkg/shellescape"
)

// cloud-init renders all that Cluster API gives it as a Jinja template.
var jinjaMark = regexp.MustCompile(`\{[{%#]`)

var (
	endsShell    = regexp.MustCompile(`(?m)(^|[;&|{]|\b(then|else|do))\s*(exit|exec)\b`)
	numericOwner = regexp.MustCompile(`(^|:)\d+(:|$)`)
)

// survivesCloudInit reports whether text stays the same in a YAML block scalar that is rendered as a template.
func survivesCloudInit(text string) bool {
	unprintable := func(r rune) bool { return !unicode.IsPrint(r) && r != '\n' && r != '\t' }
	indented := strings.IndexFunc(text, unicode.IsSpace) == 0
	return utf8.ValidString(text) && !strings.ContainsFunc(text, unprintable) && !indented && !jinjaMark.MatchString(text)
}

// ownedByName returns the commands that give files their numeric owners, and leaves those files to root.
// At an owner whose name cloud-init cannot look up, it writes no further file, and kubeadm's comes last.
func (e *exporter) ownedByName(files []file) (commands []string) {
	for i, f := range files {
		if numericOwner.MatchString(f.Owner) {
			files[i].Owner = "root:root"
			commands = append(commands, shellescape.QuoteCommand([]string{"chown", "--", f.Owner, f.Path}))
		} else if f.Owner != "root" && f.Owner != "root:root" {
			e.note("%s belongs to %s, which the machines' image must already have, or they do not start", f.Path, f.Owner)
		}
	}
	return commands
}

func (e *exporter) commands(p pool, list string, hooks []string) []string {
	list = "hooks." + list
	if own := "pools." + p.node.Pool + "." + list; e.inventory.SetByUser[own] {
		list = own
	}
	var commands []string
	for i, command := range hooks {
		name := fmt.Sprintf("%s[%d]", list, i)
		if e.secrets.Redact(command) != command {
			e.note("the output holds a secret, in %s", name)
		}
		if strings.Contains(command, "INSTALLER_") {
			e.note("%s reads an INSTALLER_ variable, and Cluster API sets none", name)
		}
		if endsShell.MatchString(command) {
			e.note("%s may end the shell, which cloud-init shares between all commands and kubeadm; put it in ( )", name)
		}
		if jinjaMark.MatchString(command) {
			command = "{% raw %}" + command + "{% endraw %}"
			e.note("%s is wrapped in {%% raw %%}, so that cloud-init runs it as it is", name)
		}
		commands = append(commands, command)
	}
	return commands
}
