package enrichment

import (
	"regexp"
	"strings"

	"installer/internal/doc"
)

const rawTags = "between {% raw %} and {% endraw %}"

var chartValues = regexp.MustCompile(
	`^plugins\.(.+\.installation\.procedures\[\d+\]\.(helm)\.values|[^.]+\.values(Override)?)\b`)

// withChartHint adds to a template's error how to keep Jinja off a chart's own templates. Some of those, such as
// {{ pod }}, are sound Jinja, so only their place gives them away.
func withChartHint(n *doc.Node, message string) string {
	place := chartValues.FindStringSubmatch(n.Path())
	if place == nil || strings.Contains(message, rawTags) {
		return message
	}
	message += "; if this template is for the chart, put it " + rawTags
	if place[2] != "" {
		message += ", or in values_file"
	}
	return message
}
