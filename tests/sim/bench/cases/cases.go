// Package cases says how the bench runs each of the installer's commands, and why it leaves some out.
package cases

import (
	"slices"
	"strings"

	"installer/tests/sim"
)

// The versions that a cluster starts at, and that the upgrade takes it to.
const (
	OldVersion = "v1.30.3"
	NewVersion = "v1.31.4"
)

// Case is one row of the bench's table.
type Case struct {
	Command string
	// Args follow the command. In them, FIRST_PLANE stands for the SSH address of cp1.
	Args string
	// After is the command whose result this one needs. It runs first, wanted or not.
	After string
	// Offline says that no host is needed, and Reads that a second run has the same work to do.
	Offline, Reads bool
	// Prepare gives the command something to do.
	Prepare func(world *sim.World, names []string)
}

// All returns the cases in an order in which one cluster can go through them.
func All() []Case { return slices.Concat(offline(), reading(), changing()) }

// Elsewhere gives the reason for each command that has no case.
func Elsewhere() map[string]string {
	const federation = "not timed: it needs API servers that run pods, and waits for little else"
	return map[string]string{
		"backup verify":     "timed in the lab: it opens a real snapshot of etcd",
		"backup extract":    "timed in the lab: it opens a real snapshot of etcd",
		"bundle create":     "not timed: its time is that of the mirrors and registries, which the simulator does not serve",
		"ssh":               "not timed: it logs in to one host, and a simulated one has no login shell",
		"federation init":   federation,
		"federation join":   federation,
		"federation unjoin": federation,
		"federation list":   federation,
	}
}

// Line returns the arguments of the program.
func (c Case) Line(firstPlane string) []string {
	return strings.Fields(c.Command + " " + strings.ReplaceAll(c.Args, "FIRST_PLANE", firstPlane))
}

func offline() []Case {
	const template = "infrastructure.cluster.x-k8s.io/v1beta1/Metal3MachineTemplate/all"
	all := []Case{
		{Command: "version"},
		{Command: "completion", Args: "bash"},
		{Command: "schema"},
		{Command: "validate"},
		{Command: "config"},
		{Command: "explain", Args: "nodes"},
		{Command: "export capi", Args: "--infrastructure " + template},
		{Command: "bundle list"},
	}
	for i := range all {
		all[i].Offline, all[i].Reads = true, true
	}
	return append(all, Case{Command: "init", Args: "-c starter.yaml", Offline: true})
}

func reading() []Case {
	all := []Case{
		{Command: "plan", Args: "--exit-code"},
		{Command: "status"},
		{Command: "check"},
		{Command: "history"},
		{Command: "certs list"},
		{Command: "backup list"},
		{Command: "kubeconfig", Args: "--user alice"},
		{Command: "import", Args: "--keyfile id_ed25519 --known-hosts known_hosts admin@FIRST_PLANE"},
	}
	for i := range all {
		all[i].After, all[i].Reads = "install", true
	}
	// Every host prints something else, so exec saves nothing by grouping.
	return append([]Case{{Command: "exec", Args: "-- hostname", Reads: true}, {Command: "install"}}, all...)
}

func changing() []Case {
	const gib = 1 << 30
	outage := func(world *sim.World, _ []string) { world.ExpectOutage(true) }
	return []Case{
		{Command: "apply", Args: "--yes", After: "install"},
		{Command: "maintenance start", Args: "--yes w1", After: "install"},
		{Command: "maintenance end", Args: "--yes w1", After: "maintenance start"},
		{Command: "certs renew", Args: "--yes", After: "install"},
		{Command: "etcd defrag", Args: "--yes", After: "install", Prepare: func(world *sim.World, _ []string) {
			world.FillEtcd(gib/4, gib)
		}},
		{Command: "rotate encryption-key", Args: "--yes", After: "install"},
		{Command: "rotate service-account-key", Args: "--yes", After: "install"},
		{Command: "rotate ca", Args: "--yes", After: "install"},
		{Command: "patch-os", Args: "--yes", After: "install", Prepare: func(world *sim.World, names []string) {
			world.OfferUpdates(map[string]string{"curl": "9.9"}, names...)
		}},
		{Command: "reboot", Args: "--yes", After: "install"},
		{Command: "upgrade", Args: "--yes --to " + NewVersion, After: "install"},
		{Command: "backup", Args: "--output backup.tar.gz", After: "install"},
		{Command: "restore", Args: "--yes --from backup.tar.gz", After: "backup", Prepare: outage},
		{Command: "remove-node", Args: "--yes w1", After: "install"},
		{Command: "etcd recover", Args: "--yes", After: "install", Prepare: func(world *sim.World, _ []string) {
			world.Reimage("cp2", "cp3")
		}},
		{Command: "reset", Args: "--yes", After: "install", Prepare: outage},
	}
}
