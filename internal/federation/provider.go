package federation

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"

	"installer/internal/corefile"
	"installer/internal/diag"
)

// Providers lists the values of --dns-provider.
const Providers = "coredns, google-clouddns, aws-route53, azure-dns"

var pluginName = regexp.MustCompile(`^[a-z][a-z0-9_]*$`)

// cloudPlugin returns the CoreDNS plugin that reads a provider's zone, if the provider is a cloud.
func cloudPlugin(provider string) string {
	return map[string]string{"google-clouddns": "clouddns", "aws-route53": "route53", "azure-dns": "azure"}[provider]
}

// readFragment returns the lines to import into the zone's server block. They may hold keys, so no error quotes them.
func readFragment(provider, path string) ([]byte, error) {
	plugin := cloudPlugin(provider)
	switch {
	case provider == "":
		return nil, errors.New("--dns-provider is mandatory: one of " + Providers)
	case !slices.Contains(commaList(Providers), provider):
		return nil, fmt.Errorf("--dns-provider takes one of %s, not %q%s",
			Providers, provider, diag.Suggest(provider, commaList(Providers)))
	case path == "" && plugin != "":
		return nil, fmt.Errorf("--dns-provider %s needs --dns-provider-config, "+
			"a file that sets up CoreDNS's %s plugin", provider, plugin)
	case path == "":
		return []byte("# no --dns-provider-config\n"), nil
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("--dns-provider-config: %w", err)
	}
	entries, err := corefile.TopLevel(string(text))
	if err != nil {
		return nil, fmt.Errorf("--dns-provider-config %s: %w", path, err)
	}
	for _, e := range entries {
		if len(e.Words) == 0 || !pluginName.MatchString(e.Words[0]) {
			return nil, fmt.Errorf("--dns-provider-config %s: line %d does not start with a CoreDNS plugin; "+
				"the file holds what goes inside a server block", path, e.First+1)
		}
	}
	if plugin != "" && !slices.ContainsFunc(entries, func(e corefile.Entry) bool { return e.Words[0] == plugin }) {
		return nil, fmt.Errorf("--dns-provider-config %s does not set up the %s plugin, "+
			"which --dns-provider %s answers through", path, plugin, provider)
	}
	return append(text, '\n'), nil
}
