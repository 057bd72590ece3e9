package secret

import (
	"regexp"
	"slices"
	"strings"
)

// NameEnding is a pattern for how the names of secrets end, in any case.
const NameEnding = `(?:password|passwd|passphrase|[-_.]pass|secret|token|` +
	`(?:api|access|secret|private|encryption|license)[-_]?key)`

// Each pattern's group is kept and the rest masked. None takes a closing quote or a backslash, so JSON stays JSON.
var suspects = []*regexp.Regexp{
	regexp.MustCompile(`(?im)^([ \t-]*[\w.-]*` + NameEnding + `[ \t]*[=:][ \t]*)[^\s"'|>{\[].*`),
	regexp.MustCompile(`(?i)(` + NameEnding + `\\?["']?[ \t]*[=:][ \t]*\\?["'])[^"'\\\n]+`),
	regexp.MustCompile(`(?i)(` + NameEnding + `(?:=|: )|--[\w-]*` + NameEnding + `[ \t]+|auth_pass[ \t]+)[^\s"'\\|>{\[]+`),
	// A container's variable, in YAML and in a plan's list of fields.
	regexp.MustCompile(`(?i)(` + NameEnding + `(?:["']?\n[ \t]*|\]\.)value:[ \t]*["']?)[^"'\\\n]+`),
	regexp.MustCompile(`(?i)(\bbearer[ \t]+|authorization\W{1,8}basic[ \t]+)[\w.~+/=-]{8,}`),
	regexp.MustCompile(`()\beyJ[\w-]{5,}\.[\w-]{5,}\.[\w-]*`), // a JSON web token
	regexp.MustCompile(`()\bLS0tLS1CRUdJT[A-Za-z0-9+/=]*`),    // PEM in base64
}

// No suspect matches a text that has none of these, in any case. The patterns are slow on a long text.
var clues = []string{"pass", "secret", "token", "key", "bearer", "authorization", "eyj", "ls0tls1"}

func hasClue(text string) bool {
	folded := strings.ToLower(strings.ToUpper(text)) // (?i) takes a long s for an s, too
	return slices.ContainsFunc(clues, func(clue string) bool { return strings.Contains(folded, clue) })
}

var urlLogin = regexp.MustCompile(`(://)[^/\s@"'\\]+@`)

// MaskSuspects hides what looks like a secret in text whose secrets we do not know: other programs' output, or what a
// cluster held before a change. It errs towards hiding, since reports and plans get passed around.
func MaskSuspects(text string) string {
	if hasClue(text) {
		for _, suspect := range suspects {
			text = suspect.ReplaceAllString(text, "${1}"+Mask)
		}
	}
	return urlLogin.ReplaceAllString(text, "${1}"+Mask+"@")
}
