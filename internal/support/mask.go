package support

import (
	"regexp"

	"installer/internal/secret"
)

const secretName = `(?:password|passwd|passphrase|secret|token|(?:api|access|secret|private)[-_]?key)`

// Each pattern's group is kept and the rest masked. None takes a closing quote or a backslash, so JSON stays JSON.
var suspects = []*regexp.Regexp{
	regexp.MustCompile(`(?im)^([ \t-]*[\w.-]*` + secretName + `[ \t]*[=:][ \t]*)[^\s"'|>{\[].*`),
	regexp.MustCompile(`(?i)(` + secretName + `\\?["']?[ \t]*[=:][ \t]*\\?["'])[^"'\\\n]+`),
	regexp.MustCompile(`(?i)(` + secretName + `(?:=|: )|--[\w-]*` + secretName + `[ \t]+|auth_pass[ \t]+)[^\s"'\\|>{\[]+`),
	regexp.MustCompile(`(?i)(\bbearer[ \t]+|authorization\W{1,8}basic[ \t]+)[\w.~+/=-]{8,}`),
	regexp.MustCompile(`()\beyJ[\w-]{5,}\.[\w-]{5,}\.[\w-]*`), // a JSON web token
	regexp.MustCompile(`()\bLS0tLS1CRUdJT[A-Za-z0-9+/=]*`),    // PEM in base64
}

var urlLogin = regexp.MustCompile(`(://)[^/\s@"'\\]+@`)

// mask hides what looks like a secret in other programs' output. It errs towards hiding, since a report leaves the site.
func mask(text string) string {
	for _, suspect := range suspects {
		text = suspect.ReplaceAllString(text, "${1}"+secret.Mask)
	}
	return urlLogin.ReplaceAllString(text, "${1}"+secret.Mask+"@")
}
