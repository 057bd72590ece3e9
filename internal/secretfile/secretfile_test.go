package secretfile_test

import (
	"os"
	"path/filepath"
	"testing"

	"installer/internal/host/hosttest"
	"installer/internal/secretfile"
	"installer/internal/secretfile/gittest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, path string) {
	t.Helper()
	draft, err := secretfile.Draft(path)
	must(t, err)
	must(t, draft.Close())
	must(t, os.Rename(draft.Name(), path))
}

func TestGitStagesNoSecretAndAllElse(t *testing.T) {
	tree := gittest.New(t)
	t.Chdir(tree.Path)
	must(t, os.Mkdir("prod", 0o755))
	must(t, os.WriteFile(".gitignore", []byte("/kubeconfig\n!kube*"), 0o644))
	for _, name := range []string{"kubeconfig", "prod/a*", "prod/[b]", "#c", "!d", "e ", `f\g`, "h\ni"} {
		hosttest.WantEqual(t, secretfile.Ignored(name), false)
		write(t, name)
		hosttest.WantEqual(t, secretfile.Ignored(name), true)
	}
	abandoned, err := secretfile.Draft("prod/killed")
	must(t, err)
	must(t, abandoned.Close())
	for _, name := range []string{"prod/ab", "prod/b", "prod/kubeconfig"} {
		must(t, os.WriteFile(name, nil, 0o644))
	}
	hosttest.WantEqual(t, tree.Staged(), "prod/ab prod/b prod/kubeconfig")

	before, err := os.ReadFile(".gitignore")
	must(t, err)
	write(t, "kubeconfig")
	after, err := os.ReadFile(".gitignore")
	must(t, err)
	hosttest.WantEqual(t, string(after), string(before))
}

func TestAWorkTreeIsFoundBehindALink(t *testing.T) {
	tree, link := gittest.New(t), filepath.Join(t.TempDir(), "link")
	must(t, os.Mkdir(tree.Path+"/prod", 0o755))
	must(t, os.Symlink(tree.Path+"/prod", link))
	write(t, link+"/kubeconfig")
	hosttest.WantEqual(t, tree.Staged(), "")
}

func TestOurFolderNeedsOneRule(t *testing.T) {
	tree := gittest.New(t)
	snapshots := tree.Path + "/.installer/snapshots"
	for range 2 {
		must(t, secretfile.Folder(filepath.Dir(snapshots)))
	}
	must(t, os.Mkdir(snapshots, 0o700))
	write(t, snapshots+"/a.tar.gz")
	hosttest.WantEqual(t, tree.Staged(), "")
	wantAlone(t, snapshots)
}

func TestNoRulesAreWrittenOutsideAWorkTree(t *testing.T) {
	folder := t.TempDir()
	write(t, folder+"/kubeconfig")
	wantAlone(t, folder)
}

func wantAlone(t *testing.T, folder string) {
	t.Helper()
	if entries, err := os.ReadDir(folder); err != nil || len(entries) != 1 {
		t.Errorf("the folder holds %v (%v)", entries, err)
	}
}

func TestTheRepositoryHoldsTheRulesThatGitignoreCannot(t *testing.T) {
	tree := gittest.New(t)
	t.Chdir(tree.Path)
	must(t, os.MkdirAll("a [b]/.gitignore", 0o755)) // not even root can write to that
	must(t, os.MkdirAll(".installer/.gitignore", 0o755))
	must(t, os.Symlink("elsewhere", ".gitignore"))
	must(t, secretfile.Folder(".installer"))
	must(t, os.WriteFile(".installer/log", nil, 0o600))
	for _, name := range []string{"kubeconfig", "a [b]/backup.tar.gz"} {
		write(t, name)
		hosttest.WantEqual(t, secretfile.Ignored(name), true)
	}
	must(t, os.WriteFile("a [b]/kubeconfig", nil, 0o644))
	hosttest.WantEqual(t, tree.Staged(), "a [b]/kubeconfig")

	must(t, os.Remove(".gitignore"))
	must(t, os.WriteFile(".gitignore", []byte("!*.gz\n"), 0o644))
	hosttest.WantError(t, secretfile.Ignore("a [b]/backup.tar.gz"), "would overrule")
}
