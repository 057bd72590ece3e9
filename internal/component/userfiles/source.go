package userfiles

import (
	"bufio"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"unicode/utf8"

	"installer/internal/inventory"
)

// diffLimit is the size of the largest file that a plan shows line by line.
const diffLimit = 64 << 10

// Set is an inventory's files. Each source is read once, however many hosts get it.
type Set struct {
	inventory *inventory.Cluster
	files     []file
}

type file struct {
	inventory.File
	summary func() (summary, error)
}

// summary is what a file is compared by.
type summary struct {
	digest string
	text   string // empty unless the content suits a diff
}

// New declares the inventory's files. It reads nothing yet.
func New(inv *inventory.Cluster) *Set {
	set := &Set{inventory: inv}
	for _, f := range inv.Files {
		set.files = append(set.files, file{f, sync.OnceValues(func() (summary, error) { return summarize(f) })})
	}
	return set
}

// CheckSources names every source on this machine that could not be placed, or that would not run there.
func CheckSources(inv *inventory.Cluster) error {
	var faults []error
	for i, f := range inv.Files {
		if err := checkSource(f); err != nil {
			faults = append(faults, fmt.Errorf("files[%d].source: %w", i, err))
		}
	}
	return errors.Join(faults...)
}

func checkSource(f inventory.File) error {
	if f.Source == "" {
		return nil
	}
	content, err := open(f)
	if err != nil {
		return err
	}
	defer content.Close()
	line, _ := bufio.NewReader(content).ReadSlice('\n') // a longer line than the buffer is no script's first
	if f.IsWindowsScript(string(line)) {
		return fmt.Errorf("%s is a script with Windows line ends (CRLF), which Linux cannot run; "+
			"convert it, as with dos2unix", f.Source)
	}
	return nil
}

func open(f inventory.File) (io.ReadCloser, error) {
	if f.Source == "" {
		return io.NopCloser(strings.NewReader(f.Content)), nil
	}
	if info, err := os.Stat(f.Source); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", f.Source)
	}
	return os.Open(f.Source)
}

func summarize(f inventory.File) (summary, error) {
	content, err := open(f)
	if err != nil {
		return summary{}, err
	}
	defer content.Close()
	digest := sha256.New()
	head, err := io.ReadAll(io.TeeReader(io.LimitReader(content, diffLimit+1), digest))
	if err == nil {
		_, err = io.Copy(digest, content)
	}
	s := summary{digest: fmt.Sprintf("%x", digest.Sum(nil))}
	if len(head) <= diffLimit && isText(string(head)) {
		s.text = string(head)
	}
	return s, err
}

func isText(content string) bool {
	return utf8.ValidString(content) && !strings.Contains(content, "\x00")
}
