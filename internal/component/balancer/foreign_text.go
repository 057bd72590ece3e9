package balancer

import (
	"slices"
	"strings"
)

// draft is somebody else's file while it is edited. What no edit names stays byte for byte.
type draft struct {
	lines []*line
	// head and tail are added at the start and at the end.
	head, tail string
}

// line is one line of a draft.
type line struct {
	text string
	// words end where a comment starts, and spans are their places in text.
	words []string
	spans [][2]int
	// below is added after it.
	below   string
	removed bool
}

// newDraft splits a file. Each of the characters in comments starts one.
func newDraft(text, comments string) *draft {
	d := &draft{}
	for text := range strings.Lines(text) {
		l := &line{text: text}
		l.split(comments)
		d.lines = append(d.lines, l)
	}
	return d
}

func (l *line) split(comments string) {
	start, quote := -1, byte(0)
	end := func(at int) {
		if start >= 0 {
			l.words = append(l.words, strings.Trim(l.text[start:at], `"'`))
			l.spans, start = append(l.spans, [2]int{start, at}), -1
		}
	}
	for i := 0; i < len(l.text); i++ {
		switch c := l.text[i]; {
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case strings.IndexByte(comments, c) >= 0:
			end(i)
			return
		case strings.IndexByte(" \t\r\n", c) >= 0:
			end(i)
		default:
			if start < 0 {
				start = i
			}
			switch c {
			case '\\':
				i++
			case '"', '\'':
				quote = c
			}
		}
	}
	end(len(l.text))
}

// is reports whether the line starts with some words.
func (l *line) is(words ...string) bool {
	return !l.removed && len(l.words) >= len(words) && slices.Equal(l.words[:len(words)], words)
}

// word is empty past the line's end.
func (l *line) word(i int) string {
	if i >= len(l.words) {
		return ""
	}
	return l.words[i]
}

// raw returns a word with its quotes.
func (l *line) raw(i int) string { return l.text[l.spans[i][0]:l.spans[i][1]] }

// set replaces a word. Later words keep their numbers.
func (l *line) set(i int, text string) {
	span := l.spans[i]
	l.text, l.words[i] = l.text[:span[0]]+text+l.text[span[1]:], text
	shift := len(text) - (span[1] - span[0])
	l.spans[i][1] += shift
	for later := i + 1; later < len(l.spans); later++ {
		l.spans[later] = [2]int{l.spans[later][0] + shift, l.spans[later][1] + shift}
	}
}

func (l *line) indent() string { return l.text[:len(l.text)-len(strings.TrimLeft(l.text, " \t"))] }

// addSibling adds a line below, with the same indentation.
func (l *line) addSibling(text string) { l.below += l.indent() + text + "\n" }

// addChild adds a line below, indented further.
func (l *line) addChild(text string) { l.addSibling("    " + text) }

func (d *draft) String() string {
	var text strings.Builder
	add := func(more string) {
		if more != "" && text.Len() > 0 && !strings.HasSuffix(text.String(), "\n") {
			text.WriteString("\n")
		}
		text.WriteString(more)
	}
	add(d.head)
	for _, l := range d.lines {
		if !l.removed {
			add(l.text)
		}
		add(l.below)
	}
	add(d.tail)
	return text.String()
}
