package docs_test

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var (
	link        = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	codeSpan    = regexp.MustCompile("`[^`\n]*`")
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)
)

// links returns the targets of the page's relative links, as paths from the repository's root with their anchors.
func (p page) links() (targets []string) {
	for _, match := range link.FindAllStringSubmatch(codeSpan.ReplaceAllString(p.prose(), ""), -1) {
		switch target := match[1]; {
		case strings.HasPrefix(target, "#"):
			targets = append(targets, p.path+target)
		case !strings.Contains(target, "://"):
			targets = append(targets, path.Join(path.Dir(p.path), target))
		}
	}
	return targets
}

// anchors returns the names that GitHub gives the page's headings.
func (p page) anchors() map[string]bool {
	anchors := map[string]bool{}
	for _, match := range heading.FindAllStringSubmatch(p.prose(), -1) {
		name := strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-")
		anchor := name
		for i := 1; anchors[anchor]; i++ {
			anchor = fmt.Sprint(name, "-", i)
		}
		anchors[anchor] = true
	}
	return anchors
}

func TestLinksResolve(t *testing.T) {
	pages := manual(t)
	beside, err := filepath.Glob(filepath.Join(root, "C*.md")) // the changelog and the guide for contributors
	must(t, err)
	for _, file := range beside {
		pages = append(pages, readPage(t, filepath.Base(file)))
	}
	for _, p := range pages {
		for _, target := range p.links() {
			file, anchor, _ := strings.Cut(target, "#")
			if _, err := os.Stat(filepath.Join(root, file)); err != nil {
				t.Errorf("%s links to %s, which does not exist", p.path, file)
			} else if anchor != "" && !readPage(t, file).anchors()[anchor] {
				t.Errorf("%s links to %s, and that page has no such heading", p.path, target)
			}
		}
	}
}

func TestIndexListsEveryPage(t *testing.T) {
	index := readPage(t, "docs/README.md")
	listed := map[string]bool{index.path: true, "README.md": true}
	for _, target := range index.links() {
		listed[target] = true
	}
	for _, p := range manual(t) {
		if !listed[p.path] {
			t.Errorf("%s does not link to %s", index.path, p.path)
		}
	}
}
