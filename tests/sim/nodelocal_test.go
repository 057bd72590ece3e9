package sim_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"installer/internal/diag"
	"installer/internal/engine"
	"installer/internal/host/hosttest"
	"installer/internal/inventory"
	"installer/internal/remote"
	"installer/internal/status"
	"installer/tests/sim"
)

const haproxyConfig = "/etc/haproxy/haproxy.cfg"

// installLocal returns what installs a node-local cluster on all hosts but some.
func installLocal(version string, without ...string) func(*testing.T, *operator) {
	return func(t *testing.T, o *operator) {
		o.UseNodeLocal()
		o.write(t, o.Inventory(version, without...))
		o.must(t, o.run(t.Context(), install))
	}
}

func withLocalCluster(t *testing.T, version string, hosts []string, test func(*testing.T, *operator)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		o := newOperator(t, hosts...)
		installLocal(version)(t, o)
		test(t, o)
	})
}

func (o *operator) wantAt(t *testing.T, version string) {
	t.Helper()
	o.must(t, o.plan(t.Context()))
	wantNone(t, o.Audit(version))
}

// notOfHAProxy spares the points that the scenarios with balancers strike as well.
func notOfHAProxy(p sim.Point) bool {
	return !strings.Contains(p.Command, "haproxy") && !strings.Contains(p.Command, "taken-out")
}

func TestInterruptedNodeLocalInstall(t *testing.T) {
	scenario{
		hosts: sim.Names(0, 3, 1), run: install, version: newVersion, spared: notOfHAProxy,
		prepare: func(t *testing.T, o *operator) {
			o.UseNodeLocal()
			o.write(t, o.Inventory(newVersion))
		},
	}.interrupt(t)
}

func TestInterruptedNodeLocalUpgrade(t *testing.T) {
	scenario{
		hosts: sim.Names(0, 3, 1), prepare: installLocal(oldVersion), run: upgrade, version: newVersion, spared: notOfHAProxy,
	}.interrupt(t)
}

func TestInterruptedNodeLocalApply(t *testing.T) {
	scenario{
		hosts: sim.Names(0, 4, 2), run: apply, version: newVersion, spared: notOfHAProxy,
		prepare: func(t *testing.T, o *operator) {
			installLocal(newVersion, "cp4", "w2")(t, o)
			o.write(t, o.Inventory(newVersion)+"    apiServer: {extraArgs: {event-ttl: 2h}}\n  packages: {install: [jq]}\n")
		},
	}.interrupt(t)
}

func TestInterruptedNodeLocalRemoval(t *testing.T) {
	scenario{
		hosts: sim.Names(0, 3, 2), prepare: installLocal(newVersion), run: removeNodes("cp1", "w2"), spared: notOfHAProxy,
		expect: func(t *testing.T, o *operator) func() { return o.expectRemoved(t, "cp1", "w2") },
	}.interrupt(t)
}

func TestInterruptedNodeLocalRecovery(t *testing.T) {
	scenario{
		hosts: sim.Names(0, 3, 1), prepare: installLocal(newVersion), run: recoverEtcd("cp1", "cp2"), spared: notOfHAProxy,
		expect: func(t *testing.T, o *operator) func() {
			recovered := o.expectRecovered(t, "cp1", "cp2")
			o.SwitchOff("cp1", "cp2")
			return func() {
				o.SwitchOff("cp3")
				o.SwitchOn("cp1", "cp2") // only the worker knows that their quorum is stale
				hosttest.WantEqual(t, o.run(t.Context(), apply) != nil, true)
				o.SwitchOn("cp3")
				o.must(t, o.run(t.Context(), apply))
				recovered()
			}
		},
	}.interrupt(t)
}

