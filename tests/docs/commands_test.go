package docs_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestCommandsRun(t *testing.T) {
	bin := build(t)
	t.Run("tutorial", func(t *testing.T) {
		t.Parallel()
		followTutorial(newReader(t, "docs/tutorial.md", bin, "cp1", "w1"))
	})
	t.Run("readme", func(t *testing.T) {
		t.Parallel()
		followReadme(newReader(t, "README.md", bin, "cp1", "cp2", "cp3"))
	})
}

// followTutorial takes each block in turn: yaml is the inventory, diff is an edit of it, sh is commands, and text is the last one's output.
func followTutorial(r *reader) {
	var output string
	for _, b := range r.page.blocks() {
		switch b.language {
		case "yaml":
			r.save(b)
		case "diff":
			r.edit(b)
		case "text":
			r.compare(b, output)
		case "sh":
			for line := range strings.Lines(b.text) {
				// The simulated API answers only through SSH, so kubectl's line is held to the one that the installer has just advised.
				if !strings.HasPrefix(line, "kubectl ") {
					output = r.run(line)
				} else if !strings.Contains(output, line) {
					r.Errorf("the installer did not advise %s", line)
				}
			}
		default:
			r.Errorf("%s:%d: nothing checks a block in %q", r.page.path, b.line, b.language)
		}
	}
	if faults := r.world.Faults(); len(faults) > 0 {
		r.Errorf("the simulated hosts found faults: %q", faults)
	}
}

// followReadme installs the README's inventory, makes its edit and plans that.
func followReadme(r *reader) {
	const install = "installer install --accept-new-host-keys"
	if !strings.Contains(r.page.first(r.T, "sh").text, install) {
		r.Fatalf("the README does not say %s", install)
	}
	r.save(r.page.first(r.T, "yaml"))
	screen := r.onTerminal(install)
	if last := screen[len(screen)-1]; !strings.Contains(last, "get nodes") {
		r.Errorf("the install leaves this at the end of the screen: %q", last)
	}
	if *update {
		must(r.T, os.WriteFile(filepath.Join(root, "docs/install.svg"), picture(screen), 0o644))
	}
	r.edit(r.page.first(r.T, "diff"))
	r.compare(r.page.first(r.T, "text"), r.run("installer plan"))
}
