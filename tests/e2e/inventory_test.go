//go:build e2e

package e2e

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
)

// Edits of cluster.yaml are by line, as an operator's would be, and doing one twice changes nothing.
const inventoryFile = "cluster.yaml"

const (
	controlPlane = "control-plane"
	worker       = "worker"
)

type node struct{ name, address string }

// nodes lists the inventory's nodes that have any of the roles, or all of them.
func (s *scenario) nodes(roles ...string) []node {
	var file struct {
		Nodes []struct {
			Name    string
			Address string `yaml:"internal_address"`
			Roles   []string
		}
	}
	s.must(yaml.Unmarshal([]byte(s.read(inventoryFile)), &file))
	var nodes []node
	for _, n := range file.Nodes {
		if len(roles) == 0 || slices.ContainsFunc(roles, func(role string) bool { return slices.Contains(n.Roles, role) }) {
			nodes = append(nodes, node{n.Name, n.Address})
		}
	}
	return nodes
}

func (s *scenario) hosts(roles ...string) []string {
	var names []string
	for _, n := range s.nodes(roles...) {
		names = append(names, n.name)
	}
	return names
}

func (s *scenario) version() string {
	s.Helper()
	return s.find(inventoryFile, s.read(inventoryFile), `kubernetesVersion: v?(\S+)`)
}

// find returns the first group of the pattern's first match.
func (s *scenario) find(what, text, pattern string) string {
	s.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(text)
	if match == nil {
		s.Fatalf("%s does not match %s:\n%s", what, pattern, text)
	}
	return match[1]
}

func (s *scenario) editInventory(edit func(lines []string) []string) {
	lines := strings.Split(strings.TrimSuffix(s.read(inventoryFile), "\n"), "\n")
	s.write(inventoryFile, strings.Join(edit(lines), "\n")+"\n")
}

// addNode lists a lab host last among the nodes.
func (s *scenario) addNode(name, roles string) {
	s.dropNode(name)
	s.editInventory(func(lines []string) []string {
		_, end := block(lines, 0, len(lines), "nodes:")
		return slices.Insert(lines, end, fmt.Sprintf("  - {name: %s, internal_address: %s, roles: [%s]}", name, s.address(name), roles))
	})
}

// setOnNode adds keys, in flow style, to a node.
func (s *scenario) setOnNode(name, keys string) {
	line := regexp.MustCompile(`(?m)^(  - \{name: ` + name + `, [^]]*\]).*$`)
	s.write(inventoryFile, line.ReplaceAllString(s.read(inventoryFile), "${1}, "+keys+"}"))
}

func (s *scenario) dropNode(name string) {
	s.editInventory(func(lines []string) []string {
		return slices.DeleteFunc(lines, func(line string) bool { return strings.HasPrefix(line, "  - {name: "+name+",") })
	})
}

// set gives the key at a dotted path a value of one line, creating the maps above it.
func (s *scenario) set(path, value string) { s.setAt(strings.Split(path, "."), value) }

// setAt is set for a path whose keys may have dots.
func (s *scenario) setAt(path []string, value string) {
	s.editInventory(func(lines []string) []string {
		start, end := -1, len(lines)
		var key string
		for depth, name := range path {
			key = strings.Repeat("  ", depth) + name + ":"
			if start, end = block(lines, start+1, end, key); start == end {
				lines = slices.Insert(lines, start, key)
				end++
			}
		}
		return slices.Replace(lines, start, end, key+" "+value)
	})
}

// unset removes the key at a dotted path, if it is there.
func (s *scenario) unset(path string) {
	s.editInventory(func(lines []string) []string {
		start, end := -1, len(lines)
		for depth, name := range strings.Split(path, ".") {
			if start, end = block(lines, start+1, end, strings.Repeat("  ", depth)+name+":"); start == end {
				break
			}
		}
		return slices.Delete(lines, start, end)
	})
}

// block finds the lines of an indented key and its value within lines[from:to]. A missing key has none, at to.
func block(lines []string, from, to int, key string) (start, end int) {
	start = slices.IndexFunc(lines[from:to], func(line string) bool { return strings.HasPrefix(line, key) })
	if start < 0 {
		return to, to
	}
	start += from
	deeper := strings.Repeat(" ", len(key)-len(strings.TrimLeft(key, " "))+1)
	end = start + 1
	for end < to && strings.HasPrefix(lines[end], deeper) {
		end++
	}
	return start, end
}
