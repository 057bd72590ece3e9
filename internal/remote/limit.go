package remote

import (
	_ "embed"
	"fmt"
	"strconv"
	"time"
)

//go:embed tree.sh
var treeScript string

//go:embed limit.sh
var limitScript string

// Limit is how long a command of the user's may run. The host enforces it, so it holds when the installer is gone.
type Limit struct {
	Time time.Duration
	// Key is where the inventory sets it.
	Key string
}

// Script is the function Script for text that calls `limited`, which limit.sh describes.
// "$1" is the limit in seconds, "$2" is what to say after the name of a command that has passed it, and args follow.
func (l Limit) Script(name, text string, args ...string) Cmd {
	seconds := strconv.FormatFloat(l.Time.Seconds(), 'f', -1, 64)
	complaint := fmt.Sprintf("did not end within %s, and was stopped; %s sets the limit", l.Time, l.Key)
	return Script(name, treeScript+limitScript+text, append([]string{seconds, complaint}, args...)...)
}
