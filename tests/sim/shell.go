package sim

import (
	"slices"
	"strconv"
	"strings"
)

// split reads lines of words with the shell's quotes and none of its expansions.
func split(text string) (lines [][]string) {
	var line []string
	for text != "" {
		var word strings.Builder
		rest := text
		for rest != "" && rest[0] != ' ' && rest[0] != '\n' {
			if quote := rest[:1]; quote == "'" || quote == `"` {
				var quoted string
				quoted, rest, _ = strings.Cut(rest[1:], quote)
				word.WriteString(quoted)
			} else {
				word.WriteByte(rest[0])
				rest = rest[1:]
			}
		}
		if len(rest) < len(text) {
			line = append(line, word.String())
		}
		if rest == "" || rest[0] == '\n' {
			lines, line = append(lines, line), nil
		}
		text = rest[min(1, len(rest)):]
	}
	return lines
}

// readProgram reads the text that the installer's root shell is sent for a command.
func readProgram(text string) (argv []string, env map[string]string) {
	env = map[string]string{}
	for _, line := range split(text) {
		if line[0] == "set" {
			argv = line[2:]
		} else {
			name, value, _ := strings.Cut(line[1], "=")
			env[name] = value
		}
	}
	return argv, env
}

// probes runs a batch, where each line is a command followed by a printf of its status.
func probes(c *call) error {
	for _, line := range split(c.stdin) {
		probe := call{host: c.host, session: c.session, ctx: c.ctx, argv: line[:slices.Index(line, "</dev/null")]}
		output, err := probe.execute()
		code, _ := status(err)
		c.out.WriteString(output + strings.Replace(line[len(line)-2], "%d", strconv.Itoa(code), 1))
	}
	return nil
}