// The simulator notes a fault if an API server stops while any haproxy sends it connections.
func TestNodeLocalIsDrainedByEveryProcedure(t *testing.T) {
	for name, runs := range map[string][]procedure{
		"reboot":      {reboot},
		"patch-os":    {patchOS},
		"certs renew": {renewCerts},
		"rotate":      {rotate("ca", "")},
		"defrag":      {defragment},
		"maintenance": {startMaintenance("cp1"), startMaintenance("w1"), endMaintenance("cp1"), endMaintenance("w1")},
	} {
		t.Run(name, func(t *testing.T) {
			withLocalCluster(t, newVersion, sim.Names(0, 3, 2), func(t *testing.T, o *operator) {
				o.OfferUpdates(map[string]string{"containerd": "1.7.29", "haproxy": "2.6.13"})
				for _, run := range runs {
					o.must(t, o.run(t.Context(), run))
				}
				o.wantAt(t, newVersion)
			})
		})
	}
}

func TestNodeLocalRestoreAndReset(t *testing.T) {
	hosts := sim.Names(0, 3, 1)
	withLocalCluster(t, newVersion, hosts, func(t *testing.T, o *operator) {
		restored := o.backUpAndMoveOn(t)
		o.Reimage("cp1", "w1")
		o.must(t, o.run(t.Context(), restoreFrom(nightly)))
		restored()
		o.must(t, o.run(t.Context(), reset))
		wantNone(t, o.AuditReset())
	})
}

func TestNodeLocalBesideBalancers(t *testing.T) {
	withLocalCluster(t, oldVersion, sim.Names(2, 3, 1), func(t *testing.T, o *operator) {
		o.wantServer(t, "https://10.11.255.250:6443")
		o.must(t, o.run(t.Context(), upgrade))
		o.wantAt(t, newVersion)
	})
}

// A reload beside the take-out of a control plane could lose that.
func TestTheEndpointAwaitsTheProxyOfANodeThatHasYetToJoin(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		o := newOperator(t, sim.Names(0, 3, 2)...)
		installLocal(newVersion, "w2")(t, o)
		o.write(t, o.Inventory(newVersion))
		o.killAt(t, apply, func(p sim.Point) bool { return p.Host == "w2" && strings.HasPrefix(p.Command, "kubeadm join") })
		steps := o.build(t, apply).graph.Steps
		held := steps[slices.IndexFunc(steps, func(step *engine.Step) bool { return step.Name == "virtual addresses" })]
		hosttest.WantText(t, describe(held), "balancer@w2")
	})
}

func TestWorkerThatDiesWhileAControlPlaneIsOut(t *testing.T) {
	withLocalCluster(t, newVersion, sim.Names(0, 3, 2), func(t *testing.T, o *operator) {
		o.Sabotage(func(p sim.Point) sim.Blow {
			if p.Host == "w2" && p.Moment == sim.After && strings.HasPrefix(p.Command, "haproxy set") {
				go o.SwitchOff("w2")
			}
			return sim.Spare
		})
		o.must(t, o.run(t.Context(), upgradeUntil("control-plane", "v1.32.3")))
		o.Sabotage(nil)
		hosttest.WantEqual(t, len(o.Files("w2", "/var/lib/installer/taken-out")), 1)
		o.SwitchOn("w2")
		o.must(t, o.run(t.Context(), upgradeTo("v1.32.3")))
		o.wantAt(t, "v1.32.3")
	})
}

func TestWorkerThatMissesANewControlPlane(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		o := newOperator(t, sim.Names(0, 3, 2)...)
		installLocal(newVersion, "cp3")(t, o)
		o.write(t, o.Inventory(newVersion))
		o.must(t, o.run(t.Context(), startMaintenance("w2")))
		o.must(t, o.run(t.Context(), apply))
		hosttest.WantEqual(t, strings.Contains(o.Files("w2", "/etc/haproxy")[haproxyConfig], "server cp3"), false)
		o.must(t, o.run(t.Context(), endMaintenance("w2")))
		hosttest.WantEqual(t, o.Files("w2", "/etc/haproxy")[haproxyConfig], o.Files("w1", "/etc/haproxy")[haproxyConfig])
	})
}

func TestNodesChangeTheirHAProxyAtOnce(t *testing.T) {
	withLocalCluster(t, newVersion, sim.Names(0, 1, 2), func(t *testing.T, o *operator) {
		steps := 0
		for _, step := range o.build(t, apply).graph.Steps {
			if step.Name == "balancer" {
				steps++
				hosttest.WantEqual(t, len(step.Limits), 0)
			}
		}
		hosttest.WantEqual(t, steps, 3)
	})
}

