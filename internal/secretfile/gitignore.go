package secretfile

import (
	"errors"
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
// own .gitignore, which overrules all others, or failing that into the repository's info/exclude.
func Ignore(path string) error {
	path = resolve(path)
	folder := filepath.Dir(path)
	return addOrExclude(folder, missingRules(path), draftPattern, filepath.Base(path))
}

// Ignored reports whether Ignore has nothing to do.
func Ignored(path string) bool { return len(missingRules(resolve(path))) == 0 }

func missingRules(path string) []string {
	folder, name := filepath.Dir(path), filepath.Base(path)
	root := workTree(folder)
	if root == "" {
		return nil
	}
	for _, above := range upTo(root, folder) {
		if slices.Equal(readRules(filepath.Join(above, rulesFile)), []string{everything}) {
			return nil
		}
	}
	if _, missing, err := exclusions(folder, draftPattern, name); err == nil && len(missing) == 0 {
		return nil
	}
	return lacking(readRules(filepath.Join(folder, rulesFile)), "/"+draftPattern, ruleFor(name))
}

// workTree returns the top of the work tree that a folder is in, or nothing.
func workTree(folder string) string {
	for _, above := range upTo("", folder) {
		// .git is a file in a linked work tree or a submodule.
		if _, err := os.Lstat(filepath.Join(above, ".git")); err == nil {
			return above
		}
	}
	return ""
}

// upTo returns a folder and those above it, as far as top.
func upTo(top, folder string) []string {
	if folder == top || folder == filepath.Dir(folder) {
		return []string{folder}
	}
	return append([]string{folder}, upTo(top, filepath.Dir(folder))...)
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
func readRules(path string) []string {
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

func addRules(path string, rules []string) error {
	if len(rules) == 0 {
		return nil
	}
	text := strings.Join(rules, "\n") + "\n"
	if before, _ := os.ReadFile(path); len(before) > 0 && before[len(before)-1] != '\n' {
		text = "\n" + text
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE|syscall.O_NOFOLLOW, 0o644)
	if err == nil {
		_, err = file.WriteString(text)
		err = errors.Join(err, file.Close())
	}
	return err
}
