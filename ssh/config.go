package ssh

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// config is as much of ssh's configuration as we read ourselves. It stands in for ssh where that is not
// installed, and elsewhere tells which hosts ssh would give the same answer for.
type config struct {
	home      string
	lines     []*configLine
	finalPass bool // a Match line asks for a second reading
}

type configLine struct {
	place    string // file:line
	keyword  string // in lower case
	text     string
	words    []string
	criteria []criterion     // of Host and Match
	included [][]*configLine // of Include, by file
}

var (
	configEntry = regexp.MustCompile(`^\s*(\w+)\s*=?\s*(.*?)\s*$`)
	configWord  = regexp.MustCompile(`"([^"]*)"|'([^']*)'|((?:\\ |\S)+)`)
)

// add reads a top-level file, which need not exist.
func (c *config) add(file string) error {
	lines, err := c.read(file, filepath.Dir(file), 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	c.lines = append(c.lines, &configLine{keyword: "include", included: [][]*configLine{lines}})
	return err
}

// read parses a file. Relative names in Include start at base.
func (c *config) read(file, base string, depth int) ([]*configLine, error) {
	if depth > 16 {
		return nil, fmt.Errorf("%s: Include is nested more than 16 deep", file)
	}
	content, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	var lines []*configLine
	for i, text := range strings.Split(strings.TrimPrefix(string(content), "\ufeff"), "\n") {
		entry := configEntry.FindStringSubmatch(text)
		if entry == nil {
			continue
		}
		line := &configLine{
			place: fmt.Sprintf("%s:%d", file, i+1), keyword: strings.ToLower(entry[1]),
			text: entry[2], words: configWords(entry[2]),
		}
		if len(line.words) == 0 {
			continue
		}
		switch line.keyword {
		case "host":
			line.criteria = []criterion{{subject: hostLine, patterns: line.words}}
		case "match":
			line.criteria = matchCriteria(line.words)
			for _, criterion := range line.criteria {
				c.finalPass = c.finalPass || criterion.subject == "final"
			}
		case "include":
			if line.included, err = c.include(line.words, base, depth); err != nil {
				return nil, err
			}
		}
		lines = append(lines, line)
	}
	return lines, nil
}

func (c *config) include(globs []string, base string, depth int) (included [][]*configLine, err error) {
	for _, glob := range globs {
		if glob = expandTilde(glob, c.home); !filepath.IsAbs(glob) {
			glob = filepath.Join(base, glob)
		}
		files, _ := filepath.Glob(glob) // a malformed pattern matches nothing, as in OpenSSH
		for _, file := range files {
			hidden := filepath.Base(file)[0] == '.' && filepath.Base(glob)[0] != '.'
			if info, err := os.Stat(file); err != nil || info.IsDir() || hidden {
				continue
			}
			lines, err := c.read(file, base, depth+1)
			if err != nil {
				return nil, err
			}
			included = append(included, lines)
		}
	}
	return included, nil
}

func configWords(text string) (words []string) {
	for _, match := range configWord.FindAllStringSubmatch(text, -1) {
		if strings.HasPrefix(match[0], "#") {
			break
		}
		words = append(words, match[1]+match[2]+strings.ReplaceAll(match[3], `\ `, " "))
	}
	return words
}

// settings holds the lines that apply to one host, by keyword, in order.
type settings map[string][]*configLine

func (s settings) add(line *configLine) {
	keyword := line.keyword
	if keyword == "proxyjump" || keyword == "proxycommand" {
		keyword = "proxy" // whichever comes first wins
	}
	repeats := func(earlier *configLine) bool { return earlier.text == line.text }
	if !slices.ContainsFunc(s[keyword], repeats) { // as all do in a final pass
		s[keyword] = append(s[keyword], line)
	}
}

func (s settings) set(keyword string, words ...string) {
	s[keyword] = []*configLine{{keyword: keyword, words: words}}
}

func (s settings) words(keyword string) []string {
	if lines := s[keyword]; len(lines) > 0 {
		return lines[0].words
	}
	return nil
}

func (s settings) first(keyword string) string {
	if words := s.words(keyword); len(words) > 0 {
		return words[0]
	}
	return ""
}

func (s settings) all(keyword string) (values []string) {
	for _, line := range s[keyword] {
		values = append(values, line.words[0])
	}
	return values
}

func (s settings) enabled(keyword string) bool { return !isOff(s.first(keyword)) }

func isOff(value string) bool {
	return slices.Contains([]string{"", "no", "false", "none"}, strings.ToLower(value))
}
