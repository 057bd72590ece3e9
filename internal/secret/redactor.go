package secret

import (
	"cmp"
	"encoding/base64"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// Redactor masks secrets in text: those it was told of, and those that have a shape of their own.
// It is safe for concurrent use.
type Redactor struct {
	shapes []shape

	mu    sync.RWMutex
	known []string
	lines lineSet
}

type shape struct {
	// hints make the common case, text with no secret, a few substring searches.
	hints []string
	// pattern matches the secret, or has it as its only group.
	pattern *regexp.Regexp
}

// NewRedactor returns a Redactor that knows values.
func NewRedactor(values ...Value) *Redactor {
	const (
		pemBegin = `-----BEGIN [A-Z0-9 ]*PRIVATE KEY-----`
		pemEnd   = `-----END [A-Z0-9 ]*PRIVATE KEY-----`
		userLine = `(?m)^[-+]?[ \t]*user[ \t]+\S+(?:[ \t]+groups[ \t]+\S+)?`
		word     = `("[^"\n]*"|'[^'\n]*'|\S+)`
	)
	r := &Redactor{shapes: []shape{
		// Output that was cut short may hold only the start of a key, or only its end.
		{[]string{"PRIVATE KEY"}, regexp.MustCompile(`(?s)` + pemBegin + `.*?(?:` + pemEnd + `|\z)`)},
		{[]string{"PRIVATE KEY"}, regexp.MustCompile(`(?:[A-Za-z0-9+/=]+\s+)*` + pemEnd)},
		{[]string{"key-data"}, regexp.MustCompile(`client-key-data"?:\s*"?([A-Za-z0-9+/=]+)`)},
		{[]string{"certificate-key", "certificateKey", "certificate key"},
			regexp.MustCompile(`certificate(?:-key|Key| key)["=:\s]+([0-9a-f]{64})`)},
		// In an operator's own haproxy.cfg or keepalived.conf, which a plan may show.
		{[]string{"auth_pass"}, regexp.MustCompile(`\bauth_pass[ \t]+` + word)},
		{[]string{"auth"}, regexp.MustCompile(`stats[ \t]+auth[ \t]+[^:\s]*:` + word)},
		{[]string{"password"}, regexp.MustCompile(userLine + `[ \t]+(?:insecure-)?password[ \t]+` + word)},
		// A bootstrap token.
		{[]string{"."}, regexp.MustCompile(`\b[a-z0-9]{6}\.[a-z0-9]{16}\b`)},
	}}
	r.Add(values...)
	return r
}

// Add makes values known, also as they look in a quoted string, in a shell word, in base64, and indented.
// The lines of a multi-line value are also known one by one, unless they are short or common.
func (r *Redactor) Add(values ...Value) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, value := range values {
		text := strings.TrimSpace(value.Reveal())
		if text == "" {
			continue
		}
		if strings.Contains(text, "\n") {
			r.lines.add(text)
		}
		quoted := strconv.Quote(text)
		r.known = append(r.known, strings.ReplaceAll(text, "\n", "\n  "), strings.ReplaceAll(text, "\n", "\n    "))
		r.known = append(r.known, text, quoted[1:len(quoted)-1],
			strings.ReplaceAll(text, "'", `'"'"'`), base64.StdEncoding.EncodeToString([]byte(value)))
	}
	slices.Sort(r.known)
	r.known = slices.Compact(r.known)
}

// Redact returns text with each secret replaced by Mask.
func (r *Redactor) Redact(text string) string {
	// All are found before any is masked: masking one could break up another that overlaps it.
	spans := r.findKnown(text)
	for _, s := range r.shapes {
		if !slices.ContainsFunc(s.hints, func(hint string) bool { return strings.Contains(text, hint) }) {
			continue
		}
		for _, match := range s.pattern.FindAllStringSubmatchIndex(text, -1) {
			spans = append(spans, span{match[len(match)-2], match[len(match)-1]})
		}
	}
	if len(spans) == 0 {
		return text
	}
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	var masked strings.Builder
	done := 0
	for _, s := range spans {
		if s.start >= done {
			masked.WriteString(text[done:s.start] + Mask)
		}
		done = max(done, s.end)
	}
	return masked.String() + text[done:]
}

type span struct{ start, end int }

func (r *Redactor) findKnown(text string) []span {
	r.mu.RLock()
	defer r.mu.RUnlock()
	spans := r.lines.find(text)
	for _, known := range r.known {
		for from := 0; ; from++ {
			at := strings.Index(text[from:], known)
			if at < 0 {
				break
			}
			from += at
			spans = append(spans, span{from, from + len(known)})
		}
	}
	return spans
}
