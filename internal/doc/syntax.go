package doc

import (
	"fmt"
	"regexp"
	"slices"
	"sort"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	utf "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"installer/internal/diag"
)

const (
	quoteTemplate = "a value that starts with a template needs quotes, as in '{{ env.NAME }}'"
	// maxSearched bounds the files that are parsed again and again to find the line at fault.
	maxSearched = 1 << 20
)

var (
	libraryError = regexp.MustCompile(`(?s)^yaml: (?:line (\d+): )?(.*)`)
	openQuote    = regexp.MustCompile(`(?:^\s*|[:-] +|[\[{,] *)(?:(")(?:[^"\\]|\\.)*|(')(?:[^']|'')*)$`)
	bareTemplate = regexp.MustCompile(`[:-] +\{[{%]`)
	secondColon  = regexp.MustCompile(`^[^#]*?: +[^\s"'\[{#][^#]*?:( |$)`)
	falseSpace   = regexp.MustCompile(`^ *(?:-|[^:#]*:)([^\PZ ])`)
	keyLine      = regexp.MustCompile(`:( |$)`)
)

func invisibleIndent(r rune) string {
	if r == '\t' {
		return "this line is indented with a tab; YAML takes only spaces"
	}
	return fmt.Sprintf("this line is indented with the invisible character %U; YAML takes only plain spaces", r)
}

// explainSyntax finds the place and the cause of the library's error,
// which has no column and often names the line where the enclosing block starts.
func explainSyntax(data []byte, err error) *diag.Diagnostic {
	parts := libraryError.FindStringSubmatch(err.Error())
	if parts == nil {
		return problemAt(1, 1, "%v", err)
	}
	number, _ := strconv.Atoi(parts[1])
	cause := parts[2]
	if strings.Contains(cause, "exceeded max depth") {
		return problemAt(max(number, 1), 1, "values are nested past the limit of %d levels", maxDepth)
	}
	text, _, _ := transform.Bytes(utf.BOMOverride(encoding.Nop.NewDecoder()), data)
	lines := strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text)), "\n")
	if containsAny(cause, "UTF-", "control characters", "surrogate", "Unicode character") {
		return explainEncoding(lines)
	}
	at := min(max(number, 1), len(lines)) - 1
	if len(text) <= maxSearched {
		at = firstFailure(lines, err)
		if problem := explainQuote(lines, at); problem != nil {
			return problem
		}
	}
	return explainLine(lines, at, cause)
}

func explainEncoding(lines []string) *diag.Diagnostic {
	const advice = "save the file as UTF-8, or as UTF-16 with a byte order mark"
	for i, line := range lines {
		column := 0
		for offset, r := range line {
			column++
			if r == utf8.RuneError || r == 0 {
				return problemAt(i+1, column, "byte 0x%02X is not UTF-8 text; %s", line[offset], advice)
			} else if unicode.IsControl(r) && !unicode.IsSpace(r) {
				return problemAt(i+1, column, "the control character %U is not allowed in YAML; remove it", r)
			}
		}
	}
	return problemAt(1, 1, "the file is not text; %s", advice)
}

func parseLines(lines []string) error {
	_, err := documents([]byte(strings.Join(lines, "\n") + "\n"))
	return err
}

// firstFailure returns the index of the first line after which the parser already fails in the same way.
func firstFailure(lines []string, err error) int {
	return sort.Search(len(lines)-1, func(i int) bool {
		failure := parseLines(lines[:i+1])
		return failure != nil && failure.Error() == err.Error()
	})
}

// explainQuote blames the quote that is still open at the failing line, or that swallowed the start of it.
func explainQuote(lines []string, at int) *diag.Diagnostic {
	for i, tries := at, 0; i >= 0 && tries < 3; i-- {
		match := openQuote.FindStringSubmatchIndex(lines[i])
		if match == nil {
			continue
		}
		tries++
		before, through := parseLines(lines[:i]), parseLines(lines[:i+1])
		open := func(err error) bool { return err != nil && strings.Contains(err.Error(), "unexpected end of stream") }
		if !open(before) && open(through) && (i == at || open(parseLines(lines[:at]))) {
			start := max(match[2], match[4])
			return problemAt(i+1, utf8.RuneCountInString(lines[i][:start])+1,
				"the quote %c opened here is not closed on its line", lines[i][start])
		}
	}
	return nil
}

// explainInvisible finds a character that only looks like a space.
func explainInvisible(lines []string, i int) *diag.Diagnostic {
	if i < 0 {
		return nil
	}
	rest := strings.TrimLeft(lines[i], " ")
	if first, _ := utf8.DecodeRuneInString(rest); isInvisible(first) {
		return problemAt(i+1, len(lines[i])-len(rest)+1, "%s", invisibleIndent(first))
	}
	if gap := falseSpace.FindStringSubmatchIndex(lines[i]); gap != nil {
		r, _ := utf8.DecodeRuneInString(lines[i][gap[2]:])
		return problemAt(i+1, utf8.RuneCountInString(lines[i][:gap[2]])+1,
			"the invisible character %U stands where a plain space must", r)
	}
	return nil
}

func containsAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

func explainLine(lines []string, at int, cause string) *diag.Diagnostic {
	line := lines[at]
	content := strings.TrimLeft(line, " ")
	column := len(line) - len(content) + 1
	above := at - 1
	for above >= 0 && strings.HasPrefix(strings.TrimSpace(lines[above])+"#", "#") { // blank, or a comment
		above--
	}
	for _, i := range []int{at, above} {
		if problem := explainInvisible(lines, i); problem != nil {
			return problem
		}
	}
	lacksColon := func(line string) bool {
		return !keyLine.MatchString(line) && !strings.ContainsAny(line, "[]{}") &&
			!strings.HasPrefix(strings.TrimSpace(line), "-")
	}
	const needsColon = "a key needs a colon and then a space, as in name: value"
	var advice string
	switch {
	case containsAny(cause, "unknown anchor"):
		return problemAt(at+1, column,
			"an alias has no anchor above it; if this is text that starts with *, put it in quotes")
	case bareTemplate.MatchString(line):
		advice = quoteTemplate
	case containsAny(cause, "',' or ']'", "',' or '}'"):
		advice = "a bracket opened on or before this line is not closed, or a comma is missing"
	case containsAny(cause, "escape", "hexdecimal"):
		advice = "a backslash inside double quotes starts an escape; use single quotes"
	case containsAny(cause, "cannot start any token", "alphabetic or numeric"):
		advice = "a value that starts with one of @ ` % * & needs quotes"
	case containsAny(cause, "expected ':'"):
		advice = needsColon
	case containsAny(cause, "mapping values") && secondColon.MatchString(line):
		advice = "a value that holds a colon and a space needs quotes"
	case containsAny(cause, "mapping values") && above >= 0 && lacksColon(lines[above]):
		at, column, advice = above, len(lines[above])-len(strings.TrimLeft(lines[above], " "))+1, needsColon
	case containsAny(cause, "expected '-'"):
		advice = "check this line's indentation; if it starts a list item, it needs a dash"
	case containsAny(cause, "mapping values", "expected key", "block sequence entries", "document start"):
		advice = "check this line's indentation, dashes and quotes against the lines above"
	default:
		return problemAt(at+1, column, "invalid YAML: %s", cause)
	}
	return problemAt(at+1, column, "%s (invalid YAML: %s)", advice, cause)
}
