package system

import (
	"testing"

	"installer/internal/host"
	"installer/internal/host/hosttest"
)

func TestNeedsRestartingIsToldFromItsFailures(t *testing.T) {
	m := hosttest.New(t)
	m.Facts.Family = host.RHEL
	m.Write("/proc/stat", "btime 1\n")
	const required = `printf 'Core libraries or services have been updated since boot-up:\n  * glibc\n  * systemd\n\nReboot is required.\n'; exit 1`
	for dnf, want := range map[string]string{
		required: "needs-restarting asks for it, for glibc systemd",

		"echo Reboot should not be necessary.":               "",
		"echo No such command: needs-restarting >&2; exit 1": "",
	} {
		m.Fake("dnf", dnf)
		reason, err := NeedsReboot(t.Context(), m.Host())
		if err != nil {
			t.Fatal(err)
		}
		hosttest.WantEqual(t, reason, want)
	}
	m.Fake("dnf", "echo Error: rpmdb open failed >&2; exit 1")
	_, err := NeedsReboot(t.Context(), m.Host())
	hosttest.WantError(t, err, "rpmdb open failed")
}
