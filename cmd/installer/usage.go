package main

import (
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"installer/internal/diag"
)

// guard makes every misuse of the commands a refusal. A command takes arguments only if it has an ArgsUsage.
func guard(commands []*cli.Command) {
	for _, command := range commands {
		command.OnUsageError, command.HideHelpCommand = usageError, true
		guard(command.Subcommands)
		action := command.Action
		if action == nil {
			command.Action = needCommand(command.Subcommands)
		} else if command.ArgsUsage == "" {
			command.Action = func(c *cli.Context) error {
				if c.Args().Present() {
					return diag.Refuse("%s takes no arguments, but got %q; name a file with -c FILE",
						command.Name, c.Args().First())
				}
				return action(c)
			}
		}
	}
}

// needCommand is what happens when none of the commands was named.
func needCommand(commands []*cli.Command) cli.ActionFunc {
	return func(c *cli.Context) error {
		if name := c.Args().First(); c.Args().Present() {
			return misuse(c, "unknown command %q%s", name, diag.Suggest(name, commandNames(commands)))
		}
		return misuse(c, "name a command: %s", strings.Join(commandNames(commands), ", "))
	}
}

func usageError(c *cli.Context, err error, _ bool) error {
	if name, unknown := strings.CutPrefix(err.Error(), "flag provided but not defined: -"); unknown {
		return misuse(c, "unknown flag %s%s", dashed(name), diag.Suggest(name, flagNames(c.Command.Flags)))
	}
	return misuse(c, "%w", err)
}

// misuse is a refusal that points to the command's help.
func misuse(c *cli.Context, format string, args ...any) error {
	return diag.Refuse(format+" (see `%s --help`)", append(args, c.Command.HelpName)...)
}

func commandNames(commands []*cli.Command) []string {
	var names []string
	for _, command := range commands {
		if !command.Hidden {
			names = append(names, command.Name)
		}
	}
	return names
}

func flagNames(flags []cli.Flag) []string {
	var names []string
	for _, flag := range flags {
		for _, name := range flag.Names() {
			names = append(names, dashed(name))
		}
	}
	return names
}

func dashed(name string) string { return strings.Repeat("-", min(len(name), 2)) + name }

// commandLine is the arguments, sorted into the command that they name, its flags and the rest.
type commandLine struct {
	command                 *cli.Command
	path, flags, positional []string
	// dangling says that the last flag lacks its value.
	dangling bool
}

func splitArguments(app *cli.App, args []string) commandLine {
	line := commandLine{command: &cli.Command{Flags: app.Flags, Subcommands: app.Commands}}
	for i := 0; i < len(args); i++ {
		arg := args[i]
		named := slices.IndexFunc(line.command.Subcommands, func(command *cli.Command) bool { return command.HasName(arg) })
		switch {
		case arg == "--" && strings.Contains(line.command.ArgsUsage, "-- "): // it must see where its COMMAND begins
			line.positional = append(line.positional, args[i:]...)
			return line
		case arg == "--":
			line.positional = append(line.positional, args[i+1:]...)
			return line
		case line.command.SkipFlagParsing:
			line.positional = append(line.positional, args[i:]...)
			return line
		case len(arg) > 1 && arg[0] == '-':
			line.flags = append(line.flags, arg)
			if takesValue(line.command, strings.TrimLeft(arg, "-")) {
				if i++; i < len(args) {
					line.flags = append(line.flags, args[i])
				}
				line.dangling = i == len(args)
			}
		case arg == "help" && len(line.path)+len(line.positional) == 0:
			line.flags = append(line.flags, "--help")
		case named >= 0 && len(line.positional) == 0:
			line.command, line.path = line.command.Subcommands[named], append(line.path, arg)
		default:
			line.positional = append(line.positional, arg)
		}
	}
	return line
}

func takesValue(command *cli.Command, name string) bool {
	for _, flag := range command.Flags {
		if described, ok := flag.(cli.DocGenerationFlag); ok && slices.Contains(flag.Names(), name) {
			return described.TakesValue()
		}
	}
	return slices.ContainsFunc(command.Subcommands, func(inner *cli.Command) bool { return takesValue(inner, name) })
}

// flagsFirst moves flags from wherever they were typed to just after the command, where the library reads them.
func flagsFirst(app *cli.App, args []string) []string {
	line := splitArguments(app, args[1:])
	ordered := slices.Concat(args[:1], line.path, line.flags)
	switch {
	case line.command.SkipFlagParsing:
		return append(ordered, line.positional...)
	case line.dangling, len(line.positional) == 0,
		slices.Contains(line.flags, "--help"), slices.Contains(line.flags, "-h"):
		return ordered
	}
	return slices.Concat(ordered, []string{"--"}, line.positional)
}
