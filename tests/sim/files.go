package sim

import (
	"archive/tar"
	"cmp"
	"crypto/sha256"
	"errors"
	"io"
	"maps"
	"path"
	"slices"
	"strings"
)

// file is a regular file, or an empty one that stands for a folder. Other folders exist by holding something.
type file struct {
	content, mode, owner string
	written              int // stands for the time
}

func fileCommands() map[string]command {
	return map[string]command{
		"read":               reads(func(c *call) error { return c.print("%s", c.read(c.args[0])) }),
		"read host":          reads(succeed),
		"describe":           reads(describe),
		"digests":            reads(digests),
		"exists":             reads(exists),
		"list":               reads(list),
		"unfinished changes": reads(list),
		"pod network":        reads(list),
		"present":            reads(present),
		"tar -C":             reads(pack),

		"upload place -":     changes(func(c *call) error { return c.put(c.args[0], c.stdin, c.args[2], c.args[3]) }),
		"place":              changes(func(c *call) error { return c.put(c.args[0], c.stdin, "600", "") }),
		"create":             changes(create),
		"claim":              changes(claimFile),
		"release":            changes(releaseFile),
		"mkdir":              changes(succeed),
		"rm":                 changes(func(c *call) error { return c.remove(c.operands()...) }),
		"remove-tree":        changes(func(c *call) error { return c.remove(c.args...) }),
		"finish":             changes(func(c *call) error { return c.remove(c.args...) }),
		"unpack authorities": changes(unpack),
		"save":               changes(savePrevious),
		"restore":            changes(restorePrevious),
	}
}

func digests(c *call) error {
	for _, name := range c.args {
		_ = c.print("%x\n", sha256.Sum256([]byte(c.read(name))))
	}
	return nil
}

func (h *host) read(name string) string { return h.files[name].content }

func (h *host) write(name, content string) { _ = h.put(name, content, "644", "") }

func (h *host) put(name, content, mode, owner string) error {
	h.files[name] = file{content, strings.TrimLeft(mode, "0"), cmp.Or(strings.TrimPrefix(owner, "0:0"), "root"), h.next()}
	return nil
}

func (h *host) has(name string) bool { return h.files[name].written > 0 }

func (h *host) exists(name string) bool { return h.has(name) || len(h.under(name)) > 0 }

// under returns the files at any depth in a folder.
func (h *host) under(folder string) (names []string) {
	folder += "/"
	for name := range h.files {
		if strings.HasPrefix(name, folder) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func (h *host) remove(names ...string) error {
	for _, name := range names {
		maps.DeleteFunc(h.files, func(other string, _ file) bool { return strings.HasPrefix(other+"/", name+"/") })
	}
	return nil
}

// access is what stat prints for "%a %U %G %u %g".
func (f file) access() string {
	user, group, _ := strings.Cut(f.owner, ":")
	return f.mode + " " + user + " " + cmp.Or(group, "root") + " 0 0"
}

func describe(c *call) error {
	f, found := c.files[c.args[0]]
	switch {
	case !found:
		return nil
	case strings.Contains(c.argv[2], "sha256sum"): // three scripts have this name
		return c.print("%s %x\n%s", f.access(), sha256.Sum256([]byte(f.content)), f.content)
	case strings.Contains(c.argv[2], "%u:%g"):
		return c.print("%s 0:0\n%s", f.mode, f.content)
	}
	return c.print("%s\n%s", f.access(), f.content)
}

func exists(c *call) error {
	if strings.Contains(c.argv[2], "missing") { // two scripts have this name
		return c.printIf(!c.exists(c.args[0]), "missing")
	}
	return c.printIf(c.exists(c.args[0]), "yes")
}

func create(c *call) error {
	if c.has(c.args[0]) {
		return nil
	}
	return c.put(c.args[0], c.stdin, "600", "")
}

func list(c *call) error {
	for _, name := range c.under(c.args[0]) {
		c.out.WriteString(path.Base(name) + "\n")
	}
	return nil
}

func present(c *call) error {
	for _, name := range c.args {
		_ = c.printIf(c.exists(name), name)
	}
	return nil
}

func pack(c *call) error {
	folder, archive := c.args[0], tar.NewWriter(&c.out)
	for _, member := range c.operands()[1:] {
		member = path.Join(folder, member)
		names := c.under(member)
		if c.has(member) {
			names = []string{member}
		} else if len(names) == 0 {
			return exit(2, "tar: %s: Cannot stat: No such file or directory", member)
		}
		for _, name := range names {
			_ = archive.WriteHeader(&tar.Header{Name: strings.TrimPrefix(name[len(folder):], "/"), Mode: 0o600, Size: int64(len(c.read(name)))})
			_, _ = io.WriteString(archive, c.read(name)) // Close returns any error
		}
	}
	return archive.Close()
}

func unpack(c *call) error {
	for archive := tar.NewReader(strings.NewReader(c.stdin)); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		content, err := io.ReadAll(archive)
		if err != nil {
			return err
		}
		c.write(path.Join(c.args[0], header.Name), string(content))
	}
}

func savePrevious(c *call) error {
	folder := c.args[0]
	c.write(folder, "")
	for _, name := range c.args[1:] {
		switch {
		case c.has(folder+"/files"+name) || c.has(folder+"/absent"+name):
		case c.has(name):
			c.files[folder+"/files"+name] = c.files[name]
		default:
			c.write(folder+"/absent"+name, "")
		}
	}
	return nil
}

func restorePrevious(c *call) error {
	folder := c.args[0]
	if len(c.args) > 1 { // the control plane's script of this name, which leaves out the manifests
		for _, saved := range c.under(folder) {
			if name := strings.TrimPrefix(saved, folder); path.Dir(name) != c.args[1] {
				c.files[name] = c.files[saved]
			}
		}
		return nil
	}
	if !c.exists(folder) {
		return exit(2, "cd: can't cd to %s", folder)
	}
	for _, name := range c.under(folder + "/absent") {
		delete(c.files, strings.TrimPrefix(name, folder+"/absent"))
	}
	for _, name := range c.under(folder + "/files") {
		c.files[strings.TrimPrefix(name, folder+"/files")] = c.files[name]
	}
	return nil
}

// claimFile records a user's file as ours, and keeps what it replaces.
func claimFile(c *call) error {
	record, originals, name := c.args[0], c.args[1], c.args[2]
	if c.has(name) && !c.has(originals+name) {
		c.files[originals+name] = c.files[name]
	}
	c.write(record, c.read(record)+name+"\n")
	return nil
}

func releaseFile(c *call) error {
	record, originals, name := c.args[0], c.args[1], c.args[2]
	if delete(c.files, name); c.has(originals + name) {
		c.files[name] = c.files[originals+name]
	}
	c.write(record, strings.Replace("\n"+c.read(record), "\n"+name+"\n", "\n", 1)[1:])
	return c.remove(originals + name)
}
