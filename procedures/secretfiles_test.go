package procedures

import (
	"context"
	"os"
	"testing"

	"installer/internal/engine"
	"installer/internal/event"
	"installer/internal/host/hosttest"
	"installer/internal/kubeconfig"
	"installer/internal/resource"
)

func TestOnlyARestoreWritesASecretThatGitWouldStage(t *testing.T) {
	t.Chdir(t.TempDir())
	hosttest.WantEqual(t, os.Mkdir(".gitignore", 0o755), nil)
	hosttest.WantEqual(t, os.MkdirAll(".git/info/exclude", 0o755), nil)
	said, x := "", []byte("x")
	ctx := engine.WithSink(t.Context(), event.SinkFunc(func(e event.Event) { said += e.Message }))
	write := func(p *convergence) error {
		return engine.Converge(ctx, p.mindingGit("kubeconfig", resource.Once(engine.Change{}, func(context.Context) error {
			admin := kubeconfig.Credentials{CA: x, Certificate: x, Key: x}.AdminConf()
			return kubeconfig.MergeWith(p.drafter(), "kubeconfig", "demo", admin, "", "")
		})))
	}
	hosttest.WantError(t, write(&convergence{}), "out of git")
	hosttest.WantEqual(t, write(&convergence{restoring: &restoration{}}), nil)
	hosttest.WantText(t, said, "do not commit it")
}
