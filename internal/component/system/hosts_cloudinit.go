package system

import (
	"regexp"
	"strings"

	"installer/internal/host"
)

var placeholder = regexp.MustCompile(`^\{\{\w+\}\}$`)

// hostsTemplate is the file from which cloud-init writes /etc/hosts at each boot, if manage_etc_hosts is on.
func hostsTemplate(h *host.Host) string {
	if h.Facts.Family == host.RHEL {
		return "/etc/cloud/templates/hosts.redhat.tmpl"
	}
	return "/etc/cloud/templates/hosts.debian.tmpl"
}

// clusterPlaceholders returns those of the template, such as {{fqdn}}, that stand for the cluster's name on this host.
// The lines that we have disabled in the hosts file show what they were filled with.
func clusterPlaceholders(template, hosts, cluster string) []string {
	var found []string
	for line := range strings.Lines(hosts) {
		line, disabled := strings.CutPrefix(line, disabledLine)
		if !disabled {
			continue
		}
		filled := strings.Fields(line)
		for source := range strings.Lines(template) {
			fields := strings.Fields(strings.TrimPrefix(source, disabledLine))
			if len(fields) == 0 || len(fields) != len(filled) || fields[0] != filled[0] {
				continue
			}
			for i, field := range fields {
				if placeholder.MatchString(field) && sameName(filled[i], cluster) {
					found = append(found, field)
				}
			}
		}
	}
	return found
}
