package report

import (
	"fmt"
	"io"
	"sync/atomic"

	"github.com/mattn/go-runewidth"
	"github.com/vbauerster/cupwriter"
	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
)

const (
	maxRows  = 12
	barWidth = 30
)

// frame is what the live area shows: a bar for the whole graph, and a row for each running phase.
type frame struct {
	done, total int
	caption     string
	rows        []string
}

// screen prints lines that stay and, on a terminal, a live area below them.
type screen struct {
	out          io.Writer
	live, colour bool

	paused bool
	held   []string

	// These are set while the live area is up.
	writer *cupwriter.Writer
	area   *mpb.Progress
	bar    *mpb.Bar
	// shown is read by mpb's goroutines.
	shown atomic.Pointer[frame]
}

// print writes a line that stays. Progress that cannot be shown is no reason to stop, so errors are dropped.
func (s *screen) print(look style, label, text string) {
	line := Printable(text) + "\n"
	if label != "" {
		line = look.paint(label, s.colour) + " " + line
	}
	switch {
	case s.paused:
		s.held = append(s.held, line)
	case s.area != nil:
		_, _ = io.WriteString(s.area, line)
	default:
		_, _ = io.WriteString(s.out, line)
	}
}

func (s *screen) show(f frame) {
	if s.paused {
		return
	}
	if len(f.rows) > maxRows {
		f.rows = append(f.rows[:maxRows-1], fmt.Sprintf("  and %d more", len(f.rows)-maxRows+1))
	}
	s.shown.Store(&f)
	if s.area == nil {
		s.raise()
	}
	if s.bar != nil {
		s.bar.SetTotal(int64(f.total), false)
		s.bar.SetCurrent(int64(f.done))
	}
}

func (s *screen) raise() {
	rows := make([]mpb.BarFiller, maxRows)
	for i := range rows {
		rows[i] = mpb.BarFillerFunc(func(w io.Writer, stat decor.Statistics) error {
			shown := s.shown.Load().rows
			if i >= len(shown) {
				return nil
			}
			_, err := fmt.Fprintln(w, runewidth.Truncate(Printable(shown[i]), stat.AvailableWidth-1, "..."))
			return err
		})
	}
	caption := decor.Any(func(decor.Statistics) string { return s.shown.Load().caption })
	s.writer = cupwriter.New(s.out, true)
	s.area = mpb.New(mpb.WithConsoleWriter(s.writer), mpb.WithAutoRefresh(), mpb.WithRefreshRate(refreshEvery))
	s.bar, _ = s.area.Add(0, mpb.BarStyle().Build(),
		mpb.BarWidth(barWidth), mpb.AppendDecorators(caption), mpb.BarBtmExtender(rows...))
}

// clear takes the live area down, until the next show.
func (s *screen) clear() {
	if s.area == nil {
		return
	}
	s.area.Shutdown()
	// The writer still holds the codes that erase the last frame, and the lines printed since.
	_ = s.writer.Flush(0)
	s.area, s.bar = nil, nil
}

func (s *screen) pause() {
	s.clear()
	s.paused = true
}

func (s *screen) resume() {
	for _, line := range s.held {
		_, _ = io.WriteString(s.out, line)
	}
	s.paused, s.held = false, nil
}
