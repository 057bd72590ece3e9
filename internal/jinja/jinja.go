// Package jinja renders the templates in an inventory's values. Templates cannot read files, and unset names are errors.
package jinja

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/nikolalohinski/gonja/v2/builtins"
	"github.com/nikolalohinski/gonja/v2/config"
	"github.com/nikolalohinski/gonja/v2/exec"
	"github.com/nikolalohinski/gonja/v2/loaders"
	"github.com/nikolalohinski/gonja/v2/parser"
	"github.com/nikolalohinski/gonja/v2/tokens"
)

// The limits of one Engine's work.
const (
	MaxOutput = 16 << 20
	MaxRange  = 1_000_000
	// MaxSyntax bounds one template's tokens, and with them the depth to which the parser recurses.
	MaxSyntax = 10_000
)

// Engine renders the templates of one file.
type Engine struct {
	config          *config.Config
	environment     *exec.Environment
	parsed          map[string]*Template
	written, ranged int
}

// New returns an engine with KubeMarine's filters and tests.
func New() *Engine {
	engine := &Engine{config: config.New(), parsed: map[string]*Template{}}
	engine.config.StrictUndefined, engine.config.KeepTrailingNewline = true, true
	// The other statements read files or recurse without bound.
	statements := map[string]parser.ControlStructureParser{}
	for _, name := range []string{"if", "for", "set", "with", "raw", "filter", "do", "break", "continue"} {
		statements[name], _ = builtins.ControlStructures.Get(name)
	}
	globals := exec.EmptyContext().Update(builtins.GlobalFunctions)
	globals.Set("range", engine.numbers)
	engine.environment = &exec.Environment{
		Context: globals, Methods: builtins.Methods, ControlStructures: exec.NewControlStructureSet(statements),
		Filters: exec.NewFilterSet(map[string]exec.FilterFunction{}).Update(builtins.Filters).Update(exec.NewFilterSet(filters())),
		Tests:   exec.NewTestSet(roleTests()).Update(builtins.Tests),
	}
	return engine
}

// Template is a parsed template.
type Template struct {
	// References holds each chain of names and constant keys in the template, such as nodes, 0, name. A key is a string or an int.
	References [][]any

	engine   *Engine
	template *exec.Template
}

// Parse reads a template.
func (e *Engine) Parse(text string) (t *Template, err error) {
	if known := e.parsed[text]; known != nil {
		return known, nil
	}
	defer recoverInto(&err)
	var words []*tokens.Token
	for stream := tokens.LexAll(text, e.config); !stream.End(); {
		words = append(words, stream.Next())
	}
	if len(words) > MaxSyntax {
		return nil, fmt.Errorf("it is longer than the limit of %d names and signs", MaxSyntax)
	}
	for i, word := range words {
		if word.Type == tokens.Name && word.Val == "recursive" && i+1 < len(words) && words[i+1].Type == tokens.BlockEnd {
			return nil, errors.New("recursive loops are not supported")
		}
	}
	const name = "/value"
	parsed, err := exec.NewTemplate(name, e.config, loaders.MustNewMemoryLoader(map[string]string{name: withOrderedTuples(text, words)}), e.environment)
	if err != nil {
		return nil, errors.Unwrap(err) // the wrapper only repeats the text
	}
	e.parsed[text] = &Template{References: references(words), engine: e, template: parsed}
	return e.parsed[text], nil
}

// orderedFilter makes a versionKey of a tuple.
const orderedFilter = "as_version_key"

// withOrderedTuples passes each tuple in a comparison such as >= (1, 29) through orderedFilter.
func withOrderedTuples(text string, words []*tokens.Token) string {
	order := []tokens.Type{tokens.LowerThan, tokens.LowerThanOrEqual, tokens.GreaterThan, tokens.GreaterThanOrEqual}
	for end, word := range slices.Backward(words) {
		if word.Type != tokens.RightParenthesis {
			continue
		}
		start := end - 1
		for start > 0 && (words[start].Type == tokens.Integer || words[start].Type == tokens.Comma) {
			start--
		}
		if start > 0 && end-start > 2 && words[start].Type == tokens.LeftParenthesis && slices.Contains(order, words[start-1].Type) {
			text = text[:word.Pos+1] + "|" + orderedFilter + text[word.Pos+1:]
		}
	}
	return text
}

