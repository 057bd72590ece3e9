// Package effects_test shows that every key of the published schema does something.
package effects_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"installer/enrichment"
	"installer/internal/overlay"
)

// table is testdata/cases.yaml, which describes its own fields.
type table struct {
	Base    overlay.Document
	Texts   []string
	Cases   []setting
	RunTime []struct{ Keys, File, Test string }
}

// setting is what some keys need before they can have an effect.
type setting struct {
	Keys    string
	With    overlay.Document
	Name    string
	Values  []any
	Facts   string
	Answers map[string]answer
	Refusal bool
}

func TestMain(m *testing.M) {
	// The resolver makes its channels on first use, and they must not belong to one test's bubble.
	resolver := net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) { return nil, net.ErrClosed }}
	_, _ = resolver.LookupHost(context.Background(), "sim.invalid.")
	debug.SetGCPercent(400)
	m.Run()
}

func TestEveryKeyHasAnEffect(t *testing.T) {
	b := newBench(t)
	for _, k := range publishedKeys(t) {
		t.Run(k.String(), func(t *testing.T) {
			for _, later := range b.RunTime {
				if b.match(later.Keys, k) != nil {
					if source, _ := os.ReadFile("../../" + later.File); !strings.Contains(string(source), "func "+later.Test+"(") {
						t.Errorf("%s has no %s", later.File, later.Test)
					}
					return
				}
			}
			effect, refusals := b.effect(t, k)
			if effect == "" {
				t.Errorf("no value changes anything; if the key needs others, say so in testdata/cases.yaml\n%s", strings.Join(refusals, "\n"))
			}
			t.Log(effect)
		})
	}
}

// The loader takes these keys and nothing reads them, so an effect could only be the test's own noise.
func TestAnIdleKeyIsCaught(t *testing.T) {
	b, text := newBench(t), &rule{Type: "string"}
	for _, path := range [][]string{{"values", "idle"}, {"plugins", "*", "idle"}} {
		if effect, refusals := b.effect(t, key{path: path, rules: slices.Repeat([]*rule{text}, len(path))}); effect != "" || refusals != nil {
			t.Errorf("%v: %s %v", path, effect, refusals)
		}
	}
}

// If the simulated install broke off, the keys of its later steps would seem idle.
func TestTheBaseInstalls(t *testing.T) {
	b := newBench(t)
	base := b.load(setting{}, b.Base)
	must(t, base.refusal)
	seen := strings.Join(b.observe(t, view{look: func(ctx context.Context, r *rehearsal) { install(ctx, r, "") }}, base), "")
	if failure := regexp.MustCompile(`.* fails: .*`).FindString(seen); failure != "" || !strings.Contains(seen, "join as a worker") {
		t.Errorf("the worker has not joined: %s", failure)
	}
}

// bench loads inventories and remembers what came of them.
type bench struct {
	table
	folder   string
	identity identity
	patterns map[string]*regexp.Regexp
	trials   map[string]*trial
	steady   map[string]bool
}

// trial is one inventory on one kind of host.
type trial struct {
	setting
	*enrichment.Loaded
	refusal error
	seen    map[string][]string
}

