package jinja

import (
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

const python = "/usr/bin/python3"

var (
	seed  = flag.Uint64("seed", 1, "chooses the generated templates")
	count = flag.Int("templates", 10_000, "how many templates to generate")
)

// jinja2 returns each template's text by Jinja2 itself, or nil where that fails.
func jinja2(t *testing.T, templates []string) (results []*string) {
	t.Helper()
	if exec.Command(python, "-c", "import jinja2").Run() != nil {
		t.Skip("this needs Debian's python3-jinja2")
	}
	request, _ := json.Marshal(map[string]any{"scope": sampleValues, "templates": templates})
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	oracle := exec.CommandContext(ctx, python, "testdata/oracle.py")
	oracle.Stdin, oracle.Stderr = bytes.NewReader(request), os.Stderr
	answer, err := oracle.Output()
	if err == nil {
		err = json.Unmarshal(answer, &results)
	}
	if err != nil || len(results) != len(templates) {
		t.Fatalf("%d results for %d templates: %v", len(results), len(templates), err)
	}
	return results
}

func agreed(t *testing.T) (templates []string) {
	t.Helper()
	text, err := os.ReadFile("testdata/agreed.txt")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.SplitSeq(string(text), "\n") {
		if line == "" || line[0] == '#' {
			continue
		}
		if !strings.Contains(line, "{{ ") && !strings.Contains(line, "{%") {
			line = "{{ " + line + " }}"
		}
		templates = append(templates, strings.ReplaceAll(line, "¶", "\n"))
	}
	return templates
}

func compare(t *testing.T, template, got string, want *string) {
	t.Helper()
	if want == nil {
		t.Errorf("%s\ngave %q, but fails in Jinja2", template, got)
	} else if got != *want {
		t.Errorf("%s\ngave %q\nwant %q", template, got, *want)
	}
}

func TestWrittenTemplatesAgreeWithJinja2(t *testing.T) {
	templates := agreed(t)
	for i, want := range jinja2(t, templates) {
		if got, err := render(templates[i]); err != nil {
			t.Errorf("%s\n%v", templates[i], err)
		} else {
			compare(t, templates[i], got, want)
		}
	}
}

func names[T any](table map[string]T) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(table)), func(name string) bool {
		return kubemarineFilters[name] != nil || strings.HasPrefix(name, "has_role")
	})
}

func TestAllThatIsAllowedIsCompared(t *testing.T) {
	text := strings.Join(agreed(t), "\n")
	for form, allowed := range map[string][]string{
		`\| NAME\b`:                names(filters),
		`is NAME\b|select\("NAME"`: names(tests),
		`\.NAME\(`:                 slices.Concat(names(textMethods), names(listMethods), names(mapMethods)),
		`[^.\w]NAME\(`:             names(functions),
		`[\w"\])] NAME [-\w"\[(]`:  append(operators, "**"),
	} {
		for _, name := range allowed {
			if !regexp.MustCompile(strings.ReplaceAll(form, "NAME", regexp.QuoteMeta(name))).MatchString(text) {
				t.Errorf("testdata/agreed.txt does not use %s", name)
			}
		}
	}
}

func TestGeneratedTemplatesGiveJinja2sResultOrAnError(t *testing.T) {
	var templates, results []string
	g := newGenerator(*seed)
	for range *count {
		template := g.template()
		if got, err := render(template); err == nil {
			templates, results = append(templates, template), append(results, got)
		}
	}
	t.Logf("seed %d: %d of %d templates render", *seed, len(templates), *count)
	if len(templates) < *count/4 {
		t.Fatal("too few render for the comparison to mean much")
	}
	for i, want := range jinja2(t, templates) {
		compare(t, templates[i], results[i], want)
	}
}
