package balancer

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"installer/internal/host"
)

// runScript runs shell text with one program replaced by other shell text.
func runScript(t *testing.T, script, program, replacement string, args ...string) {
	t.Helper()
	bin := t.TempDir()
	must(t, os.WriteFile(filepath.Join(bin, program), []byte("#!/bin/sh\n"+replacement), 0o755))
	cmd := exec.CommandContext(t.Context(), "sh", append([]string{"-euc", script, "test"}, args...)...)
	cmd.Env = append(os.Environ(), "PATH="+bin+":"+os.Getenv("PATH"))
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
}

func TestHookStartsUnreadyServersDown(t *testing.T) {
	for prefix, down := range map[string]string{"192.0.2.": "cp2 192.0.2.14 0 ", "2001:db8::": "cp2 2001:db8::14 0 "} {
		inv, folder := withIngress(prefix), t.TempDir()
		file, state := filepath.Join(folder, "haproxy.cfg"), filepath.Join(folder, "state")
		config, _ := renderHAProxy(inv.Nodes[0], inv, controlPlanesOf(inv))
		must(t, os.WriteFile(file, []byte(strings.Replace(config, haproxyState, state, 1)), 0o600))
		runScript(t, hookScript, "curl", `case $* in *13*) echo 200 ;; *14* | *:20[04]*) echo 500 ;; *) echo 401 ;; esac`, file, "unused", state)
		written, err := os.ReadFile(state)
		must(t, err)
		if lines := strings.Split(strings.TrimSpace(string(written)), "\n"); len(lines) != 2 || lines[0] != "1" || !strings.Contains(lines[1], down) {
			t.Errorf("the state file is:\n%s", written)
		}
	}
}

func TestRetireRemovesOnlyOurFiles(t *testing.T) {
	for config, survives := range map[string]bool{header + "global\n": false, "global\n": true} {
		folder := t.TempDir()
		at := func(name string) string { return filepath.Join(folder, name) }
		for name, content := range map[string]string{"config": config, "drop in": "", "record": at("drop in") + "\n"} {
			must(t, os.WriteFile(at(name), []byte(content), 0o600))
		}
		runScript(t, host.TreeScript("retire", retireScript).Args[2], "systemctl", "echo loaded",
			"haproxy.service", at("config"), strings.TrimSpace(header), at("record"))
		left, err := os.ReadDir(folder)
		must(t, err)
		if survives != (len(left) == 1 && left[0].Name() == "config") || !survives && len(left) > 0 {
			t.Errorf("with %q, left %v", config, left)
		}
	}
}
