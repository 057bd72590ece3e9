package ansible

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/google/shlex"
)

var section = regexp.MustCompile(`^\[([^:\]\s]+)(?::(\w+))?\]\s*(?:[#;].*)?$`)

// readINI never quotes a line in an error, since it may hold a password.
func (f *file) readINI(text string) error {
	group, kind := "ungrouped", ""
	for i, line := range strings.Split(text, "\n") {
		line = strings.TrimSpace(line)
		var err error
		switch header := section.FindStringSubmatch(line); {
		case line == "" || line[0] == '#' || line[0] == ';':
		case header != nil:
			if group, kind = header[1], header[2]; kind != "" && kind != "hosts" && kind != "vars" && kind != "children" {
				err = errors.New("a section is [group], [group:vars] or [group:children]")
			}
		case kind == "vars":
			err = f.readVariable(line, group)
		case kind == "children":
			f.nest(strings.Fields(line)[0], group)
		default:
			err = f.readHost(line, group)
		}
		if err != nil {
			return fmt.Errorf("line %d: %w", i+1, err)
		}
	}
	return nil
}

var quoted = regexp.MustCompile(`^(?:"([^"]*)"|'([^']*)'|(\d+))\s*(?:#.*)?$`)

func (f *file) readVariable(line, group string) error {
	name, value, found := strings.Cut(line, "=")
	if !found {
		return errors.New("a variable is written as name=value")
	}
	value = strings.TrimSpace(value)
	if parts := quoted.FindStringSubmatch(value); parts != nil {
		value = cmp.Or(parts[1:]...)
	}
	f.group(group).vars[strings.TrimSpace(name)] = value
	return nil
}

func (f *file) readHost(line, group string) error {
	words, err := shlex.Split(line)
	if err != nil || len(words) == 0 {
		return errors.New("a quote is not closed")
	}
	vars := Vars{}
	for _, word := range words[1:] {
		name, value, found := strings.Cut(word, "=")
		if !found {
			return errors.New("only name=value can follow a host")
		}
		vars[name] = value
	}
	return f.add(words[0], group, vars)
}

// maxHosts bounds a range, so that a slip in one takes no memory to speak of.
const maxHosts = 100_000

var (
	hostRange = regexp.MustCompile(`\[(\d*|[a-zA-Z]):(\d+|[a-zA-Z])(?::(\d+))?\]`)
	withPort  = regexp.MustCompile(`^(?:\[([0-9a-fA-F:.]*::[0-9a-fA-F:.]*)\]|((?:[^:\[]|\[[^\]]*\])+)):(\d+)$`)
)

// expand returns the names that a pattern such as node[01:12] or rack-[a:c]:2222 stands for, and its port.
func expand(pattern string) (names []string, port string, _ error) {
	if parts := withPort.FindStringSubmatch(pattern); parts != nil {
		pattern, port = cmp.Or(parts[1], parts[2]), parts[3]
	}
	for names = []string{pattern}; hostRange.MatchString(names[0]); {
		bounds := hostRange.FindStringSubmatch(names[0])
		values := rangeValues(cmp.Or(bounds[1], "0"), bounds[2], cmp.Or(bounds[3], "1"))
		if len(values) == 0 || len(values)*len(names) > maxHosts {
			return nil, "", fmt.Errorf("the range %s gives no host, or more than %d", bounds[0], maxHosts)
		}
		var expanded []string
		for _, name := range names {
			for _, value := range values {
				expanded = append(expanded, strings.Replace(name, bounds[0], value, 1))
			}
		}
		names = expanded
	}
	if strings.ContainsAny(names[0], "[]") {
		return nil, "", errors.New("a bracket is neither a section's nor a range's, as in node[1:3]")
	}
	return names, port, nil
}

func rangeValues(from, to, by string) (values []string) {
	first, firstErr := strconv.Atoi(from)
	last, lastErr := strconv.Atoi(to)
	step, _ := strconv.Atoi(by)
	format := "%d"
	switch {
	case step < 1 || step > maxHosts || (firstErr == nil) != (lastErr == nil):
		return nil
	case firstErr != nil:
		first, last, format = int(from[0]), int(to[0]), "%c"
	case from[0] == '0':
		format = "%0" + strconv.Itoa(len(from)) + "d"
	}
	for value := first; value <= last && len(values) <= maxHosts; value += step {
		values = append(values, fmt.Sprintf(format, value))
	}
	return values
}
