package secret

import (
	"regexp"
	"slices"
	"strings"
)

// A line of a secret is masked by itself from shortestLine bytes, or from shortestNamed if it looks like "token=x".
const shortestLine, shortestNamed = 12, 8

// boilerplate matches the lines that many files have. To mask them would garble other output, and hide nothing.
var boilerplate = regexp.MustCompile(`^(?:` + strings.Join([]string{
	`[^\pL\pN]*`,
	`\[+[A-Za-z][^\]=,]*\]+`,
	`-----(?:BEGIN|END) [A-Z0-9 ]+-----`,
	`(?:- )?"?[\w.-]+"?(?::|:? *[{\[|>]-?)`, // a key that opens a block
	`"?[\w.-]+"? *[:=] *(?i:true|false|yes|no),?`,
	`(?:- )?(?:apiVersion|kind|name|namespace|type): [\w./-]+`,
	`(?:After|Before|Wants|Requires|WantedBy|Type|Restart)=[\w .@-]+`,
	`#!.*|set -[a-z]+(?: pipefail)?|systemctl [\w .@-]+`,
}, "|") + `)$`)

var namedLine = regexp.MustCompile(`(?i)(?:^pass|` + NameEnding + `)["']?[ \t=:]+\S`)

// lineSet finds the lines of multi-line secrets in one pass over a text, however many there are.
type lineSet struct {
	lines map[string]bool
	// lengths holds the lengths of the lines, by their first shortestNamed bytes.
	lengths map[string][]int
}

func (s *lineSet) add(secret string) {
	if s.lines == nil {
		s.lines, s.lengths = map[string]bool{}, map[string][]int{}
	}
	for line := range strings.Lines(secret) {
		line = strings.TrimSpace(line)
		long := len(line) >= shortestLine || len(line) >= shortestNamed && namedLine.MatchString(line)
		if !long || boilerplate.MatchString(line) {
			continue
		}
		s.lines[line] = true
		if start := line[:shortestNamed]; !slices.Contains(s.lengths[start], len(line)) {
			s.lengths[start] = append(s.lengths[start], len(line))
		}
	}
}

func (s *lineSet) find(text string) (spans []span) {
	for at := 0; len(s.lines) > 0 && at+shortestNamed <= len(text); at++ {
		for _, length := range s.lengths[text[at:at+shortestNamed]] {
			if end := at + length; end <= len(text) && s.lines[text[at:end]] {
				spans = append(spans, span{at, end})
			}
		}
	}
	return spans
}