func references(words []*tokens.Token) [][]any {
	is := func(i int, kind tokens.Type) bool { return i >= 0 && i < len(words) && words[i].Type == kind }
	var chains [][]any
	for i := range words {
		if !is(i, tokens.Name) || is(i-1, tokens.Dot) || is(i-1, tokens.Pipe) || is(i+1, tokens.Assign) {
			continue
		}
		chain := []any{words[i].Val}
		for at := i + 1; ; {
			if is(at, tokens.LeftBracket) && is(at+1, tokens.Subtraction) && is(at+2, tokens.Integer) && is(at+3, tokens.RightBracket) {
				fromEnd, _ := strconv.Atoi(words[at+2].Val)
				chain, at = append(chain, -fromEnd), at+4
				continue
			}
			dotted := is(at, tokens.Dot) && (is(at+1, tokens.Name) || is(at+1, tokens.Integer)) && !is(at+2, tokens.LeftParenthesis)
			bracketed := is(at, tokens.LeftBracket) && (is(at+1, tokens.String) || is(at+1, tokens.Integer)) && is(at+2, tokens.RightBracket)
			if !dotted && !bracketed {
				break
			}
			if index, err := strconv.Atoi(words[at+1].Val); err == nil && is(at+1, tokens.Integer) {
				chain = append(chain, index)
			} else {
				chain = append(chain, words[at+1].Val)
			}
			if at += 2; bracketed {
				at++
			}
		}
		chains = append(chains, chain)
	}
	return chains
}

// Scope holds the values that a template can see, each under the reference that asked for it.
type Scope map[any]any

// Put stores a value under a reference, unless a shorter reference already gives it.
func (s Scope) Put(reference []any, value any) {
	if len(reference) == 1 {
		s[reference[0]] = value
		return
	}
	if _, present := s[reference[0]]; !present {
		s[reference[0]] = Scope{}
	}
	if inner, ok := s[reference[0]].(Scope); ok {
		inner.Put(reference[1:], value)
	}
}

// GetItem lets the template library index a scope as it would a map or a list.
func (s Scope) GetItem(key any) (*exec.Value, bool) {
	value, found := s[key]
	return exec.AsValue(value), found
}

// Render returns the template's text.
func (t *Template) Render(scope Scope) (text string, err error) {
	defer recoverInto(&err)
	context := exec.EmptyContext()
	for name, value := range scope {
		context.Set(fmt.Sprint(name), value)
	}
	out := output{engine: t.engine}
	err = t.template.Execute(&out, context)
	if err == nil && printedError.MatchString(out.text.String()) {
		err = errors.New("a list in it holds a name that is not set")
	}
	return out.text.String(), err
}

// printedError is how the library prints an error that it has put in a list instead of returning it.
var printedError = regexp.MustCompile(`<(errors|fmt)\.\w+ Value>`)

// Misses reports whether rendering failed for want of this name, key or index. The library says so only in words.
func Misses(err error, name string) bool {
	words := strings.NewReplacer("'", "", `"`, "").Replace(err.Error()) + ":"
	return strings.Contains(words, "evaluate name "+name+":") || strings.Contains(words, " "+name+" not found")
}

// recoverInto turns the library's panics, such as on a division by zero, into errors.
func recoverInto(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("%v", cause)
	}
}

type output struct {
	engine *Engine
	text   strings.Builder
}

func (o *output) Write(data []byte) (int, error) {
	if o.engine.written += len(data); o.engine.written > MaxOutput {
		return 0, fmt.Errorf("templates produce more than the limit of %d MiB", MaxOutput>>20)
	}
	return o.text.Write(data)
}

// numbers is Jinja's range, within the limit.
func (e *Engine) numbers(arguments *exec.VarArgs) ([]int, error) {
	bounds := []int{0, 0, 1}
	if count := len(arguments.Args); count < 1 || count > 3 {
		return nil, errors.New("range takes one to three whole numbers")
	}
	for i, argument := range arguments.Args {
		bounds[i] = argument.Integer()
	}
	if len(arguments.Args) == 1 {
		bounds[0], bounds[1] = 0, bounds[0]
	}
	var numbers []int
	for i, stop, step := bounds[0], bounds[1], bounds[2]; step > 0 && i < stop || step < 0 && i > stop; i += step {
		if e.ranged++; e.ranged > MaxRange {
			return nil, fmt.Errorf("ranges count past the limit of %d numbers", MaxRange)
		}
		numbers = append(numbers, i)
	}
	return numbers, nil
}
