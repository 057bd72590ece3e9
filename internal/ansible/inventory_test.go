package ansible_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"installer/internal/ansible"
)

// read returns a line for each host of an inventory that is given as pairs of a path and its content.
func read(t *testing.T, files ...string) string {
	t.Helper()
	folder := t.TempDir()
	for i := 0; i < len(files); i += 2 {
		path := filepath.Join(folder, files[i])
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(files[i+1]), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	inv, err := ansible.Read(folder)
	if err != nil {
		return strings.ReplaceAll(err.Error(), folder+"/", "")
	}
	var lines []string
	for _, h := range inv.Hosts {
		lines = append(lines, fmt.Sprint(h.Name, " ", h.Vars))
	}
	for _, path := range inv.Encrypted {
		lines = append(lines, "encrypted "+filepath.Base(path))
	}
	return strings.Join(lines, "\n")
}

func TestRead(t *testing.T) {
	for name, c := range map[string]struct {
		files []string
		want  string
	}{
		"INI from Windows": {
			[]string{"hosts", "\ufeff; ours\r\n[a] # first\r\nn1 u='x y' # v=1\r\n[a:vars]\r\nw = \"z\" # why\r\n"},
			"n1 map[u:x y w:z]",
		},
		"ranges and ports": {
			[]string{"hosts", "n[08:12:2]\nr-[a:b]:22\n[2001:db8::1]:23\n2001:db8::2\n"},
			"n08 map[]\nn10 map[]\nn12 map[]\nr-a map[ansible_port:22]\nr-b map[ansible_port:22]\n" +
				"2001:db8::1 map[ansible_port:23]\n2001:db8::2 map[]",
		},
		"precedence": {[]string{
			"inventory.ini", "[z]\nn1 d=line e=line\n[y:children]\nz\n[y:vars]\na=parent\n[z:vars]\na=child\nb=child\n[kube_node]\nn1\n",
			"group_vars/all/all.yml", "{b: all, c: all}", "group_vars/all/notes.txt", "not: [yaml",
			"group_vars/all/vault.yml", "$ANSIBLE_VAULT;1.1;AES256\n00",
			"group_vars/k8s_cluster.yml", "{c: cluster, d: cluster}", "host_vars/n1", "e: own\nf: !vault x",
		}, "n1 map[a:child b:all c:cluster d:line e:own f:$ANSIBLE_VAULT]\nencrypted vault.yml"},
		"YAML": {[]string{"hosts.yaml", `
all:
  vars: {port: 22}
  hosts:
    z1: &first {user: me}
    a[1:2]:
  children:
    empty:
    kube_node:
      vars: {port: 23}
      hosts: {a2: {<<: *first}}`}, "z1 map[port:22 user:me]\na1 map[port:22]\na2 map[port:23 user:me]"},
		"YAML with no ending": {[]string{"hosts", "# ours\nall:\n  hosts: {n1: }"}, "n1 map[]"},
		"hosts as a list":     {[]string{"hosts.yml", "all:\n  hosts: [n1]"}, "hosts.yml: line 2: a map is expected"},
		"a circle":            {[]string{"hosts", "n1\n[a:children]\nb\n[b:children]\na"}, "the group a is among its own children"},
		"a stray word":        {[]string{"hosts", "\nn1 hunter2"}, "hosts: line 2: only name=value can follow a host"},
		"a vast range": {
			[]string{"hosts", "n[0:9999999999]"}, "hosts: line 1: the range [0:9999999999] gives no host, or more than 100000",
		},
		"no host": {[]string{"hosts", "[all]"}, "hosts: it lists no host"},
	} {
		if got := read(t, c.files...); got != c.want {
			t.Errorf("%s: got\n%s\nwant\n%s", name, got, c.want)
		}
	}
}