func (o *operator) wantServer(t *testing.T, server string) {
	t.Helper()
	text, err := os.ReadFile(o.kubeconfig())
	o.must(t, err)
	hosttest.WantEqual(t, regexp.MustCompile(`server: (\S+)`).FindStringSubmatch(string(text))[1], server)
}

func TestKubeconfigNamesAControlPlaneInService(t *testing.T) {
	withLocalCluster(t, newVersion, sim.Names(0, 3, 1), func(t *testing.T, o *operator) {
		o.wantServer(t, "https://10.11.0.11:6443")
		o.must(t, o.run(t.Context(), startMaintenance("cp1")))
		o.must(t, o.run(t.Context(), apply))
		o.wantServer(t, "https://10.11.0.12:6443")
	})
}

func TestModeCannotChange(t *testing.T) {
	refused := func(t *testing.T, o *operator, text, advice string) {
		o.must(t, o.run(t.Context(), backupTo(filepath.Join(o.folder, nightly))))
		o.write(t, text)
		for _, run := range []procedure{
			install, apply, upgradeTo("v1.32.3"), reboot, startMaintenance("w1"), removeNodes("w1"), rotate("ca", ""),
			renewCerts, restoreFrom(nightly),
		} {
			err := o.run(t.Context(), run)
			hosttest.WantError(t, err, advice)
			hosttest.WantEqual(t, diag.IsRefusal(err), true)
		}
	}
	withLocalCluster(t, newVersion, sim.Names(0, 1, 2), func(t *testing.T, o *operator) {
		refused(t, o, strings.Replace(o.Inventory(newVersion), "node-local", "shared", 1), "set the mode to node-local")

		o = installed(t, sim.Names(1, 1, 2)...)
		o.UseNodeLocal()
		refused(t, o, o.Inventory(newVersion), "remove the mode node-local")
	})
}

func TestStatusSaysOnceWhatEveryNodeSees(t *testing.T) {
	withLocalCluster(t, newVersion, sim.Names(0, 3, 4), func(t *testing.T, o *operator) {
		show := func() string {
			c, err := o.open(t.Context())
			o.must(t, err)
			var text strings.Builder
			o.must(t, status.Read(t.Context(), c).WriteText(&text))
			return text.String()
		}
		hosttest.WantText(t, show(), "cp1, cp2, cp3 and 4 more", "!not healthy")
		o.SwitchOff("cp3")
		text := show()
		hosttest.WantText(t, text, "on cp1, cp2, w1 and 3 more, the backend cp3 fails its health check")
		hosttest.WantEqual(t, strings.Count(text, "fails its health check"), 1)
	})
}

// noRoomForFence is a host on which the record of fenced control planes cannot be written.
type noRoomForFence struct{ remote.Conn }

func (c noRoomForFence) Upload(ctx context.Context, file remote.File) error {
	if strings.HasSuffix(file.Path, "/fenced") {
		return errors.New("no space left on device")
	}
	return c.Conn.Upload(ctx, file)
}

func TestAWorkersFullDiskHoldsUpNoRecovery(t *testing.T) {
	withLocalCluster(t, newVersion, sim.Names(0, 3, 1), func(t *testing.T, o *operator) {
		full, connect := "cp3", o.connect
		o.connect = func(process context.Context) func(context.Context, inventory.Node) (remote.Conn, error) {
			return func(ctx context.Context, node inventory.Node) (remote.Conn, error) {
				conn, err := connect(process)(ctx, node)
				if err == nil && node.Name == full {
					conn = noRoomForFence{conn}
				}
				return conn, err
			}
		}
		recovered := o.expectRecovered(t, "cp1", "cp2")
		o.SwitchOff("cp1", "cp2")
		hosttest.WantError(t, o.run(t.Context(), recoverEtcd("cp1", "cp2")), "cp3", "no space left")
		full = "w1"
		o.must(t, o.run(t.Context(), recoverEtcd("cp1", "cp2")))
		o.SwitchOn("cp1", "cp2")
		o.must(t, o.run(t.Context(), apply))
		recovered()
	})
}
