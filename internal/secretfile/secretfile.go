// Package secretfile makes the files and folders on this machine that hold secrets: only their owner can read them,
// and git ignores them before they exist.
package secretfile

import (
	"fmt"
	"os"
	"path/filepath"
)

// draftPattern names a file that is being written, and that a killed run may leave behind.
const draftPattern = ".installer-draft-*"

// Drafter is Draft or DraftAnyway.
type Drafter func(path string) (*os.File, error)

// Draft returns a new file beside path, for the caller to fill and then rename to path, or else remove.
func Draft(path string) (*os.File, error) {
	if err := Ignore(path); err != nil {
		return nil, err
	}
	return create(path)
}

// DraftAnyway is Draft for a rescue, which git must not hold up. The caller warns of what Ignore then returns.
func DraftAnyway(path string) (*os.File, error) {
	_ = Ignore(path)
	return create(path)
}

func create(path string) (*os.File, error) {
	draft, err := os.CreateTemp(filepath.Dir(path), draftPattern)
	if err != nil {
		return nil, fmt.Errorf("writing %s: %w", path, err)
	}
	return draft, nil
}

// Folder makes a folder for the installer alone. git ignores all of it, even in a work tree that is created later.
func Folder(path string) error {
	if err := os.MkdirAll(path, 0o700); err != nil {
		return err
	}
	path = resolve(path)
	return addOrExclude(path, lacking(readRules(filepath.Join(path, rulesFile)), everything), everything)
}
