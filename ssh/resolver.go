package ssh

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// unsupportedKeywords change how ssh logs in, and have no counterpart here.
const unsupportedKeywords = "BindAddress BindInterface KnownHostsCommand PKCS11Provider ProxyUseFdpass RevokedHostKeys"

// resolver gives each host its settings: ssh's answer where ssh is installed, or else our own reading.
type resolver struct {
	*config
	life context.Context
	warn func(string)

	ssh *openSSH // nil if there is none
	// blind says that ssh reads files that we have not, so that no two hosts are known to be alike.
	blind   bool
	answers sync.Map // of *answer, by question
}

// question is a query, or with no alias all the queries that the same lines apply to.
type question struct {
	query
	lines string
}

type answer struct {
	done chan struct{}
	settings
	byUser bool
	err    error
}

func newResolver(life context.Context, warn func(string)) (*resolver, error) {
	account := localUser().HomeDir
	home := cmp.Or(os.Getenv("HOME"), account)
	r := &resolver{config: &config{home: home}, life: life, warn: warn}
	file := filepath.Join(home, ".ssh", "config")
	unread := r.add(file)
	program, err := exec.LookPath("ssh")
	if err != nil {
		return r, unread
	}
	if !sameFolder(home, account) {
		// ssh takes no notice of HOME. Given a file, it reads no other.
		r.ssh, r.blind = newOpenSSH(life, program, "-F", file), unread != nil
		return r, nil
	}
	r.ssh = newOpenSSH(life, program)
	// Another build of ssh keeps its system-wide file elsewhere.
	standard := program == "/usr/bin/ssh" || program == "/bin/ssh"
	r.blind = unread != nil || !standard || r.add("/etc/ssh/ssh_config") != nil
	return r, nil
}

func sameFolder(a, b string) bool {
	first, _ := os.Stat(a)
	second, _ := os.Stat(b)
	return a == b || os.SameFile(first, second) // which is false if either is missing
}

// These would be read as an option or a login by ssh, or as code by the shell that runs a Match exec.
var (
	unsafeHost = regexp.MustCompile("^-|^$|://|[@'`\"$\\\\;&<>|(){},\\s[:cntrl:]]")
	unsafeUser = regexp.MustCompile("(^|\\s)-|\\\\$|\\$.|['`\";&<>|(){}[:cntrl:]]")
)

// resolve returns a host's settings, and the user to log in as. That is fallback if nothing names one.
func (r *resolver) resolve(ctx context.Context, q query, fallback string) (settings, string, error) {
	if unsafeHost.MatchString(q.alias) {
		return nil, "", fmt.Errorf("%q is not a host name", q.alias)
	}
	if unsafeUser.MatchString(q.user) {
		return nil, "", fmt.Errorf("%q is not a user name, as ssh or the shell would interpret it", q.user)
	}
	a := r.answer(ctx, q)
	if a.err != nil {
		return nil, "", a.err
	}
	user := cmp.Or(q.user, a.first("user"), fallback)
	if a.byUser && user != cmp.Or(q.user, a.first("user"), localUser().Username) {
		q.user = user // Match has judged the local user's name
		return r.resolve(ctx, q, fallback)
	}
	for keyword := range strings.FieldsSeq(unsupportedKeywords) {
		if a.enabled(strings.ToLower(keyword)) {
			r.warn(keyword + " in the SSH configuration is not supported, and has no effect")
		}
	}
	return a.settings, user, nil
}

func (r *resolver) answer(ctx context.Context, q query) *answer {
	if r.ssh == nil {
		return r.withoutSSH(q)
	}
	guess := r.lookup(reading{query: q, guess: true})
	if !r.blind && len(guess.applied)+len(guess.beyond) == 0 {
		return &answer{settings: settings{}, byUser: guess.byUser}
	}
	key, shared := question{query: q}, !r.blind && guess.fitsOthers()
	if shared {
		key.alias, key.lines = "", strings.Join(guess.applied, "\n")
	}
	stored, asked := r.answers.LoadOrStore(key, &answer{done: make(chan struct{})})
	a := stored.(*answer)
	if !asked {
		go func() { // a caller who gives up does not spoil it for the rest
			defer close(a.done)
			if a.settings, a.byUser, a.err = r.ask(q); shared {
				delete(a.settings, "hostname")
			}
		}()
	}
	select {
	case <-a.done:
	case <-ctx.Done():
		return &answer{err: ctx.Err()}
	}
	if errors.Is(a.err, errNoAccount) {
		return r.withoutSSH(q)
	}
	return &answer{settings: a.settings, byUser: a.byUser || guess.byUser, err: a.err}
}

