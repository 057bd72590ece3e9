package ansible

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
)

var (
	yamlEndings = []string{".yml", ".yaml", ".json"}
	yamlStart   = regexp.MustCompile(`^(\s*#.*\n)*\s*(---|\{|[\w-]+:\s)`)
)

func isYAML(path, text string) bool {
	return slices.Contains(yamlEndings, filepath.Ext(path)) || yamlStart.MatchString(text)
}

// mapping is a YAML map with its order.
type mapping struct {
	keys   []string
	values map[string]yaml.Node
}

// UnmarshalYAML leaves anchors and merge keys to the library.
func (m *mapping) UnmarshalYAML(n *yaml.Node) error {
	if n.Kind != yaml.MappingNode {
		return fmt.Errorf("line %d: a map is expected", n.Line)
	}
	if err := n.Decode(&m.values); err != nil {
		return err
	}
	m.keys = slices.Sorted(maps.Keys(m.values))
	slices.SortStableFunc(m.keys, func(a, b string) int { return m.values[a].Line - m.values[b].Line })
	return nil
}

func (m *mapping) vars() Vars {
	vars := Vars{}
	for name, value := range m.values {
		if value.Alias != nil {
			value = *value.Alias
		}
		if value.Tag == "!vault" {
			vars[name] = Vault
		} else if value.Kind == yaml.ScalarNode && value.Tag != "!!null" {
			vars[name] = value.Value
		}
	}
	return vars
}

func (f *file) readYAML(text string) error {
	var groups mapping
	if err := yaml.Unmarshal([]byte(text), &groups); err != nil {
		return err
	}
	return f.readGroups(groups, everyHost, map[[2]int]bool{})
}

// readGroups reads each map of a group's name once, so that an alias cannot send it round in circles.
func (f *file) readGroups(groups mapping, parent string, read map[[2]int]bool) error {
	for _, name := range groups.keys {
		if name != everyHost {
			f.nest(name, parent)
		}
		n := groups.values[name]
		if read[[2]int{n.Line, n.Column}] {
			continue
		}
		read[[2]int{n.Line, n.Column}] = true
		var body struct{ Hosts, Vars, Children mapping }
		if n.Kind == yaml.ScalarNode && n.Tag != "!!null" {
			return fmt.Errorf("line %d: a group has hosts, vars and children", n.Line)
		} else if err := n.Decode(&body); err != nil {
			return err
		}
		maps.Copy(f.group(name).vars, body.Vars.vars())
		for _, pattern := range body.Hosts.keys {
			var own mapping
			host := body.Hosts.values[pattern]
			if err := host.Decode(&own); err != nil {
				return err
			}
			if err := f.add(pattern, name, own.vars()); err != nil {
				return fmt.Errorf("line %d: %w", host.Line, err)
			}
		}
		if err := f.readGroups(body.Children, name, read); err != nil {
			return err
		}
	}
	return nil
}

// readVars reads a group's or a host's file in a folder, or the files in its own folder there.
func (inv *Inventory) readVars(folder, name string) (Vars, error) {
	vars := Vars{}
	read := func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		if base := entry.Name(); base != name && strings.Contains(base, ".") &&
			(base[0] == '.' || !slices.Contains(yamlEndings, filepath.Ext(base))) {
			return nil
		}
		data, err := os.ReadFile(path)
		var content mapping
		if strings.HasPrefix(string(data), Vault) {
			inv.Encrypted = append(inv.Encrypted, path)
		} else if err == nil {
			err = yaml.Unmarshal(data, &content)
		}
		if maps.Copy(vars, content.vars()); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		return nil
	}
	for _, ending := range append([]string{""}, yamlEndings...) {
		path, err := filepath.EvalSymlinks(filepath.Join(folder, name+ending))
		if !errors.Is(err, fs.ErrNotExist) {
			return vars, errors.Join(err, filepath.WalkDir(path, read))
		}
	}
	return vars, nil
}
