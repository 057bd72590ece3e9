package main

import (
	"embed"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"installer/internal/diag"
	"installer/schema"
)

// Each script asks the hidden command for candidates, and falls back on file names.
//
//go:embed completion
var completionScripts embed.FS

func completionCommands() []*cli.Command {
	return []*cli.Command{
		withArguments("SHELL", newCommand("completion", "print a completion script for bash, zsh or fish", printCompletion)),
		{Name: "__complete", Hidden: true, SkipFlagParsing: true, ArgsUsage: "WORD...", Action: printCandidates},
	}
}

func shells() []string { return []string{"bash", "zsh", "fish"} }

func printCompletion(c *cli.Context) error {
	if c.NArg() != 1 || !slices.Contains(shells(), c.Args().First()) {
		return diag.Refuse("completion takes one shell: %s", strings.Join(shells(), ", "))
	}
	script, err := completionScripts.ReadFile("completion/installer." + c.Args().First())
	if err == nil {
		_, err = c.App.Writer.Write(script)
	}
	return err
}

// printCandidates takes the words typed so far, the last of them unfinished.
func printCandidates(c *cli.Context) error {
	words := c.Args().Slice()
	if len(words) == 0 {
		words = []string{""}
	}
	word := words[len(words)-1]
	for _, candidate := range candidates(splitArguments(c.App, words[:len(words)-1]), word) {
		if strings.HasPrefix(candidate, word) {
			fmt.Fprintln(c.App.Writer, candidate)
		}
	}
	return nil
}

func candidates(line commandLine, word string) []string {
	switch {
	case line.dangling:
		return nil
	case strings.HasPrefix(word, "-"):
		return flagNames(line.command.Flags)
	case line.command.Name == "completion":
		return shells()
	case line.command.Name == "explain":
		return keysAfter(schema.Root(), "", word)
	}
	return commandNames(line.command.Subcommands)
}

// keysAfter returns the paths one level below the part of word that is finished.
func keysAfter(rule schema.Rule, prefix, word string) []string {
	var paths []string
	for _, key := range rule.Keys() {
		if strings.HasPrefix(word, prefix+key+".") {
			return keysAfter(rule.Key(key), prefix+key+".", word)
		}
		paths = append(paths, prefix+key)
	}
	return paths
}
