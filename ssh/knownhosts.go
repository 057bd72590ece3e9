package ssh

import (
	"bytes"
	"fmt"
	"os"
	"regexp"

	"github.com/skeema/knownhosts"
)

// knownHosts is a set of known_hosts files whose names match in any case, as they do for ssh.
type knownHosts struct {
	*knownhosts.HostKeyDB
	// origin has the user's file for each one that the library has read.
	origin map[string]string
}

// plainNames matches a line up to the end of its names, unless those are hashed.
var plainNames = regexp.MustCompile(`(?m)^[ \t]*(@[a-z-]+[ \t]+)?[^\s|#@]\S*`)

// readKnownHosts gives the library, which minds case and reads only files, a copy of any file with capitals in a name.
func readKnownHosts(files []string) (*knownHosts, error) {
	origin, paths := map[string]string{}, make([]string, len(files))
	for i, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		paths[i] = file
		if lowered := plainNames.ReplaceAllFunc(text, bytes.ToLower); !bytes.Equal(lowered, text) {
			folder, err := os.MkdirTemp("", "installer-")
			if err == nil {
				defer func() { _ = os.RemoveAll(folder) }()
				paths[i] = folder + "/known_hosts"
				err = os.WriteFile(paths[i], lowered, 0o600)
			}
			if err != nil {
				return nil, fmt.Errorf("copy %s with its names in lower case: %w", file, err)
			}
		}
		origin[paths[i]] = file
	}
	db, err := knownhosts.NewDB(paths...)
	return &knownHosts{db, origin}, err
}
