// Package docs_test holds README.md and docs/ to the product: their commands run, their inventories load and their links lead somewhere.
package docs_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

const root = "../.."

var fence = regexp.MustCompile("(?ms)^( *)```(\\w*)\n(.*?)^ *```\n")

// page is a Markdown file. Its path starts at the repository's root.
type page struct {
	path, text string
}

// block is a fenced block, without the indentation of a list that it is in.
type block struct {
	language, text string
	line           int
}

func readPage(t *testing.T, path string) page {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(root, path))
	must(t, err)
	return page{path, string(text)}
}

// manual returns README.md and all pages below docs/.
func manual(t *testing.T) []page {
	t.Helper()
	pages := []page{readPage(t, "README.md")}
	must(t, fs.WalkDir(os.DirFS(root), "docs", func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, ".md") {
			pages = append(pages, readPage(t, path))
		}
		return err
	}))
	return pages
}

func (p page) blocks() (blocks []block) {
	for _, at := range fence.FindAllStringSubmatchIndex(p.text, -1) {
		indent, language := p.text[at[2]:at[3]], p.text[at[4]:at[5]]
		var text strings.Builder
		for line := range strings.Lines(p.text[at[6]:at[7]]) {
			text.WriteString(strings.TrimPrefix(line, indent))
		}
		blocks = append(blocks, block{language, text.String(), strings.Count(p.text[:at[0]], "\n") + 1})
	}
	return blocks
}

// first returns the page's first block in a language.
func (p page) first(t *testing.T, language string) block {
	t.Helper()
	for _, b := range p.blocks() {
		if b.language == language {
			return b
		}
	}
	t.Fatalf("%s has no %s block", p.path, language)
	return block{}
}

// prose returns the page without its blocks.
func (p page) prose() string { return fence.ReplaceAllString(p.text, "") }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
