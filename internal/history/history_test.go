package history

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/fake"

	"installer/internal/host/hosttest"
	"installer/internal/inventory"
	"installer/internal/kube"
	"installer/internal/secretfile/gittest"
)

func TestOnlyTheNewestRunsAreKept(t *testing.T) {
	client := &kube.Client{Interface: fake.NewSimpleClientset()}
	for i := range kept + 2 {
		hosttest.WantEqual(t, store(t.Context(), client, Run{ID: fmt.Sprint(i)}, true), nil)
	}
	hosttest.WantEqual(t, store(t.Context(), client, Run{ID: "7"}, false), nil)
	runs, err := read(t.Context(), client)
	hosttest.WantEqual(t, err, nil)
	hosttest.WantEqual(t, len(runs), kept-1)
	hosttest.WantEqual(t, runs[0].ID+" "+runs[5].ID, "2 8")
}

func TestAHistoryThatCannotBeReadIsNotOverwritten(t *testing.T) {
	for want, data := range map[string]map[string]string{`format "2"`: {"format": "2", "runs": "[]"}, "damaged": {"format": "1", "runs": "[{"}} {
		stored := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: configMap, Namespace: metav1.NamespaceSystem}, Data: data}
		client := &kube.Client{Interface: fake.NewSimpleClientset(stored)}
		hosttest.WantError(t, store(t.Context(), client, Run{}, true), want)
		_, err := read(t.Context(), client)
		hosttest.WantError(t, err, want)
	}
}

func TestOnlyASuccessfulApplyReplacesAnInventory(t *testing.T) {
	a, b := Run{Command: "install", Result: Succeeded, Inventory: "a"}, Run{Command: "apply", Result: Succeeded, Inventory: "b", Nodes: "gpu"}
	hosttest.WantText(t, replacement([]Run{a, b}, "a"), "ran `apply --nodes gpu`")
	for _, runs := range [][]Run{
		{b}, {a, b, a}, {a, {Command: "apply", Result: Failed, Inventory: "b"}}, {a, {Command: "reboot", Result: Succeeded, Inventory: "b"}},
	} {
		hosttest.WantEqual(t, replacement(runs, "a"), "")
	}
}

func TestACheckoutIsDirtyUnlessItsCommitHasTheInventory(t *testing.T) {
	tree := gittest.New(t)
	write := func(name, text string) {
		hosttest.WantEqual(t, os.WriteFile(filepath.Join(tree.Path, name), []byte(text), 0o600), nil)
	}
	state := func(name string, overlays ...inventory.Source) string {
		home := filepath.Join(tree.Path, name)
		commit, dirty := checkout(t.Context(), home, append(overlays, inventory.Source{Name: home}))
		return fmt.Sprint(len(commit) >= 40, dirty)
	}
	write("cluster.yaml", "first")
	hosttest.WantEqual(t, state("cluster.yaml"), "false false")
	write("base.yaml", "shared")
	tree.Staged()
	commit := exec.Command("git", strings.Fields("-c user.name=test -c user.email=test@example.com commit --quiet -m first")...)
	commit.Dir, commit.Env = tree.Path, []string{"GIT_CONFIG_NOSYSTEM=1"}
	hosttest.WantEqual(t, commit.Run(), nil)
	write("other.yaml", "untracked")
	hosttest.WantEqual(t, state("cluster.yaml"), "true false")
	hosttest.WantEqual(t, state("other.yaml"), "true true")
	base, outside := filepath.Join(tree.Path, "base.yaml"), filepath.Join(t.TempDir(), "outside.yaml")
	hosttest.WantEqual(t, os.WriteFile(outside, nil, 0o600), nil)
	hosttest.WantEqual(t, state("cluster.yaml", inventory.Source{Name: base}), "true false")
	for _, overlay := range []inventory.Source{{Name: filepath.Join(tree.Path, "other.yaml")}, {Name: outside}, {Name: base, Piped: true}} {
		hosttest.WantEqual(t, state("cluster.yaml", overlay), "true true")
	}
	write("base.yaml", "edited")
	hosttest.WantEqual(t, state("cluster.yaml", inventory.Source{Name: base}), "true true")
	write("base.yaml", "shared")
	write("cluster.yaml", "second")
	hosttest.WantEqual(t, state("cluster.yaml"), "true true")
}
