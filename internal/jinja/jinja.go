// Package jinja renders templates as Jinja2 does, or fails. It has only the filters, tests, methods and operators that
// its tests compare with Jinja2's. Templates see only their Scope, unset names are errors, and all work is counted.
package jinja

import (
	"fmt"
	"slices"
)

// The limits of one Engine's work.
const (
	// MaxOutput bounds what all templates produce, and any one text on the way.
	MaxOutput = 16 << 20
	// MaxSteps bounds time and memory. A step is an operation, an item, or bytesPerStep of text.
	MaxSteps = 10_000_000
	// MaxSyntax bounds one template's tokens.
	MaxSyntax = 10_000

	bytesPerStep = 8
	// spareSteps is what a template gets once the steps are used up, so that plain ones do not share another's blame.
	spareSteps = 200
	maxDepth   = 100
)

// Engine renders the templates of one file.
type Engine struct {
	// OnRead, if set, is given the origin of each Watched value that a template uses, and says whether it is a secret.
	OnRead func(origin any) (secret bool)

	parsed         map[string]*Template
	written, steps int
}

// New returns an engine with KubeMarine's filters and tests.
func New() *Engine { return &Engine{parsed: map[string]*Template{}} }

// Template is a parsed template.
type Template struct {
	// References holds each chain of names and constant keys in the template, such as nodes, 0, name.
	// A key is a string or an int.
	References [][]any

	engine *Engine
	body   []statement
	// unsupported is the first filter or test that is not on the lists. It is an error even in a branch not taken.
	unsupported error
}

// Parse reads a template.
func (e *Engine) Parse(text string) (t *Template, err error) {
	if known := e.parsed[text]; known != nil {
		return known, nil
	}
	defer catch(&err)
	p := newParser(text)
	body := p.body()
	t = &Template{engine: e, body: body, unsupported: p.unsupported}
	for _, chain := range p.references {
		t.References = append(t.References, *chain)
	}
	e.parsed[text] = t
	return t, nil
}

// Render returns the template's text. Its errors quote the template, and never a value.
func (t *Template) Render(scope Scope) (string, error) {
	r := &run{}
	if err := t.execute(r, scope); err != nil {
		return "", err
	}
	t.engine.written += r.out.Len()
	return r.out.String(), nil
}

// Derived returns the parts of the template's text that are computed from secrets, as OnRead names them.
// It passes over the statements that fail.
func (t *Template) Derived(scope Scope) []string {
	r := &run{tracing: true}
	_ = t.execute(r, scope) // whoever renders the template reports its errors
	slices.Sort(r.derived)
	return slices.Compact(r.derived)
}

func (t *Template) execute(r *run, scope Scope) (err error) {
	if t.unsupported != nil {
		return Error{t.unsupported}
	}
	r.engine, r.scope, r.frame, r.out = t.engine, scope, &frame{}, &buffer{run: r}
	r.allowed = max(MaxSteps-t.engine.steps, spareSteps)
	defer func() { t.engine.steps += r.steps }()
	defer catch(&err)
	r.execute(t.body)
	if t.engine.written+r.out.Len() > MaxOutput {
		failTooLong()
	}
	return nil
}

// Error marks every error of Parse and Render as a template's.
type Error struct{ error }

func (e Error) Unwrap() error { return e.error }

// UnsetError says that a template used a name, key or index that is not there.
type UnsetError struct {
	// Reference is the chain that leads to it, if that is one of the template's References or the start of one.
	Reference []any
	message   string
}

func (e *UnsetError) Error() string { return e.message }

// failure carries an error from deep in the parser or the evaluator up to catch.
type failure struct{ error }

func fail(format string, args ...any) { panic(failure{fmt.Errorf(format, args...)}) }

func failTooLong() { fail("templates produce more than the limit of %d MiB", MaxOutput>>20) }

func catch(err *error) {
	switch cause := recover().(type) {
	case nil:
	case failure:
		*err = Error(cause)
	default:
		panic(cause)
	}
}
