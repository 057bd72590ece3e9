package ssh

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	sshconfig "github.com/kevinburke/ssh_config"
)

// config is ~/.ssh/config. The ssh_config package only matches its patterns: its parser gives up
// the whole file over one Match line that it does not know, and misreads lists and tabs.
type config struct {
	home  string
	lines []configLine
}

type configLine struct {
	keyword  string // in lower case
	text     string
	words    []string
	criteria []criterion  // of Host and Match
	included []configLine // of Include
}

type criterion struct {
	subject  string // all, host, originalhost, user or localuser; others never match
	negated  bool
	patterns sshconfig.Host
}

// settings holds the lines that apply to one host, by keyword, in order.
type settings map[string][]configLine

var (
	configEntry = regexp.MustCompile(`^\s*(\w+)\s*=?\s*(.*?)\s*$`)
	configWord  = regexp.MustCompile(`"([^"]*)"|'([^']*)'|((?:\\ |\S)+)`)
)

func loadConfig(warn func(string)) (*config, error) {
	home, err := os.UserHomeDir()
	if err != nil {
		home = localUser().HomeDir
	}
	c := &config{home: home}
	c.lines, err = c.read(filepath.Join(home, ".ssh", "config"), 0, warn)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return c, err
}

func (c *config) read(file string, depth int, warn func(string)) ([]configLine, error) {
	if depth > 16 {
		return nil, fmt.Errorf("%s: Include is nested more than 16 deep", file)
	}
	content, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	var lines []configLine
	for i, text := range strings.Split(strings.TrimPrefix(string(content), "\ufeff"), "\n") {
		entry := configEntry.FindStringSubmatch(text)
		if entry == nil {
			continue
		}
		line := configLine{keyword: strings.ToLower(entry[1]), text: entry[2], words: configWords(entry[2])}
		if len(line.words) == 0 {
			continue
		}
		switch line.keyword {
		case "host":
			line.criteria = []criterion{{subject: "originalhost", patterns: patterns(line.words)}}
		case "match":
			var unknown string
			if line.criteria, unknown = matchCriteria(line.words); unknown != "" {
				warn(fmt.Sprintf("%s:%d: `Match %s` is not supported, so its block is skipped", file, i+1, unknown))
			}
		case "include":
			if line.included, err = c.include(line.words, depth, warn); err != nil {
				return nil, err
			}
		}
		lines = append(lines, line)
	}
	return lines, nil
}

func (c *config) include(globs []string, depth int, warn func(string)) (lines []configLine, err error) {
	for _, glob := range globs {
		if glob = c.expandHome(glob); !filepath.IsAbs(glob) {
			glob = filepath.Join(c.home, ".ssh", glob)
		}
		files, _ := filepath.Glob(glob) // a malformed pattern matches nothing, as in OpenSSH
		for _, file := range files {
			if info, err := os.Stat(file); err != nil || info.IsDir() {
				continue
			}
			more, err := c.read(file, depth+1, warn)
			if err != nil {
				return nil, err
			}
			lines = append(lines, configLine{keyword: "include", included: more})
		}
	}
	return lines, nil
}

func (c *config) expandHome(file string) string {
	if rest, ok := strings.CutPrefix(file, "~/"); ok {
		return filepath.Join(c.home, rest)
	}
	return file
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

func patterns(words []string) (host sshconfig.Host) {
	for _, word := range words {
		if pattern, err := sshconfig.NewPattern(strings.ToLower(word)); err == nil {
			host.Patterns = append(host.Patterns, pattern)
		}
	}
	return host
}

func matchCriteria(words []string) (criteria []criterion, unknown string) {
	for len(words) > 0 {
		subject, negated := strings.CutPrefix(strings.ToLower(words[0]), "!")
		switch {
		case subject == "all" || subject == "final":
			criteria, words = append(criteria, criterion{"all", negated, patterns([]string{"*"})}), words[1:]
		case len(words) > 1 && slices.Contains([]string{"host", "originalhost", "user", "localuser"}, subject):
			criteria, words = append(criteria, criterion{subject, negated, patterns(strings.Split(words[1], ","))}), words[2:]
		default:
			return []criterion{{}}, words[0]
		}
	}
	return criteria, ""
}

// lookup returns the settings for a host. user is the inventory's, if it names one.
func (c *config) lookup(alias, user string) settings {
	found := settings{}
	found.collect(c.lines, alias, user)
	return found
}

func (s settings) collect(lines []configLine, alias, user string) {
	active := true
	for _, line := range lines {
		switch {
		case line.criteria != nil:
			active = !slices.ContainsFunc(line.criteria, func(c criterion) bool {
				return c.patterns.Matches(strings.ToLower(s.subject(c.subject, alias, user))) == c.negated
			})
		case !active:
		case line.keyword == "include":
			s.collect(line.included, alias, user)
		case line.keyword == "proxyjump" || line.keyword == "proxycommand":
			s["proxy"] = append(s["proxy"], line) // whichever comes first wins
		default:
			s[line.keyword] = append(s[line.keyword], line)
		}
	}
}

func (s settings) subject(name, alias, user string) string {
	switch name {
	case "host":
		return s.hostname(alias)
	case "user":
		return s.user(user)
	case "localuser":
		return localUser().Username
	}
	return alias
}

func (s settings) hostname(alias string) string {
	if name := s.first("hostname"); name != "" {
		return strings.NewReplacer("%h", alias, "%%", "%").Replace(name)
	}
	return alias
}

func (s settings) user(given string) string { return cmp.Or(given, s.first("user"), "root") }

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

func (s settings) enabled(keyword string) bool { return strings.EqualFold(s.first(keyword), "yes") }
