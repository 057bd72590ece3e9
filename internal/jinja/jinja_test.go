package jinja

import (
	"errors"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"installer/internal/doc"
)

const sampleValues = `{"n": 3, "f": 2.5, "s": "Alpha beta", "numbers": [3, 1, 2], "words": ["b", "a", "B", "C"],
 "map": {"b": 2, "a": 1}, "nodes": [{"name": "lb", "rack": 2, "roles": ["balancer"], "zone": "x"},
 {"name": "cp", "rack": 1, "roles": ["control-plane", "worker"]}, {"name": "w", "rack": 2, "roles": ["worker"]}]}`

func sampleScope() Scope {
	var convert func(n *doc.Node) any
	convert = func(n *doc.Node) any {
		var items []any
		for _, item := range n.Items {
			items = append(items, convert(item))
		}
		fields := NewMap()
		for key, field := range n.Fields() {
			fields.Set(key, convert(field))
		}
		if n.IsScalar() {
			return n.Value()
		} else if n.Is(doc.List) {
			return NewList(items)
		}
		return fields
	}
	root, _ := doc.Parse([]byte(sampleValues))
	scope := Scope{}
	for name, value := range root.Fields() {
		scope[name] = convert(value)
	}
	return scope
}

var samples = sampleScope()

func render(text string) (string, error) {
	template, err := New().Parse(text)
	if err != nil {
		return "", err
	}
	return template.Render(samples)
}

func TestResults(t *testing.T) {
	for template, want := range map[string]string{
		`{{ "10.1.2.3".rsplit(".",1)[0] }}`:                              "10.1.2",
		`{{ ["b", "a", "c"] | reverse | join }}`:                         "cab",
		`{{ "%s" | format(5) }}`:                                         "5",
		`{{ 1 < 7 < 5 }} {{ 1 < n < 5 }}`:                                "False True",
		`{{ "a b/c&é" | urlencode }} {{ {"a b": "/"} | urlencode }}`:     "a%20b/c%26%C3%A9 a+b=%2F",
		`{{ 2 ** 3 }} {{ -7 // 2 }} {{ -7 % 3 }} {{ 2.5 | round }}`:      "8 -4 2 2.0",
		`{% for key in map %}{{ key }}{% endfor %} {{ map | tojson }}`:   `ba {"a": 1, "b": 2}`,
		`{{ "v1.9.0" | versionkey < (1, 10) }} {{ map | toyaml }}`:       "True a: 1\nb: 2\n",
		`{{ nodes | select("has_role", "worker") | join(",", "name") }}`: "cp,w",
		"a\r\n{{ n }}\r\n": "a\n3\n",
	} {
		if got, err := render(template); got != want || err != nil {
			t.Errorf("%s gave %q, %v; want %q", template, got, err, want)
		}
	}
}

func TestErrors(t *testing.T) {
	for template, want := range map[string]string{
		`{{ 1 // 0 }}`:  "division by zero",
		`{{ 1 / 0 }}`:   "division by zero",
		`{{ 1.5 % 0 }}`: "division by zero",
		`{{ nodes | map(attribute="typo") | join }}`: `attribute in map(attribute="typo") is not set`,
		`{{ nodes | map(attribute="typo") | list }}`: `attribute in map(attribute="typo") is not set`,
		`{{ ["b", "a", "c"] | reverse }}`:            "add | list",
		`{{ nodes | selectattr("rack") | length }}`:  "add | list",
		`{{ "a" + 1 }}`:                                    "~ joins texts",
		`{{ "10" > 9 }}`:                                   "cannot be compared",
		`{{ 9223372036854775807 + 1 }}`:                    "too large",
		`{{ map.items }}`:                                  `write ["items"]`,
		`{{ "'" + s | tojson }}`:                           "join it with ~",
		`{% if false %}{{ n | random }}{% endif %}`:        `the filter "random" is unknown or not supported`,
		`{{ s | uper }}`:                                   `did you mean "upper"?`,
		`{{ s.swapcase() }}`:                               `the method "swapcase" is unknown or not supported`,
		`{% do numbers.append(1) %}`:                       "cannot change the inventory",
		`{% include "/etc/passwd" %}`:                      `"include" is out of place or not supported`,
		`{{ .Labels.name }}`:                               "between {% raw %} and {% endraw %}",
		"a\n{{ 1 + }}\n":                                   "in its line 2",
		"{{ " + strings.Repeat("not ", 1000) + "1 }}":      "nested deeper",
		`{% set l = [] %}{% do l.append(l) %}{{ l }}`:      "nested deeper",
		`{% set l = [] %}{% do l.append(l) %}{{ l == l }}`: "nested deeper",
	} {
		if got, err := render(template); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80s gave %q, %v; want an error with %q", template, got, err, want)
		}
	}
}

func TestAnUnsetNameIsGivenByItsReference(t *testing.T) {
	template, _ := New().Parse(`{{ nodes[-1].label.x }} {{ map.get("a") }} {{ words[n].y }}`)
	want := [][]any{{"nodes", -1, "label", "x"}, {"map"}, {"words"}, {"n"}}
	if !slices.EqualFunc(template.References, want, slices.Equal) {
		t.Errorf("the references are %v", template.References)
	}
	var unset *UnsetError
	if _, err := template.Render(samples); !errors.As(err, &unset) || !slices.Equal(unset.Reference, want[0][:3]) {
		t.Errorf("got %#v", err)
	}
}

