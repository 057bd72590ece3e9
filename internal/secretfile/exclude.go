package secretfile

import (
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// addOrExclude adds rules to a folder's .gitignore. If that cannot be written, it has the repository exclude the names.
func addOrExclude(folder string, rules []string, names ...string) error {
	first := addRules(filepath.Join(folder, rulesFile), rules)
	if first == nil {
		return nil
	}
	file, missing, err := exclusions(folder, names...)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(file), 0o755)
	}
	if err == nil {
		err = addRules(file, missing)
	}
	if err != nil {
		return fmt.Errorf("keeping a secret out of git: %w, and %w", first, err)
	}
	return nil
}

// exclusions returns the repository's info/exclude, and the rules that it lacks for names in a folder.
func exclusions(folder string, names ...string) (file string, missing []string, err error) {
	root := workTree(folder)
	if root == "" {
		return "", nil, errors.New("there is no repository to hold the rule")
	}
	var prefix string
	if folder != root {
		prefix = ruleFor(strings.TrimPrefix(folder[len(root):], "/"))
	}
	var wanted []string
	for _, name := range names {
		if overruling := exceptionFor(name, upTo(root, folder)); overruling != "" {
			return "", nil, fmt.Errorf("an exception in %s would overrule info/exclude", overruling)
		}
		rule := ruleFor(name)
		if name == draftPattern || name == everything {
			rule = "/" + name
		}
		wanted = append(wanted, prefix+rule)
	}
	// A submodule's or a linked work tree's .git names its folder, and the latter shares info with the main one.
	repository := filepath.Join(root, ".git")
	repository = pointedTo(repository, "gitdir: ", repository)
	file = filepath.Join(pointedTo(filepath.Join(repository, "commondir"), "", repository), "info", "exclude")
	return file, lacking(readRules(file), wanted...), nil
}

// exceptionFor returns a .gitignore in the folders that may have git stage a file of this name.
func exceptionFor(name string, folders []string) string {
	for _, folder := range folders {
		file := filepath.Join(folder, rulesFile)
		for _, rule := range readRules(file) {
			if pattern, exception := strings.CutPrefix(rule, "!"); exception && !strings.HasSuffix(pattern, "/") {
				if matches, err := path.Match(path.Base(strings.TrimSpace(pattern)), name); matches || err != nil {
					return file
				}
			}
		}
	}
	return ""
}

// pointedTo returns the folder that one of git's files names, or otherwise if there is no such file.
func pointedTo(file, prefix, otherwise string) string {
	text, err := os.ReadFile(file)
	target, found := strings.CutPrefix(strings.TrimSpace(string(text)), prefix)
	if err != nil || !found {
		return otherwise
	}
	if filepath.IsAbs(target) {
		return target
	}
	return filepath.Join(filepath.Dir(file), target)
}
