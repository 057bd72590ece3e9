package kubeconfig

import (
	"testing"

	"installer/internal/secretfile/gittest"
)

func TestAFileThatGitWouldStageIsNotYetRight(t *testing.T) {
	folder := t.TempDir()
	merge(t, folder+"/kubeconfig")
	tree := gittest.In(t, folder)
	merge(t, folder+"/kubeconfig")
	if staged := tree.Staged(); staged != "" {
		t.Errorf("git stages %s", staged)
	}
}
