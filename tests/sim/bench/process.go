package main

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// sample is what one process took.
type sample struct {
	wall, cpu time.Duration
	peakKiB   int
}

// series is some samples, quickest first.
type series []sample

func (s series) median() sample { return s[len(s)/2] }

func (s series) peak() int {
	return slices.MaxFunc(s, func(a, b sample) int { return a.peakKiB - b.peakKiB }).peakKiB
}

func (s series) String() string {
	text := fmt.Sprintf("%.3f s", s.median().wall.Seconds())
	if len(s) > 1 {
		text += fmt.Sprintf(" (%.3f to %.3f)", s[0].wall.Seconds(), s[len(s)-1].wall.Seconds())
	}
	text += fmt.Sprintf(", CPU %.3f s", s.median().cpu.Seconds())
	if s.peak() > 0 {
		text += fmt.Sprintf(", peak memory %d MB", s.peak()*1024/1e6)
	}
	return text
}

func (b bench) repeat(times int, args ...string) (runs series, err error) {
	for range times {
		run, err := b.run(args...)
		if err != nil {
			return nil, err
		}
		runs = append(runs, run)
	}
	slices.SortFunc(runs, func(a, b sample) int { return cmp.Compare(a.wall, b.wall) })
	return runs, nil
}

func (b bench) run(args ...string) (run sample, err error) {
	var output bytes.Buffer
	cmd := exec.Command(b.installer, args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = b.folder, []string{"HOME=" + b.folder}, &output, &output
	started := time.Now()
	if err := cmd.Start(); err != nil {
		return run, err
	}
	ended := make(chan error)
	go func() { ended <- cmd.Wait() }()
	for tick := time.Tick(20 * time.Millisecond); ; {
		select {
		case <-tick:
			run.peakKiB = max(run.peakKiB, peakKiB(cmd.Process.Pid))
		case err := <-ended:
			if err != nil {
				return run, fmt.Errorf("installer %s: %w\n%s", args[0], err, output.Bytes()[max(0, output.Len()-3000):])
			}
			run.wall, run.cpu = time.Since(started), cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime()
			return run, nil
		}
	}
}

// peakKiB reads Linux's high-water mark, and is zero elsewhere. The figure that wait returns would start from this process's own.
func peakKiB(pid int) (peak int) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, line, _ := strings.Cut(string(status), "VmHWM:")
	_, _ = fmt.Sscan(line, &peak)
	return peak
}
