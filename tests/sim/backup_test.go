package sim_test

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"installer/internal/diag"
	"installer/internal/engine"
	"installer/internal/event"
	"installer/internal/host/hosttest"
	"installer/tests/sim"
)

func installed(t *testing.T, names ...string) *operator {
	o := newOperator(t, names...)
	installAll(t, o)
	return o
}

// planRestore returns the changes that a dry run shows, each as "op kind name".
func (o *operator) planRestore(t *testing.T, path string) (shown, losses []string, pauses bool) {
	t.Helper()
	result, err := engine.Plan(t.Context(), o.build(t, restoreFrom(path)).graph, engine.Options{})
	o.must(t, err)
	for _, step := range result.Steps {
		for _, change := range engine.Visible(step.Changes) {
			shown = append(shown, string(change.Operation())+" "+change.Kind+" "+change.Name)
			losses, pauses = append(losses, change.Losses...), pauses || change.PausesAPI
		}
	}
	return shown, losses, pauses
}

func deletions(shown []string) string {
	shown = slices.DeleteFunc(slices.Clone(shown), func(line string) bool { return !strings.HasPrefix(line, "delete ") })
	return strings.Join(slices.Sorted(slices.Values(shown)), ", ")
}

func TestANameDoesNotIdentifyACluster(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		names := sim.Names(1, 2, 1)
		ours, namesake, bare := installed(t, names...), installed(t, names...), newOperator(t, names...)
		bare.write(t, bare.Inventory(newVersion))
		path := filepath.Join(ours.folder, "nightly.tar.gz")
		for range 2 {
			ours.must(t, ours.run(t.Context(), backupTo(path)))
		}
		err := namesake.run(t.Context(), backupTo(path))
		hosttest.WantError(t, err, "another cluster of the same name")
		hosttest.WantEqual(t, diag.IsRefusal(err), true)

		shown, losses, pauses := ours.planRestore(t, path)
		hosttest.WantEqual(t, deletions(shown), "delete node cp1, delete node cp2, delete node w1")
		hosttest.WantEqual(t, len(losses) == 0 && pauses, true)

		_, losses, _ = namesake.planRestore(t, path)
		hosttest.WantText(t, strings.Join(losses, "\n"), "the cluster on cp1, cp2, w1 is replaced by another")

		shown, losses, pauses = bare.planRestore(t, path)
		hosttest.WantEqual(t, deletions(shown) == "" && len(losses) == 0 && !pauses, true)
	})
}

// told runs a procedure, and returns its warnings and notices.
func (o *operator) told(ctx context.Context, build procedure) (said string, err error) {
	var mutex sync.Mutex
	err = o.run(engine.WithSink(ctx, event.SinkFunc(func(e event.Event) {
		if e.Kind == event.Warning || e.Kind == event.Notice {
			mutex.Lock()
			defer mutex.Unlock()
			said += e.Message + "\n"
		}
	})), build)
	return said, err
}

func TestGitDoesNotHoldUpABackup(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o, folder := installed(t, "cp1"), t.TempDir()
		o.must(t, os.Symlink("elsewhere", folder+"/.gitignore"))
		o.must(t, os.MkdirAll(folder+"/.git/info/exclude", 0o755))
		said, err := o.told(t.Context(), backupTo(folder+"/nightly.tar.gz"))
		o.must(t, err)
		hosttest.WantText(t, said, "nightly.tar.gz holds secrets and git does not ignore it")
	})
}
