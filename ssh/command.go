package ssh

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"installer/internal/remote"
)

// maxArgument is the longest argument that Linux passes to a program.
const maxArgument = 128<<10 - 1

// outputLines is how much of a failed command's output its error holds.
const outputLines = 30

var variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// program returns shell text that sets "$@" to the command and exports its environment.
// It may keep a file named "$base.sh".
func program(cmd remote.Cmd) (string, error) {
	if len(cmd.Args) == 0 {
		return "", fmt.Errorf("`%s` names no program", cmd)
	}
	var prelude string
	words := make([]string, len(cmd.Args))
	for i, arg := range cmd.Args {
		words[i] = shellescape.Quote(arg)
		switch {
		case strings.ContainsRune(arg, 0):
			return "", fmt.Errorf("argument %d of %s holds a NUL byte", i, cmd.Args[0])
		case len(arg) <= maxArgument:
		case i == 2 && cmd.Args[0] == "sh" && strings.HasSuffix(cmd.Args[1], "c"):
			prelude = `printf %s ` + words[i] + ` >"$base.sh" || exit` + "\n"
			words[i] = `". '$base.sh'"`
		default:
			return "", fmt.Errorf("argument %d of %s is %d bytes long, and Linux allows %d",
				i, cmd.Args[0], len(arg), maxArgument)
		}
	}
	var text strings.Builder
	text.WriteString(prelude + "set -- " + strings.Join(words, " ") + "\n")
	for _, name := range slices.Sorted(maps.Keys(cmd.Env)) {
		if !variableName.MatchString(name) {
			return "", fmt.Errorf("%q cannot be the name of an environment variable", name)
		}
		if strings.ContainsRune(cmd.Env[name], 0) {
			return "", fmt.Errorf("environment variable %s holds a NUL byte", name)
		}
		text.WriteString("export " + name + "=" + shellescape.Quote(cmd.Env[name]) + "\n")
	}
	return text.String(), nil
}

func exitError(cmd remote.Cmd, status string, stderr, stdout []byte) error {
	code, err := strconv.Atoi(status)
	if err != nil {
		return fmt.Errorf("`%s` ended with the unreadable status %q", cmd, status)
	}
	if code == 0 {
		return nil
	}
	output := cmp.Or(lastLines(stderr, outputLines), lastLines(stdout, outputLines))
	return &remote.ExitError{Command: cmd.String(), Code: code, Output: output}
}

func lastLines(output []byte, count int) string {
	const limit = 8 << 10
	text := strings.ToValidUTF8(string(output[max(0, len(output)-limit):]), "?")
	lines := strings.Split(strings.TrimSpace(strings.ReplaceAll(text, "\r\n", "\n")), "\n")
	return strings.Join(lines[max(0, len(lines)-count):], "\n")
}

// outputSuffix formats the end of what a host printed as the tail of a one-line error.
func outputSuffix(output []byte) string {
	if text := lastLines(output, 3); text != "" {
		return ": " + strings.Join(strings.Fields(text), " ")
	}
	return ""
}

func unreachable(format string, args ...any) error {
	return fmt.Errorf("%w: %w", remote.ErrUnreachable, fmt.Errorf(format, args...))
}
