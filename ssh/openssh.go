package ssh

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

const (
	parallelDumps = 8
	// dumpLimit leaves a Match exec the time for a login in a browser.
	dumpLimit = 2 * time.Minute
)

var errNoAccount = errors.New("ssh does not run for a user ID with no name")

// loginKeywords are those that we take from ssh's answer.
var loginKeywords = append([]string{
	"hostname", "port", "user", "proxyjump", "proxycommand", "connecttimeout",
	"identityfile", "certificatefile", "identitiesonly", "identityagent",
	"userknownhostsfile", "globalknownhostsfile", "hostkeyalias", "hashknownhosts",
}, strings.Fields(strings.ToLower(unsupportedKeywords))...)

// openSSH is the installed ssh. It is only asked about its configuration, and never connects.
type openSSH struct {
	life    context.Context
	program string
	options []string
	slots   chan struct{}
	// version is 100 * major + minor.
	version func() int
}

func newOpenSSH(life context.Context, program string, options ...string) *openSSH {
	return &openSSH{
		life: life, program: program, options: options, slots: make(chan struct{}, parallelDumps),
		version: sync.OnceValue(func() int {
			var major, minor int
			version, _ := exec.CommandContext(life, program, "-V").CombinedOutput()
			if _, err := fmt.Sscanf(string(version), "OpenSSH_%d.%d", &major, &minor); err != nil {
				return math.MaxInt
			}
			return 100*major + minor
		}),
	}
}

// dump returns what ssh -G prints for a host. Each value is one word.
func (o *openSSH) dump(q query) (settings, error) {
	args := slices.Concat([]string{"-G", "-T"}, o.options)
	if q.user != "" {
		args = append(args, "-l", q.user)
	}
	if q.port != 0 {
		args = append(args, "-p", strconv.Itoa(q.port))
	}
	if q.proxied { // so that ssh neither looks the name up from here, nor minds a ProxyJump that is not used
		args = append(args, "-o", "ProxyCommand=false")
	}
	output, err := o.run(append(args, "--", q.alias))
	if err != nil {
		return nil, err
	}
	s := settings{}
	for line := range strings.Lines(output) {
		keyword, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		if keyword = strings.ToLower(keyword); slices.Contains(loginKeywords, keyword) {
			value = strings.Clone(value) // the rest of the output need not be kept for every host
			s.add(&configLine{keyword: strings.Clone(keyword), text: value, words: []string{value}})
		}
	}
	if s.first("hostname") == "" {
		return nil, fmt.Errorf("%s -G names no host, so it is not OpenSSH's ssh", o.program)
	}
	return s, nil
}

func (o *openSSH) run(args []string) (string, error) {
	o.slots <- struct{}{}
	defer func() { <-o.slots }()
	ctx, cancel := context.WithTimeout(o.life, dumpLimit)
	defer cancel()
	var stdout bytes.Buffer
	var stderr tail
	cmd := localCommand(ctx, o.program, args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	switch err := cmd.Run(); {
	case err == nil, errors.Is(err, exec.ErrWaitDelay): // a Match exec may leave an agent running
		return stdout.String(), nil
	case o.life.Err() != nil:
		return "", errClosed
	case ctx.Err() != nil:
		return "", fmt.Errorf("ssh -G did not end within %s: a Match exec may be waiting%s", dumpLimit, outputSuffix(stderr))
	case bytes.HasPrefix(stderr, []byte("No user exists for uid")):
		return "", errNoAccount
	default:
		return "", fmt.Errorf("ssh -G cannot resolve the SSH configuration (%w)%s", err, outputSuffix(stderr))
	}
}