func (r *resolver) withoutSSH(q query) *answer {
	own := r.lookup(reading{query: q})
	for _, line := range own.beyond {
		r.warn(fmt.Sprintf("%s: `%s %s` needs OpenSSH's ssh, which cannot be run here, so it has no effect",
			line.place, line.keyword, line.text))
	}
	return &answer{settings: own.settings, byUser: own.byUser}
}

var plainName = regexp.MustCompile(`^[a-z][a-z0-9._-]*$`)

// fitsOthers says that ssh's answer for this host follows from the applied lines alone, and not from its name.
func (r *reading) fitsOthers() bool {
	address, err := netip.ParseAddr(r.alias)
	plain := plainName.MatchString(r.alias) || err == nil && address.String() == r.alias
	hasToken := func(line *configLine) bool { return strings.Contains(line.text, "%") }
	return plain && len(r.beyond) == 0 && r.first("hostname") == "" &&
		!slices.ContainsFunc(slices.Concat(r.settings["userknownhostsfile"], r.settings["identityagent"]), hasToken)
}

// ask runs ssh, and takes back what it has filled in or expanded by its own idea of the user and the home folder.
func (r *resolver) ask(q query) (s settings, byUser bool, err error) {
	if s, err = r.ssh.dump(q); err != nil {
		return nil, false, err
	}
	local, host := localUser(), s.first("hostname")
	s.set("hostname", strings.ReplaceAll(host, "%", "%%"))
	written := r.lookup(reading{query: q, guess: true, finalName: host})
	theirs := r.tokens(s, q.alias, s.first("user"), s.first("port"))
	theirs.home = cmp.Or(local.HomeDir, r.home)

	names := func(line *configLine) bool { return line.words[0] == theirs.user || needsSSH(line) }
	if theirs.user == local.Username && !slices.ContainsFunc(written.settings["user"], names) {
		delete(s, "user")
	}
	if areDefaults(s.all("identityfile"), written.all("identityfile")) {
		delete(s, "identityfile")
	}
	for _, line := range written.settings["hostkeyalias"] { // ssh prints it in lower case
		if strings.EqualFold(line.words[0], s.first("hostkeyalias")) {
			s.set("hostkeyalias", line.words[0])
			break
		}
	}
	written.add(&configLine{keyword: "userknownhostsfile", words: defaultKnownHosts})
	for _, keyword := range []string{"userknownhostsfile", "globalknownhostsfile", "identityagent"} {
		if printed := s.first(keyword); printed != "" {
			s.set(keyword, asWritten(keyword, printed, written.settings[keyword], theirs)...)
		} else if keyword != "identityagent" {
			s.set(keyword, "none")
		}
	}
	return s, written.byUser, nil
}

// areDefaults recognises the keys that ssh lists when no line names one.
func areDefaults(printed, written []string) bool {
	return len(printed) > 3 &&
		!slices.ContainsFunc(printed, func(file string) bool { return !strings.HasPrefix(file, "~/.ssh/id_") }) &&
		slices.ContainsFunc(printed, func(file string) bool { return !slices.Contains(written, file) })
}

// asWritten finds the line behind a value that ssh has printed. ssh joins file names with spaces, unquoted.
// It expands IdentityAgent from 8.3 and UserKnownHostsFile from 8.4, and never IdentityFile or CertificateFile.
func asWritten(keyword, printed string, lines []*configLine, theirs tokens) []string {
	for _, line := range lines {
		expanded, _ := theirs.paths(keyword, line.words) // ssh did not choose a line that fails
		if printed == strings.Join(line.words, " ") || printed == strings.Join(expanded, " ") {
			return line.words
		}
	}
	if keyword != "globalknownhostsfile" {
		printed = strings.ReplaceAll(printed, "%", "%%")
	}
	if keyword == "identityagent" {
		return []string{printed}
	}
	return strings.Fields(printed)
}

func (r *resolver) tokens(s settings, alias, user, port string) tokens {
	t := tokens{
		home: r.home, alias: alias, host: s.hostname(alias), port: port, user: user,
		keyAlias:   strings.ToLower(s.first("hostkeyalias")),
		hashesJump: func() bool { return r.ssh == nil || r.ssh.version() >= 906 },
	}
	if s.enabled("proxy") && s["proxy"][0].keyword == "proxyjump" {
		list := s.first("proxy")
		last, _ := parseJump(list[strings.LastIndex(list, ",")+1:]) // the router reports a bad one
		t.jump = last.alias
	}
	return t
}
