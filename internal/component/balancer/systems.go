package balancer

import (
	"context"
	"fmt"
	"strings"

	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/resource"
)

// What differs between systems is written only where it is needed, so that other balancers have no reason to reload.

const (
	askScriptPath = "/etc/haproxy/installer-ask.sh"
	// A host whose limit on open files is just short of maxconn still gets a balancer.
	lenientLimits = "\tno strict-limits"

	metricsSection = "\nfrontend metrics"
	exporter       = "prometheus-exporter"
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
	config, _, _ = strings.Cut(config, metricsSection+"\n")
	return strings.NewReplacer(lenientLimits+"\n", "", probeTimes+"\n", "").Replace(config)
}

// explainExporter says why a balancer gets no metrics. It is given the configuration as it was before forRelease,
// and haproxy's objection to it, if any.
func explainExporter(ctx context.Context, h *host.Host, config string, objection error) error {
	switch {
	case !strings.HasPrefix(config, header) || !strings.Contains(config, metricsSection+"\n"):
	case h.Facts.System().OldHAProxy:
		engine.Warn(ctx, "this system's haproxy 1.8 has no Prometheus exporter, so services.metrics leaves it out")
	case objection != nil && strings.Contains(objection.Error(), exporter):
		return fmt.Errorf("%w\nservices.metrics needs a haproxy that was built with its Prometheus exporter", objection)
	}
	return objection
}
