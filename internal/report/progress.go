package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"installer/internal/event"
)

const (
	// noteAfter keeps the notes of quick steps out of plain output.
	noteAfter = 2 * time.Second
	// noteEvery is the least time between plain lines about one running phase.
	noteEvery = 5 * time.Second
	// remindEvery is the most.
	remindEvery = 15 * time.Second
)

// phase is the steps of one name.
type phase struct {
	name        string
	total, done int
	running     map[string]*runningStep // by host
	changed     []string
	began       time.Time
	lastLine    time.Time
}

type runningStep struct {
	host              string
	began, noted      time.Time
	note, lastPrinted string
}

// progress decides what the events of a run put on the screen.
type progress struct {
	screen   *screen
	phases   []*phase
	byName   map[string]*phase
	began    time.Time
	warned   map[string]bool
	lastNote time.Time // of those outside any step
}

func newProgress(s *screen) *progress {
	return &progress{screen: s, byName: map[string]*phase{}, warned: map[string]bool{}}
}

func (p *progress) handle(e event.Event) {
	switch e.Kind {
	case event.Phase:
		p.phase(e).total += e.Count
	case event.Started:
		ph := p.phase(e)
		ph.began = cmp.Or(ph.began, e.Time)
		ph.running[e.Host] = &runningStep{host: e.Host, began: e.Time}
	case event.Note:
		p.note(e)
	case event.Ended:
		p.end(e)
	case event.Finished:
		if !slices.ContainsFunc(p.phases, func(ph *phase) bool { return ph.done < ph.total }) {
			p.screen.clear()
			p.phases, p.byName = nil, map[string]*phase{}
		}
	case event.Notice:
		p.screen.print(plain, "", located(e.Host, e.Message))
	case event.Warning:
		// A step is checked up to three times, and would say the same each time.
		if text := located(e.Host, e.Message); !p.warned[text] {
			p.warned[text] = true
			p.screen.print(yellow, "warning:", text)
		}
	case event.Applying, event.Trace:
	}
}

func (p *progress) phase(e event.Event) *phase {
	if len(p.phases) == 0 {
		p.began = e.Time
	}
	if p.byName[e.Step] == nil {
		p.byName[e.Step] = &phase{name: e.Step, running: map[string]*runningStep{}}
		p.phases = append(p.phases, p.byName[e.Step])
	}
	return p.byName[e.Step]
}

func (p *progress) note(e event.Event) {
	if ph := p.byName[e.Step]; ph != nil && ph.running[e.Host] != nil {
		step := ph.running[e.Host]
		step.note, step.noted = oneLine(e.Message), e.Time
	} else if e.Time.Sub(p.lastNote) >= noteEvery {
		p.lastNote = e.Time
		p.screen.print(plain, "...", located(e.Host, oneLine(e.Message)))
	}
}

func (p *progress) end(e event.Event) {
	ph := p.phase(e)
	ph.done++
	delete(ph.running, e.Host)
	switch {
	case e.Outcome == event.Failed:
		cause, _, _ := strings.Cut(e.Error, "\n")
		p.screen.print(red, "failed ", fmt.Sprintf("%s (%s)", located(e.Host, e.Step, cause), duration(e.Took)))
	case e.Outcome != event.Changed || e.Quiet:
	case p.screen.live:
		ph.changed = append(ph.changed, e.Host)
	default:
		p.screen.print(green, "changed", fmt.Sprintf("%s (%s)", located(e.Host, e.Step), duration(e.Took)))
	}
	if ph.done >= ph.total && len(ph.changed) > 0 {
		slices.Sort(ph.changed)
		took := duration(e.Time.Sub(ph.began))
		p.screen.print(green, "changed", fmt.Sprintf("%s (%s)", located(someOf(ph.changed), ph.name), took))
		ph.changed = nil
	}
}

func (p *progress) tick(now time.Time) {
	if len(p.phases) == 0 {
		return
	}
	if p.screen.live {
		p.screen.show(p.frame(now))
		return
	}
	for _, ph := range p.phases {
		if len(ph.running) > 0 {
			p.remind(ph, now)
		}
	}
}

func (p *progress) frame(now time.Time) frame {
	var f frame
	for _, ph := range p.phases {
		f.done, f.total = f.done+ph.done, f.total+ph.total
		if len(ph.running) == 0 {
			continue
		}
		oldest, latest := ph.oldestAndLatest()
		row := "  " + ph.name
		if ph.total > 1 {
			row += fmt.Sprintf(" %d/%d", ph.done, ph.total)
		}
		doing := ph.hosts()
		if latest.note != "" {
			doing = located(latest.host, latest.note)
		}
		f.rows = append(f.rows, fmt.Sprintf("%s (%s)  %s", row, now.Sub(oldest.began).Round(time.Second), doing))
	}
	f.caption = fmt.Sprintf("%d/%d steps, %s", f.done, f.total, now.Sub(p.began).Round(time.Second))
	return f
}

// remind prints a phase's newest note, or that it is still running. One line speaks for all its hosts.
func (p *progress) remind(ph *phase, now time.Time) {
	oldest, latest := ph.oldestAndLatest()
	age, silence := now.Sub(oldest.began), now.Sub(ph.lastLine)
	switch {
	case latest.note != latest.lastPrinted && now.Sub(latest.began) >= noteAfter && silence >= noteEvery:
		p.screen.print(plain, "...    ", located(latest.host, ph.name, latest.note))
	case age >= remindEvery && silence >= remindEvery:
		running := fmt.Sprintf("%s (%s so far)", ph.name, age.Round(time.Second))
		p.screen.print(plain, "running", located(ph.hosts(), running, latest.note))
	default:
		return
	}
	ph.lastLine, latest.lastPrinted = now, latest.note
}

// oldestAndLatest returns the step that has run longest, and the one with the newest note.
func (ph *phase) oldestAndLatest() (oldest, latest *runningStep) {
	for _, step := range ph.running {
		if oldest == nil || step.began.Before(oldest.began) {
			oldest = step
		}
		if latest == nil || step.noted.After(latest.noted) {
			latest = step
		}
	}
	return oldest, latest
}

func (ph *phase) hosts() string { return someOf(slices.Sorted(maps.Keys(ph.running))) }
