package status

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"installer/internal/component/certs"
	"installer/internal/host"
	"installer/internal/kube"
	"installer/internal/layout"
	"installer/internal/operation"
	"installer/internal/preflight"
)

// The operations that can be unfinished, as the metrics name them.
const (
	opApply   = "apply"
	opRenew   = "certs-renew"
	opInstall = "install"
	opPatchOS = "patch-os"
	opReboot  = "reboot"
	opRecover = "etcd-recover"
	opRestore = "restore"
	opRotate  = "rotate"
	opUpgrade = "upgrade"
)

// run is an unfinished operation, with the advice that finishes it.
type run struct{ operation, fix string }

var (
	applyRun  = run{opApply, runApply}
	rebootRun = run{opReboot, "run `installer reboot` again, with the same names"}
)

func (a assessment) upgradeRun() run {
	switch hops := a.seen.journal.Hops; {
	case len(hops) > 0:
		return run{opUpgrade, fmt.Sprintf("run `installer upgrade --to %s`", hops[len(hops)-1])}
	case a.seen.live != nil:
		return run{opUpgrade, fmt.Sprintf("run `installer upgrade --to %s`", a.seen.live.Version)}
	}
	return run{opUpgrade, "run `installer upgrade`"}
}

// upgradeBlocks reports whether an upgrade must end before apply may run.
func (a assessment) upgradeBlocks() bool {
	return len(a.seen.journal.Hops) > 0 && !a.seen.journal.ControlPlanesDone
}

// unfinished records what a run has left. What the operator may leave on purpose is only a warning.
func (a assessment) unfinished(add func(host, message, fix string), name, message string, r run) {
	add(name, message, r.fix)
	a.Unfinished = append(a.Unfinished, preflight.Finding{Host: name, Message: message, Fix: r.fix})
	a.operations[r.operation] = true
}

// checkRuns finds what partial and interrupted runs have left. The same command also clears its cordons and backends.
func (a assessment) checkRuns() {
	resume := applyRun
	if hops := a.seen.journal.Hops; len(hops) > 0 {
		resume = a.upgradeRun()
		if message := fmt.Sprintf("an upgrade to %s is unfinished", hops[len(hops)-1]); a.upgradeBlocks() {
			a.unfinished(a.Problem, "", message, resume)
		} else {
			a.unfinished(a.Warning, "", fmt.Sprintf("%s; the control planes run %s", message, hops[0]), resume)
		}
	} else if a.seen.live != nil {
		if version, found := operation.Staged(a.cluster, a.seen.live.Version); found {
			a.Warning("", fmt.Sprintf("an upgrade to %s is staged, and has changed nothing yet", version),
				fmt.Sprintf("`installer upgrade --to %s` continues it", version))
		}
	}
	if key := a.seen.rotation.Key; key != "" {
		resume = run{opRotate, "run `installer rotate " + key + "`"}
		a.unfinished(a.Problem, "", "the rotation of the "+key+" is unfinished, and the old one is still accepted", resume)
	}
	if a.seen.recovery.Folder != "" {
		a.unfinished(a.Problem, "", "a recovery of etcd is unfinished", run{opRecover, "run `installer etcd recover` again"})
	}
	if names := strings.Join(a.seen.partialApply, ", "); names != "" {
		a.unfinished(a.Warning, "", "the last apply was limited to "+names+", so other nodes may lack its changes",
			run{opApply, runApply + " without --nodes"})
	}
	turns := map[string]run{}
	for _, h := range a.cluster.Hosts {
		turns[h.Name] = a.checkRunsOn(h, resume)
	}
	if !a.upgradeBlocks() && a.operations[opReboot] {
		resume = rebootRun
	}
	for _, name := range a.seen.takenOut {
		if !a.inMaintenance(name) {
			a.unfinished(a.Problem, name, "is still taken out of the balancers", cmp.Or(turns[name], resume))
		}
	}
	for _, node := range a.Nodes {
		if node.Cordoned && !node.Maintenance && kube.CordonedByUs(a.seen.live.Nodes[node.Name]) {
			a.unfinished(a.Problem, node.Name, "is still cordoned by the installer", cmp.Or(turns[node.Name], resume))
		}
	}
}

// checkRunsOn returns the run that was interrupted in the host's turn, if there is one.
func (a assessment) checkRunsOn(h *host.Host, resume run) (turn run) {
	problem := func(message string, r run) { a.unfinished(a.Problem, h.Name, message, r) }
	if joining := h.Facts.State.Joining; joining == host.Restoring {
		problem("a restore is unfinished", run{opRestore, "run `installer restore` again"})
	} else if joining == host.Fenced {
		problem("still has the data from before the recovery", applyRun)
	} else if joining != "" {
		problem("kubeadm "+joining+" is unfinished", run{opInstall, "run `installer install`"})
	}
	view := a.seen.hosts[h.Name]
	for _, name := range view.previous {
		if change, isTurn := strings.CutPrefix(name, layout.Turn); isTurn {
			change, turn = a.describeTurn(change)
			problem("has yet to pass its health checks, gates and soak after "+change, turn)
		}
	}
	for _, name := range view.previous {
		if name == certs.Pending {
			problem("has new certificates, and has not been restarted with them", run{opRenew, "run `installer certs renew`"})
		} else if !strings.HasPrefix(name, layout.Turn) {
			problem("a change to "+name+" is unfinished", cmp.Or(turn, resume))
		}
	}
	if view.rebooting && !slices.Contains([]string{opReboot, opPatchOS}, turn.operation) {
		problem("a rolling reboot is unfinished", rebootRun)
	}
	return turn
}

func (a assessment) describeTurn(name string) (change string, r run) {
	switch name {
	case "upgrade":
		return "its upgrade", a.upgradeRun()
	case "static-pods":
		return "the upgrade of its static Pods", a.upgradeRun()
	case "reboot":
		return "its reboot", rebootRun
	case "patch-os":
		return "the upgrade of its system packages", run{opPatchOS, "run `installer patch-os` again"}
	}
	if r = applyRun; a.upgradeBlocks() {
		r.fix = a.upgradeRun().fix + ", then `installer apply`"
	}
	return "a change to its " + name, r
}
