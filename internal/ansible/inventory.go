// Package ansible reads the hosts of a Kubespray inventory, and the variables that Ansible would give each.
package ansible

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const everyHost = "all"

// Vars holds the variables that have a plain value. One that is encrypted has the value Vault.
type Vars map[string]string

// Vault stands for a value that only ansible-vault can read.
const Vault = "$ANSIBLE_VAULT"

// First returns the value of the first of the names that has one.
func (v Vars) First(names ...string) string {
	for _, name := range names {
		if v[name] != "" {
			return v[name]
		}
	}
	return ""
}

// Host is one host with all of its variables.
type Host struct {
	Name   string
	Groups []string
	Vars   Vars
}

// Inventory is the hosts in the order of the file.
type Inventory struct {
	Hosts []Host
	// Encrypted lists the files of variables that were not read.
	Encrypted []string
}

type group struct {
	vars    Vars
	parents []string
}

// file is an inventory before its groups' variables have reached the hosts.
type file struct {
	groups map[string]*group
	hosts  map[string]*Host
	order  []*Host
}

func (f *file) group(name string) *group {
	if f.groups[name] == nil {
		f.groups[name] = &group{vars: Vars{}}
	}
	return f.groups[name]
}

func (f *file) nest(child, parent string) {
	f.group(parent)
	f.group(child).parents = append(f.group(child).parents, parent)
}

// add puts the hosts of a pattern, such as node[1:3]:2222, in a group.
func (f *file) add(pattern, group string, vars Vars) error {
	names, port, err := expand(pattern)
	f.group(group)
	for _, name := range names {
		if f.hosts[name] == nil {
			f.hosts[name] = &Host{Name: name, Vars: Vars{}}
			f.order = append(f.order, f.hosts[name])
		}
		h := f.hosts[name]
		if h.Groups = append(h.Groups, group); port != "" {
			h.Vars["ansible_port"] = port
		}
		maps.Copy(h.Vars, vars)
	}
	return err
}

// Read takes an INI or YAML file, or the folder that has one under a usual name.
func Read(path string) (*Inventory, error) {
	path, err := locate(path)
	if err != nil {
		return nil, err
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	f, text := &file{groups: map[string]*group{}, hosts: map[string]*Host{}}, strings.TrimPrefix(string(data), "\ufeff")
	switch {
	case strings.HasPrefix(text, Vault):
		err = errors.New("it is encrypted; give a copy from `ansible-vault view`")
	case strings.HasPrefix(text, "#!"):
		err = errors.New("it is a program; give the output of `ansible-inventory --list --yaml`")
	case isYAML(path, text):
		err = f.readYAML(text)
	default:
		err = f.readINI(text)
	}
	if err == nil && len(f.order) == 0 {
		err = errors.New("it lists no host")
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	// Kubespray makes these groups by itself, and its sample keeps most variables under k8s_cluster.
	for _, pair := range [][2]string{
		{"kube-master", "kube_control_plane"}, {"kube-node", "kube_node"},
		{"kube_control_plane", "k8s_cluster"}, {"kube_node", "k8s_cluster"},
	} {
		f.nest(pair[0], pair[1])
	}
	return f.resolve(filepath.Dir(path))
}

func locate(path string) (string, error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return path, err
	}
	usual := []string{"inventory.ini", "inventory.yaml", "inventory.yml", "hosts.yaml", "hosts.yml", "hosts.ini", "hosts"}
	found := slices.DeleteFunc(slices.Clone(usual), func(name string) bool {
		_, err := os.Stat(filepath.Join(path, name))
		return err != nil
	})
	switch len(found) {
	case 0:
		return "", fmt.Errorf("%s has none of %s; name the file", path, strings.Join(usual, ", "))
	case 1:
		return filepath.Join(path, found[0]), nil
	}
	return "", fmt.Errorf("%s has %s; name the one to read", path, strings.Join(found, " and "))
}

// resolve layers the variables as Ansible does: the file's groups, group_vars, the file's host, then host_vars.
func (f *file) resolve(folder string) (*Inventory, error) {
	inv, depths, beside := &Inventory{}, map[string]int{everyHost: 0}, map[string]Vars{}
	for _, name := range append(slices.Sorted(maps.Keys(f.groups)), everyHost) {
		err := f.measure(name, depths)
		if err == nil && beside[name] == nil {
			beside[name], err = inv.readVars(filepath.Join(folder, "group_vars"), name)
		}
		if err != nil {
			return nil, err
		}
	}
	for _, h := range f.order {
		groups := append(slices.Clone(h.Groups), everyHost)
		for i := 0; i < len(groups); i++ {
			for _, parent := range f.group(groups[i]).parents {
				if !slices.Contains(groups, parent) {
					groups = append(groups, parent)
				}
			}
		}
		slices.SortFunc(groups, func(a, b string) int { return cmp.Or(depths[a]-depths[b], cmp.Compare(a, b)) })
		vars := Vars{}
		for _, name := range groups {
			maps.Copy(vars, f.group(name).vars)
		}
		for _, name := range groups {
			maps.Copy(vars, beside[name])
		}
		own, err := inv.readVars(filepath.Join(folder, "host_vars"), h.Name)
		if err != nil {
			return nil, err
		}
		maps.Copy(vars, h.Vars)
		maps.Copy(vars, own)
		inv.Hosts = append(inv.Hosts, Host{h.Name, slices.Compact(groups), vars})
	}
	return inv, nil
}

// measure records the longest way from a group up to all.
func (f *file) measure(name string, depths map[string]int) error {
	const measuring = -1
	if depth, known := depths[name]; depth == measuring {
		return fmt.Errorf("the group %s is among its own children", name)
	} else if known {
		return nil
	}
	depths[name] = measuring
	depth := 1
	for _, parent := range f.group(name).parents {
		if err := f.measure(parent, depths); err != nil {
			return err
		}
		depth = max(depth, depths[parent]+1)
	}
	depths[name] = depth
	return nil
}
