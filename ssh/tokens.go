package ssh

import (
	"cmp"
	"crypto/sha1"
	"encoding/hex"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"al.essio.dev/pkg/shellescape"
)

// tokens holds what %h and the like stand for in one login.
type tokens struct {
	home, alias, host, port, user, keyAlias, jump string
	// hashesJump says whether %C covers %j, as it does from OpenSSH 9.6.
	hashesJump func() bool
}

var (
	token           = regexp.MustCompile(`%.?`)
	tokenOrVariable = regexp.MustCompile(`%.?|\$\{[^}]*\}`)
)

func (t tokens) value(name string) (string, error) {
	if variable, ok := strings.CutPrefix(name, "${"); ok {
		if value, set := os.LookupEnv(strings.TrimSuffix(variable, "}")); set {
			return value, nil
		}
		return "", fmt.Errorf("%s is not set", name)
	}
	machine, _ := os.Hostname() // it cannot fail on Linux or macOS
	if name == "%C" {
		text := machine + t.host + t.port + t.user
		if t.jump != "" && t.hashesJump() {
			text += t.jump
		}
		sum := sha1.Sum([]byte(text))
		return hex.EncodeToString(sum[:]), nil
	}
	short, _, _ := strings.Cut(machine, ".")
	value, known := map[string]string{
		"%%": "%", "%d": t.home, "%h": t.host, "%i": strconv.Itoa(os.Getuid()), "%j": t.jump,
		"%k": cmp.Or(t.keyAlias, t.alias), "%L": short, "%l": machine, "%n": t.alias, "%p": t.port, "%r": t.user,
		"%u": localUser().Username,
	}[name]
	if !known {
		return "", fmt.Errorf("%s is not a token; write %%%% for a percent sign", name)
	}
	return value, nil
}

// expand replaces in one pass, so that no value is read for tokens again.
func (t tokens) expand(keyword, text string, names *regexp.Regexp) (expanded string, failure error) {
	expanded = names.ReplaceAllStringFunc(text, func(name string) string {
		value, err := t.value(name)
		if keyword == "ProxyCommand" && value != "" && shellescape.Quote(value) != value {
			err = fmt.Errorf("%q cannot stand for %s, as the shell would interpret it", value, name)
		}
		if err != nil {
			failure = fmt.Errorf("%s in the SSH configuration: %w", keyword, err)
		}
		return value
	})
	return expanded, failure
}

// paths expands file names, and leaves out "none".
func (t tokens) paths(keyword string, names []string) (files []string, err error) {
	for _, name := range names {
		if strings.EqualFold(name, "none") {
			continue
		}
		file, err := t.expand(keyword, name, tokenOrVariable)
		if err != nil {
			return nil, err
		}
		files = append(files, expandTilde(file, t.home))
	}
	return files, nil
}

func expandTilde(file, home string) string {
	rest, ok := strings.CutPrefix(file, "~")
	if !ok {
		return file
	}
	name, rest, _ := strings.Cut(rest, "/")
	if name != "" {
		owner, err := user.Lookup(name)
		if err != nil {
			return file
		}
		home = owner.HomeDir
	}
	return filepath.Join(home, rest)
}

// localUser is empty where the user has no entry, as in some containers.
var localUser = func() user.User {
	if current, err := user.Current(); err == nil {
		return *current
	}
	return user.User{}
}
