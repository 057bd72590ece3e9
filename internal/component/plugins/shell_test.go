package plugins

import (
	"strings"
	"testing"

	"installer/internal/engine"
	"installer/internal/event"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/remote"
	"installer/internal/sshtest"
	"installer/ssh"
)

func TestAStepsOutputReachesTheLog(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("SSH_AUTH_SOCK", "")
	node, dialer := sshtest.Start(t, sshtest.Options{}).Node(), ssh.NewDialer(ssh.Options{})
	defer dialer.Close()
	conn, err := dialer.Connect(t.Context(), node)
	must(t, err)
	for command, want := range map[string][]string{
		"echo out; echo err >&2; A=saved": {"output of `echo ...` on " + node.Name + ":\nout\nerr\n", "!saved", "!truncated"},
		"echo before; false":              {"\nbefore\n"},
		"seq 100000 199999":               {"[earlier output is truncated]\n197660\n", "\n199999\n"},
	} {
		var log strings.Builder
		ctx := engine.WithSink(t.Context(), event.SinkFunc(func(e event.Event) { log.WriteString(e.Message) }))
		step := shellStep{Shell: inventory.Shell{Commands: []string{command}, Out: []inventory.ShellVariable{{Name: "A"}}}}
		_, err := runLogged(ctx, host.New(node, conn), asJob(step.command("", nil), "own"))
		if (err != nil) != strings.HasSuffix(command, "false") || log.Len() > remote.StderrLimit+200 {
			t.Errorf("%s: %v, with %d bytes in the log", command, err, log.Len())
		}
		wantText(t, command, log.String(), want...)
	}
}
