package plugins

import (
	"testing"

	"installer/internal/host/hosttest"
)

func TestASavedOriginalIsNeverReplaced(t *testing.T) {
	const path = "/etc/app.conf"
	m := hosttest.New(t)
	do := func(action string) { hosttest.WantEqual(t, m.Host().Do(t.Context(), fileAction(action, path)), nil) }
	for _, users := range []string{"first", "edited after the removal"} {
		m.Write(path, users)
		for range 2 { // the second time, the record is gone
			do("keep")
			m.Write(path, "the plugin's")
		}
		do("remove")
		hosttest.WantEqual(t, m.Read(path), users)
	}
	hosttest.WantEqual(t, m.Shell("cat "+originalsDir+"/*.earlier"), "first")
}
