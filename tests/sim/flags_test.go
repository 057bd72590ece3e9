package sim_test

import (
	"fmt"
	"testing"

	"installer/internal/host/hosttest"
	"installer/internal/layout"
)

func TestRepeatedFlagsAndTheirFilesAreApplied(t *testing.T) {
	const flags = "    apiServer: {extraArgs: {api-audiences: [b, a], token-auth-file: /srv/tokens.csv}}\n" +
		"files: [{path: /srv/tokens.csv, content: a}]\n"
	onCluster(t, newVersion, func(t *testing.T, o *operator) {
		o.write(t, o.Inventory(newVersion)+flags)
		o.must(t, o.run(t.Context(), apply))
		o.must(t, o.plan(t.Context()))
		manifests := fmt.Sprint(o.Files("cp2", layout.Manifests))
		hosttest.WantText(t, manifests, "--api-audiences=b", "--api-audiences=a", "mountPath: /srv/tokens.csv")
	})
}
