package phase

import (
	"os"
	"testing"

	"installer/internal/cluster/clustertest"
	"installer/internal/engine"
	"installer/internal/event"
	"installer/internal/host/hosttest"
	"installer/internal/kubeconfig"
	"installer/internal/layout"
	"installer/procedures/internal/observe"
)

func TestOnlyARestoreWritesASecretThatGitWouldStage(t *testing.T) {
	t.Chdir(t.TempDir())
	hosttest.WantEqual(t, os.Mkdir(".gitignore", 0o755), nil)
	hosttest.WantEqual(t, os.MkdirAll(".git/info/exclude", 0o755), nil)
	said, x := "", []byte("x")
	ctx := engine.WithSink(t.Context(), event.SinkFunc(func(e event.Event) { said += e.Message }))
	m := hosttest.New(t)
	m.Write(layout.AdminConf, string(kubeconfig.Credentials{CA: x, Certificate: x, Key: x}.AdminConf()))
	write := func(phase func(*Graph, string, *engine.Step)) error {
		g := NewGraph(&observe.Snapshot{Cluster: clustertest.Open(t, clustertest.FiveHosts, nil)})
		g.UseLast(m.Host())
		phase(g, "kubeconfig", nil)
		return engine.Converge(ctx, g.Steps[0].Action)
	}
	hosttest.WantError(t, write(WriteKubeconfig), "out of git")
	hosttest.WantEqual(t, write(WriteKubeconfigDespiteGit), nil)
	hosttest.WantText(t, said, "do not commit it")
}
