package balancer

import (
	"strings"

	"installer/internal/host"
	"installer/internal/resource"
)

// What differs between systems is written only where it is needed, so that other balancers have no reason to reload.

const (
	askScriptPath = "/etc/haproxy/installer-ask.sh"
	// A host whose limit on open files is just short of maxconn still gets a balancer.
	lenientLimits = "\tno strict-limits"
)

// askCommand is shell text that passes its input to a socket, which is itself shell text.
func askCommand(h *host.Host, socket string) string {
	if h.Facts.System().MinimalCurl {
		return "sh " + askScriptPath + " " + socket + " 3"
	}
	return byTelnet(socket)
}

func byTelnet(socket string) string {
	return "curl -q -s --noproxy '*' -m 3 --unix-socket " + socket + " telnet://localhost"
}

// scripts are those that haproxy's unit and keepalived call.
func scripts(h *host.Host) []resource.File {
	const socket, place = `"$socket"`, "\tmv \"$state.new\" \"$state\"\n"
	hook := strings.Replace(hookScript, byTelnet(socket), askCommand(h, socket), 1)
	if h.Facts.SELinuxConfig { // a new file has the label of /run, which haproxy may not read
		hook = strings.Replace(hook, place, place+"\t! command -v restorecon >/dev/null || restorecon \"$state\"\n", 1)
	}
	files := []resource.File{{Path: haproxyHook, Content: hook}}
	if h.Facts.System().MinimalCurl {
		files = append(files, resource.File{Path: askScriptPath, Content: askScript})
	}
	return files
}

// forRelease takes from a generated configuration what haproxy 1.8 does not know. Its limits are never strict.
func forRelease(h *host.Host, config string) string {
	if !h.Facts.System().OldHAProxy || !strings.HasPrefix(config, header) {
		return config
	}
	return strings.Replace(config, lenientLimits+"\n", "", 1)
}
