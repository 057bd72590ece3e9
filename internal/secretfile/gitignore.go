package secretfile

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

const (
	rulesFile  = ".gitignore"
	everything = "*"
)

// Ignore makes git ignore a file and its drafts, if their folder is in a work tree. The rules go into that folder's
// own .gitignore, which overrules all others.
func Ignore(path string) error { return addRules(missingRules(path)) }

// Ignored reports whether Ignore has nothing to do.
func Ignored(path string) bool {
	_, missing := missingRules(path)
	return len(missing) == 0
}

func missingRules(path string) (folder string, missing []string) {
	path = resolve(path)
	folder = filepath.Dir(path)
	for above := folder; ; above = filepath.Dir(above) {
		if slices.Equal(readRules(above), []string{everything}) {
			return folder, nil
		}
		if _, err := os.Lstat(filepath.Join(above, ".git")); err == nil { // a file, in a linked work tree or submodule
			return folder, lacking(readRules(folder), "/"+draftPattern, ruleFor(filepath.Base(path)))
		}
		if above == filepath.Dir(above) {
			return folder, nil
		}
	}
}

// resolve returns where a file really is or will be, as far as that can be told.
func resolve(path string) string {
	if !filepath.IsAbs(path) {
		if here, err := os.Getwd(); err == nil {
			path = here + string(filepath.Separator) + path // not cleaned, since ".." may follow a link
		}
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	folder, name := filepath.Split(path)
	if resolved, err := filepath.EvalSymlinks(folder); err == nil {
		folder = resolved
	}
	return filepath.Join(folder, name)
}

// ruleFor returns the pattern for one name in the folder. A line break has no escape, so a wildcard stands for it.
func ruleFor(name string) string {
	escapes := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `, "\n", "?", "\r", "?")
	return "/" + escapes.Replace(name)
}

// readRules returns none if git would not read the file either, as when it is a link.
func readRules(folder string) []string {
	path := filepath.Join(folder, rulesFile)
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	text, _ := os.ReadFile(path)
	return strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
}

// lacking returns the wanted rules that are absent, or that a later exception might undo.
func lacking(rules []string, wanted ...string) []string {
	var firm []string
	for _, rule := range rules {
		if firm = append(firm, rule); strings.HasPrefix(rule, "!") {
			firm = nil
		}
	}
	return slices.DeleteFunc(wanted, func(rule string) bool {
		return slices.Contains(firm, rule) || slices.Contains(firm, strings.TrimPrefix(rule, "/"))
	})
}

func addRules(folder string, rules []string) error {
	if len(rules) == 0 {
		return nil
	}
	path, text := filepath.Join(folder, rulesFile), strings.Join(rules, "\n")+"\n"
	if before, _ := os.ReadFile(path); len(before) > 0 && before[len(before)-1] != '\n' {
		text = "\n" + text
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE|syscall.O_NOFOLLOW, 0o644)
	if err == nil {
		_, err = file.WriteString(text)
		err = errors.Join(err, file.Close())
	}
	if err != nil {
		return fmt.Errorf("keeping a secret out of git: %w", err)
	}
	return nil
}
