package procedures

import (
	"strings"
	"testing"

	"installer/internal/cluster"
	"installer/internal/engine"
	"installer/internal/host/hosttest"
	"installer/internal/inventory"
)

func TestRebootContinuesWithoutRebootingTwice(t *testing.T) {
	const reboots = `echo "$(cat "$ROOT/proc/sys/kernel/random/boot_id")+" >"$ROOT/proc/sys/kernel/random/boot_id"`
	const bootIDPath = "/proc/sys/kernel/random/boot_id"
	inv := &inventory.Cluster{Name: "demo"}
	var machines []*hosttest.Machine
	for _, name := range []string{"w1", "w2"} {
		m := hosttest.New(t)
		m.Node.Name = name
		m.Write(bootIDPath, "boot\n")
		m.Fake("systemctl", reboots)
		machines, inv.Nodes = append(machines, m), append(inv.Nodes, m.Node)
	}
	run := func() (boots string, err error) {
		c := &cluster.Cluster{Source: cluster.Source{Inventory: inv}}
		for _, m := range machines {
			m.Facts.BootID = strings.TrimSpace(m.Read(bootIDPath))
			m.Facts.BootToLeave = ""
			if m.Exists("/var/lib/installer/reboot") {
				m.Facts.BootToLeave = strings.TrimSpace(m.Read("/var/lib/installer/reboot"))
			}
			c.Hosts = append(c.Hosts, m.Host())
		}
		procedure, err := Reboot(t.Context(), c, nil)
		if err == nil {
			_, err = engine.Run(t.Context(), procedure.Graph, engine.Options{})
		}
		return machines[0].Read(bootIDPath) + machines[1].Read(bootIDPath), err
	}

	machines[1].Fake("systemctl", "echo inhibited >&2; exit 1")
	boots, err := run()
	hosttest.WantError(t, err, "w2", "inhibited")
	hosttest.WantEqual(t, boots, "boot+\nboot\n")

	machines[1].Fake("systemctl", reboots)
	for _, want := range []string{"boot+\nboot+\n", "boot++\nboot++\n"} {
		boots, err = run()
		hosttest.WantEqual(t, err, nil)
		hosttest.WantEqual(t, boots, want)
	}
}
