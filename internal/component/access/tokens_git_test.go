package access

import (
	"testing"

	"installer/internal/host/hosttest"
	"installer/internal/secretfile"
	"installer/internal/secretfile/gittest"
)

func TestGitIgnoresTheTokens(t *testing.T) {
	tree := gittest.New(t)
	hosttest.WantEqual(t, writePrivate(secretfile.Draft, tree.Path+"/account-tokens.yaml", "- token: x\n"), nil)
	hosttest.WantEqual(t, tree.Staged(), "")
}
