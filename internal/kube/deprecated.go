package kube

import (
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
)

var metricLabel = regexp.MustCompile(`(\w+)="([^"]*)"`)

// RequestedRemovedAPIs returns the deprecated APIs that this API server has been asked for since it started,
// as "group/version resource", by the release that removes them, such as "1.32".
func (c *Client) RequestedRemovedAPIs(ctx context.Context) (map[string][]string, error) {
	metrics, err := c.Discovery().RESTClient().Get().AbsPath("/metrics").SetHeader("Accept", "text/plain").DoRaw(ctx)
	if err != nil {
		return nil, fmt.Errorf("reading the API server's metrics: %w", err)
	}
	removed := map[string][]string{}
	for line := range strings.Lines(string(metrics)) {
		if !strings.HasPrefix(line, "apiserver_requested_deprecated_apis{") {
			continue
		}
		labels := map[string]string{}
		for _, match := range metricLabel.FindAllStringSubmatch(line, -1) {
			labels[match[1]] = match[2]
		}
		if release := labels["removed_release"]; release != "" {
			removed[release] = append(removed[release], path.Join(labels["group"], labels["version"])+" "+labels["resource"])
		}
	}
	for release, apis := range removed {
		slices.Sort(apis)
		removed[release] = slices.Compact(apis)
	}
	return removed, nil
}