func newBench(t *testing.T) *bench {
	b := &bench{folder: t.TempDir(), identity: newIdentity(t), patterns: map[string]*regexp.Regexp{}, trials: map[string]*trial{}, steady: map[string]bool{}}
	text, err := os.ReadFile("testdata/cases.yaml")
	must(t, err)
	must(t, yaml.UnmarshalStrict(text, &b.table))
	files, err := txtar.ParseFile("testdata/files.txtar")
	must(t, err)
	files.Files = append(files.Files, txtar.File{Name: "ca.pem", Data: b.identity.certificate})
	must(t, txtar.Write(files, b.folder))
	return b
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (b *bench) pattern(text string) *regexp.Regexp {
	if b.patterns[text] == nil {
		b.patterns[text] = regexp.MustCompile(text)
	}
	return b.patterns[text]
}

// match takes a pool's key for the cluster's of the same name too. It returns the pattern's groups.
func (b *bench) match(keys string, k key) []string {
	if groups := b.pattern(keys).FindStringSubmatch(k.String()); groups != nil {
		return groups
	}
	return b.pattern(keys).FindStringSubmatch(strings.TrimPrefix(k.String(), "pools."+samplePool+"."))
}

// settingOf adds up the cases that match a key.
func (b *bench) settingOf(k key) (sum setting) {
	sum.With, sum.Name = runtime.DeepCopyJSON(b.Base), "sample"
	for _, one := range b.Cases {
		groups := b.match(one.Keys, k)
		if groups == nil {
			continue
		}
		text, _ := json.Marshal(one.With)
		var with overlay.Document
		if len(groups) > 1 {
			text = []byte(strings.ReplaceAll(string(text), "$1", groups[1]))
		}
		_ = json.Unmarshal(text, &with) // it was JSON a moment ago
		merge(sum.With, with)
		sum.Keys, sum.Facts, sum.Refusal = sum.Keys+one.Keys, sum.Facts+one.Facts, sum.Refusal || one.Refusal
		if one.Name != "" {
			sum.Name = one.Name
		}
		if one.Values != nil {
			sum.Values = one.Values
		}
		if one.Answers != nil {
			sum.Answers = one.Answers
		}
	}
	return sum
}

func merge(into, from overlay.Document) {
	for name, value := range from {
		inner, isMap := value.(overlay.Document)
		if present, has := into[name].(overlay.Document); has && isMap {
			merge(present, inner)
		} else if into[name] = value; value == nil {
			delete(into, name)
		}
	}
}

// effect returns the first difference that two of a key's values make, and why some values did not load.
func (b *bench) effect(t *testing.T, k key) (effect string, refusals []string) {
	s := b.settingOf(k)
	var first *trial
	for _, value := range b.candidates(k, s) {
		next := b.load(s, b.place(runtime.DeepCopyJSON(s.With), k, s.Name, value))
		switch {
		case next.refusal != nil && s.Refusal && first != nil:
			return "refusal: " + next.refusal.Error(), nil
		case next.refusal != nil:
			refusals = append(refusals, fmt.Sprintf("%v: %v", value, next.refusal))
		case first == nil:
			first = next
		case next != first:
			if effect = b.compare(t, first, next); effect != "" {
				return effect, nil
			}
		}
	}
	return "", refusals
}

func (b *bench) load(s setting, document any) *trial {
	text, _ := json.Marshal(document)
	id := fmt.Sprint(string(text), s.Facts, s.Answers)
	if b.trials[id] == nil {
		loaded, err := enrichment.Parse(filepath.Join(b.folder, "cluster.yaml"), text, enrichment.Options{Env: map[string]string{}})
		if err == nil { // the hosts keep a copy of the file, which would pass for an effect of any key
			loaded.Cluster.WithoutLogins = func() string { return "cluster_name: sim.invalid\n" }
		}
		b.trials[id] = &trial{s, loaded, err, map[string][]string{}}
	}
	return b.trials[id]
}

func (b *bench) compare(t *testing.T, first, next *trial) string {
	for _, v := range views() {
		for _, one := range []*trial{first, next} {
			if _, seen := one.seen[v.name]; !seen {
				one.seen[v.name] = b.observe(t, v, one)
			}
		}
		effect := difference(first.seen[v.name], next.seen[v.name])
		if effect == "" {
			continue
		}
		// A view that differs from run to run would pass any key.
		if id := first.Keys + v.name; !b.steady[id] {
			if noise := difference(first.seen[v.name], b.observe(t, v, first)); noise != "" {
				t.Fatalf("one inventory gives two results in %s: %s", v.name, noise)
			}
			b.steady[id] = true
		}
		return v.name + ": " + effect
	}
	return ""
}

// difference returns the start of a line that only one of two sorted lists has.
func difference(before, after []string) string {
	for _, pair := range [][2][]string{{after, before}, {before, after}} {
		for _, line := range pair[0] {
			if _, found := slices.BinarySearch(pair[1], line); !found {
				return fmt.Sprintf("%.200q", line)
			}
		}
	}
	return ""
}
