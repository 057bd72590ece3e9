package system

import (
	"regexp"
	"strings"
)

var placeholder = regexp.MustCompile(`^\{\{\w+\}\}$`)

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
