package jinja

import "strings"

// run is one rendering of a template.
type run struct {
	engine         *Engine
	scope          Scope
	frame          *frame
	out            *buffer
	steps, allowed int
	depth          int

	// secret says that the present expression has used a secret, and stored that one went into a list, map or namespace.
	secret, stored bool
	// glancing says that a value is fetched only to see whether it is set.
	glancing bool
	tracing  bool
	derived  []string
}

// frame holds the variables of a block.
type frame struct {
	parent    *frame
	variables []binding
}

type binding struct {
	name   string
	value  any
	secret bool
}

func (r *run) find(f *frame, name string) *binding {
	r.spend(len(f.variables) / 8)
	for i := range f.variables {
		if f.variables[i].name == name {
			return &f.variables[i]
		}
	}
	return nil
}

func (r *run) within(f *frame, work func()) {
	outer := r.frame
	defer func() { r.frame = outer }()
	r.frame = f
	work()
}

// spend counts work. It is called before the work is done, so that none past the limit is.
func (r *run) spend(steps int) {
	if steps > r.allowed-r.steps {
		r.steps = r.allowed
		fail("templates take more than the limit of %d steps; look for nested loops, or a huge range or text", MaxSteps)
	}
	r.steps += max(steps, 0)
}

// reserve counts a text that is about to be made of count parts of a size.
func (r *run) reserve(count, size int) {
	if count > 0 && size > MaxOutput/count {
		failTooLong()
	}
	r.spend(max(count, 0) * size / bytesPerStep)
}

// descend guards a walk through nested values, which may hold themselves. The caller lowers depth again.
func (r *run) descend() {
	r.spend(2)
	if r.depth++; r.depth > maxDepth {
		fail("a value is nested deeper than the limit of %d", maxDepth)
	}
}

// open returns what a Watched value holds, and reports its use.
func (r *run) open(value any) any {
	watched, ok := value.(Watched)
	if !ok {
		return value
	}
	if err, ok := watched.Value.(error); ok {
		panic(failure{err})
	}
	if r.engine.OnRead != nil && !r.glancing {
		r.spend(1)
		r.secret = r.engine.OnRead(watched.Origin) || r.secret
	}
	return watched.Value
}

// trace reports whether some work uses a secret.
func (r *run) trace(work func()) (secret bool) {
	outer := r.secret
	r.secret = r.stored
	work()
	secret, r.secret = r.secret, r.secret || outer
	return secret
}

// buffer builds a text within the limits.
type buffer struct {
	strings.Builder
	run *run
}

func (b *buffer) add(texts ...string) {
	for _, text := range texts {
		if b.Len()+len(text) > MaxOutput {
			failTooLong()
		}
		b.run.spend(1 + len(text)/bytesPerStep)
		b.WriteString(text)
	}
}

func (r *run) concat(texts ...string) string {
	out := buffer{run: r}
	out.add(texts...)
	return out.String()
}

func (r *run) repeat(text string, count int) string {
	r.reserve(count, len(text))
	return strings.Repeat(text, max(count, 0))
}
