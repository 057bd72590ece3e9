package main

import (
	"bytes"
	"cmp"
	"errors"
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

func (s sample) megabytes() int { return s.peakKiB * 1024 / 1e6 }

func (s sample) String() string {
	return fmt.Sprintf("%.1f s, CPU %.1f s, peak memory %d MB", s.wall.Seconds(), s.cpu.Seconds(), s.megabytes())
}

// median returns the run of the middle time, with the highest peak of them all.
func (s *site) median(times int, args ...string) (sample, error) {
	runs, peak := make([]sample, times), 0
	for i := range runs {
		var err error
		if runs[i], err = s.run(args...); err != nil {
			return sample{}, err
		}
		peak = max(peak, runs[i].peakKiB)
	}
	slices.SortFunc(runs, func(a, b sample) int { return cmp.Compare(a.wall, b.wall) })
	return sample{runs[times/2].wall, runs[times/2].cpu, peak}, nil
}

// run fails if the installer does, or if it does what would harm a real cluster.
func (s *site) run(args ...string) (run sample, err error) {
	var output bytes.Buffer
	cmd := exec.Command(s.installer, args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = s.folder, []string{"HOME=" + s.folder}, &output, &output
	started := time.Now()
	if err := cmd.Start(); err != nil {
		return run, err
	}
	ended := make(chan error)
	go func() { ended <- cmd.Wait() }()
	for tick := time.Tick(5 * time.Millisecond); ; {
		select {
		case <-tick:
			run.peakKiB = max(run.peakKiB, peakKiB(cmd.Process.Pid))
		case err := <-ended:
			run.wall = time.Since(started)
			for _, fault := range s.Faults() {
				err = errors.Join(err, errors.New(fault))
			}
			if err != nil {
				return run, fmt.Errorf("installer %s: %w\n%s", strings.Join(args, " "), err,
					output.Bytes()[max(0, output.Len()-3000):])
			}
			run.cpu = cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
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
