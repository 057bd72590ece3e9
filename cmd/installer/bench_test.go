package main

import (
	"strings"
	"testing"

	"github.com/urfave/cli/v2"

	"installer/tests/sim/bench/cases"
)

// runnable returns the commands that do something themselves, each with the words that lead to it.
func runnable(parent string, commands []*cli.Command) (names []string) {
	for _, command := range commands {
		name := strings.TrimSpace(parent + " " + command.Name)
		if isGroup := len(command.Subcommands) > 0 && len(command.Flags) == 0; !isGroup && !command.Hidden {
			names = append(names, name)
		}
		names = append(names, runnable(name, command.Subcommands)...)
	}
	return names
}

func TestEveryCommandIsTimed(t *testing.T) {
	listed := cases.Elsewhere()
	for _, c := range cases.All() {
		if listed[c.Command] != "" {
			t.Errorf("%s is listed twice in tests/sim/bench/cases", c.Command)
		}
		listed[c.Command] = "timed on simulated hosts"
	}
	for _, name := range runnable("", newApp().Commands) {
		if listed[name] == "" {
			t.Errorf("%s needs a case in tests/sim/bench/cases, or a reason there to have none", name)
		}
		delete(listed, name)
	}
	for name := range listed {
		t.Errorf("tests/sim/bench/cases lists %s, which is no command", name)
	}
}
