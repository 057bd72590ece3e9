// Package corefile finds the server blocks in CoreDNS's configuration.
package corefile

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

var wordPattern = regexp.MustCompile(`"(?:\\.|[^"\\])*"|#.*|[^\s#]+`)

// Entry is a server block, or a plugin in a fragment: the words before its brace, and its lines, counted from 0.
type Entry struct {
	Words       []string
	First, Last int
}

// TopLevel returns the entries that lie inside no other.
func TopLevel(text string) ([]Entry, error) {
	var entries []Entry
	depth := 0
	for number, line := range strings.Split(text, "\n") {
		for i, word := range wordPattern.FindAllString(line, -1) {
			if word[0] == '#' {
				break
			}
			if depth == 0 && i == 0 && (word != "{" || len(entries) == 0) {
				entries = append(entries, Entry{First: number})
			}
			current := &entries[len(entries)-1]
			current.Last = number
			switch {
			case word == "{":
				depth++
			case word == "}" && depth == 0:
				return nil, fmt.Errorf("line %d closes a brace that is not open", number+1)
			case word == "}":
				depth--
			case depth == 0:
				current.Words = append(current.Words, word)
			}
		}
	}
	if depth > 0 {
		return nil, fmt.Errorf("the brace of line %d is never closed", entries[len(entries)-1].First+1)
	}
	return entries, nil
}

// Zones returns what a server block answers for, each in one spelling. A port other than 53 is part of the name.
func (e Entry) Zones() []string {
	var zones []string
	for _, word := range e.Words {
		key := strings.TrimSuffix(strings.TrimPrefix(strings.TrimSuffix(strings.ToLower(word), ","), "dns://"), ":53")
		zones = append(zones, strings.TrimSuffix(strings.Replace(key, ".:", ":", 1), "."))
	}
	return zones
}

// Serves reports whether a server block answers for a zone, which has no final dot.
func (e Entry) Serves(zone string) bool { return slices.Contains(e.Zones(), strings.ToLower(zone)) }

// Same reports whether two files differ only in space, quotes, comments and the order of different directives.
func Same(a, b string) bool { return maps.EqualFunc(directives(a), directives(b), slices.Equal) }

// directives returns the arguments of each use of a directive, by the blocks that it lies in and its name.
func directives(text string) map[string][]string {
	found := map[string][]string{}
	var blocks []string
	for line := range strings.Lines(text) {
		var words []string
		for _, word := range append(wordPattern.FindAllString(line, -1), "#") {
			if word != "{" && word != "}" && word[0] != '#' {
				words = append(words, strings.Trim(word, `"`))
				continue
			}
			if len(words) > 0 {
				place := strings.Join(blocks, "\n") + "\n" + words[0]
				found[place] = append(found[place], strings.Join(words[1:], " "))
			}
			if word == "{" {
				blocks = append(blocks, strings.Join(words, " "))
			} else if word == "}" && len(blocks) > 0 {
				blocks = blocks[:len(blocks)-1]
			}
			words = nil
		}
	}
	return found
}