func TestBombsAreRefused(t *testing.T) {
	const (
		often   = `{% set r = range(3000) %}{% for a in r %}{% for b in r %}{% for c in r %}`
		end     = `{% endfor %}{% endfor %}{% endfor %}`
		large   = `{% set t = "é " * 2000000 %}`
		doubled = `{% set ns = namespace(v=(1,)) %}{% for i in range(60) %}{% set ns.v = (ns.v, ns.v) %}{% endfor %}`
	)
	for _, template := range []string{
		`{{ "x" * 10000000000 }}`, `{{ [1] * 10000000000 }}`, `{{ range(99999999999) }}`, `{{ 9 ** 9 ** 9 ** 9 }}`,
		`{{ "x" | center(10000000000) }}`, `{{ "%9999999999s" % 1 }}`, `{{ "{:9999999999}".format(1) }}`,
		`{{ "1".zfill(10000000000) }}`, `{{ "a" | indent(10000000000) }}`, `{{ [1] | batch(10000000000, 0) | list }}`,
		`{{ [1] | slice(10000000000) | list }}`, `{{ nodes | tojson(10000000) }}`,
		large + `{{ t | replace("", t) }}`, large + `{{ t | join(t) }}`, large + `{{ t.strip("a" * 1000000 ~ "é ") }}`,
		large + `{{ ([t] * 100000) | map("upper") | list }}`, large + `{{ ([t] * 100000) | sort | length }}`,
		large + `{{ ([t] * 100000) | map("list") | list }}`, large + `{{ ([t] * 100000) | toyaml }}`,
		large + often + `{% do t.split() %}` + end, large + often + `{% do t | title %}` + end,
		often + end, often + `x` + end, `{% set l = [] %}` + often + `{% do l.append({a: b}) %}` + end,
		often + `{% do r | toyaml %}` + end, often + `{% do r | sort(true) %}` + end, often + `{% do 1.1 ** 64 %}` + end,
		`{% set ns = namespace(v="x") %}{% for i in range(99) %}{% set ns.v = ns.v ~ ns.v %}{% endfor %}`,
		`{% set l = [1] %}{% for i in l %}{% do l.append(i) %}{% endfor %}`,
		`{% set ns = namespace(v=[1]) %}{% for i in range(99999) %}{% set ns.v = ns.v | select %}{% endfor %}{{ ns.v | list }}`,
		doubled + `{{ ns.v }}`, doubled + `{{ ns.v == ns.v }}`, doubled + `{{ ns.v | tojson }}`, doubled + `{{ {ns.v: 1} }}`,
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		began := processorTime(t)
		_, err := render(template)
		took := processorTime(t) - began
		runtime.ReadMemStats(&after)
		// All that was ever allocated bounds what was held at once.
		allocated := (after.TotalAlloc - before.TotalAlloc) >> 20
		t.Logf("%v, %d MiB: %s", took, allocated, template)
		if err == nil || took > 5*time.Second || allocated > 900 {
			t.Errorf("%s: %v after %v and %d MiB", template, err, took, allocated)
		}
	}
}

// processorTime is used in place of the clock, which also counts the time of other tests.
func processorTime(t *testing.T) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		t.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func TestTheLimitIsSharedButSparesPlainTemplates(t *testing.T) {
	engine := New()
	heavy, _ := engine.Parse(`{{ range(6000000) | length }}`)
	plain, _ := engine.Parse(`{{ nodes[0].name }}`)
	for i, template := range []*Template{heavy, heavy, plain} {
		if _, err := template.Render(samples); (err != nil) != (i == 1) {
			t.Errorf("rendering %d: %v", i, err)
		}
	}
}

func TestDerived(t *testing.T) {
	engine := New()
	engine.OnRead = func(origin any) bool { return origin == "secret" }
	login := NewMap()
	login.Set("user", Watched{"bob", "plain"})
	login.Set("word", Watched{"sesame", "secret"})
	for text, want := range map[string]string{
		`{{ login.user }}:{{ login.word[1:] | upper }}`:                         "ESAME",
		`{% set w = login.word %}{{ w * 2 }} {{ login.user }}`:                  "sesamesesame",
		`{% set l = [] %}{% do l.append(login.word) %}{{ l[0][:3] }}`:           "ses",
		`{% for w in [login] | map(attribute="word") %}{{ w[2:] }}{% endfor %}`: "same",
		`{% filter upper %}a{{ login.word }}{% endfilter %}`:                    "ASESAME sesame",
		`{{ later.name }}{{ login.word | reverse }}`:                            "emases",
		`{{ "a" if login.word is defined }}{{ "b" if login.word }}`:             "",
	} {
		template, _ := engine.Parse(text)
		if got := strings.Join(template.Derived(Scope{"login": login}), " "); got != want {
			t.Errorf("%s derives %q, want %q", text, got, want)
		}
	}
}
