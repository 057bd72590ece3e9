package host

import (
	_ "embed"

	"installer/internal/remote"
)

//go:embed tree.sh
var treeFunctions string

// WithTreeFunctions puts the functions of tree.sh before a script that is kept on a host.
func WithTreeFunctions(text string) string { return treeFunctions + text }

// TreeScript is remote.Script for text that calls the functions of tree.sh, by which alone trees are removed.
func TreeScript(name, text string, args ...string) remote.Cmd {
	return remote.Script(name, remote.WithFunctions(treeFunctions, text), args...)
}

// RemoveTree is a command that deletes files and folders of ours, but nothing that is mounted below them.
func RemoveTree(paths ...string) remote.Cmd {
	return TreeScript("remove-tree", `remove_tree "$@"`, paths...)
}
