package procedures

import (
	"testing"
	"time"

	"installer/internal/host/hosttest"
)

// A read begins every half second and takes 120 ms. An x is one that fails.
func TestAvailabilityTally(t *testing.T) {
	for reads, want := range map[string]string{
		"":         "0 of 0 reads succeeded",
		"....":     "4 of 4 reads succeeded",
		".x.x.":    "3 of 5 reads succeeded; the longest gap was 100ms",
		".xxx.xx.": "3 of 8 reads succeeded; the longest gap was 1.1s",
		"x.xxxx":   "1 of 6 reads succeeded; the longest gap was 1.6s",
	} {
		var tally availability
		for i, read := range reads {
			started := time.Unix(1e9, 0).Add(time.Duration(i) * 500 * time.Millisecond)
			tally.add(started, started.Add(120*time.Millisecond), read != 'x')
		}
		hosttest.WantEqual(t, tally.String(), want)
	}
}
