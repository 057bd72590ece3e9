package sim_test

import (
	"context"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"installer/internal/engine"
	"installer/internal/event"
	"installer/internal/host/hosttest"
	"installer/tests/sim"
)

// count returns how often, from now on, a command that changes something begins.
func (o *operator) count(command string) *int {
	times := new(int)
	o.Sabotage(func(p sim.Point) sim.Blow {
		if p.Moment == sim.Before && strings.HasPrefix(p.Command, command) {
			*times++
		}
		return sim.Spare
	})
	return times
}

func (o *operator) mustMend(t *testing.T) {
	t.Helper()
	o.SetNetwork(sim.Network{})
	o.must(t, o.run(t.Context(), install))
	hosttest.WantEqual(t, strings.Join(o.Audit(newVersion), "\n"), "")
}

func TestABadNetworkIsNamedBeforeInit(t *testing.T) {
	for name, c := range map[string]struct {
		network sim.Network
		want    []string
	}{
		"ports": {sim.Network{Closed: []string{"cp2 tcp 2380", "w1 tcp 10250", "cp1 tcp 6443"}}, []string{
			"3 problems", "cp2: TCP port 2380, for etcd, cannot be reached from cp1: no answer",
			"w1: TCP port 10250, for kubelet, cannot be reached from cp1, cp2", "cp1: TCP port 6443, for kube-apiserver, cannot be reached from lb1, lb2, cp2, w1",
		}},
		"balancer":    {sim.Network{Closed: []string{"lb2 tcp 6443"}}, []string{"lb2: TCP port 6443 cannot be reached from lb1, at the VIP"}},
		"dropped VIP": {sim.Network{DropsStrangers: true}, []string{"lb1, lb2: the VIP 10.11.255.250 cannot be reached", "OpenStack", "control_plain.internal"}},
		"taken VIP":   {sim.Network{Taken: "10.11.255.250"}, []string{"the VIP 10.11.255.250 is in use", "02:00:00:00:00:99"}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				o := newOperator(t, sim.Names(2, 2, 1)...)
				o.write(t, o.Inventory(newVersion))
				o.SetNetwork(c.network)
				inits := o.count("kubeadm init")
				for range 2 {
					hosttest.WantError(t, o.run(t.Context(), install), c.want...)
				}
				hosttest.WantEqual(t, *inits, 0)
				o.mustMend(t)
				hosttest.WantEqual(t, *inits > 0, true)
			})
		})
	}
}

func TestADroppedVIPOfAnotherSubnetIsNamedBeforeInit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := newOperator(t, sim.Names(2, 1, 1)...)
		o.write(t, strings.Replace(o.Inventory(newVersion), "10.11.255.250", "10.12.0.1", 1))
		o.SetNetwork(sim.Network{DropsStrangers: true})
		inits := o.count("kubeadm init")
		for range 2 {
			hosttest.WantError(t, o.run(t.Context(), install), "lb1: the VIP 10.12.0.1 cannot be reached", "OpenStack")
		}
		hosttest.WantEqual(t, *inits, 0)
		o.mustMend(t)
	})
}

func TestALaterNodeIsTestedBeforeItJoins(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := newOperator(t, sim.Names(1, 1, 2)...)
		o.write(t, o.Inventory(newVersion, "w1", "w2"))
		o.must(t, o.run(t.Context(), install))
		o.write(t, o.Inventory(newVersion))
		o.SetNetwork(sim.Network{Closed: []string{"w2 tcp 10250"}})
		joins := o.count("kubeadm join")
		hosttest.WantError(t, o.run(t.Context(), apply), "w2: TCP port 10250, for kubelet, cannot be reached from cp1")
		hosttest.WantEqual(t, *joins, 1)

		o.SetNetwork(sim.Network{SmallMTU: true})
		hosttest.WantError(t, o.run(t.Context(), apply), "a pod on w2 connects to a pod on cp1")
		o.mustMend(t)
	})
}

func TestALaterBalancerIsTestedBeforeItStarts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := newOperator(t, sim.Names(3, 1, 1)...)
		o.write(t, o.Inventory(newVersion, "lb3"))
		o.must(t, o.run(t.Context(), install))
		o.write(t, o.Inventory(newVersion))
		o.SetNetwork(sim.Network{Closed: []string{"cp1 tcp 6443"}})
		for range 2 {
			hosttest.WantError(t, o.run(t.Context(), apply), "cp1: TCP port 6443, for kube-apiserver, cannot be reached from lb3")
		}
		o.SetNetwork(sim.Network{})
		o.must(t, o.run(t.Context(), apply))
	})
}

func TestABadPodNetworkFailsEveryInstallUntilItIsMended(t *testing.T) {
	for name, c := range map[string]struct {
		workers int
		network sim.Network
		want    []string
	}{
		"addresses":       {1, sim.Network{DropsStrangers: true}, []string{"a pod on cp1 cannot reach a pod on w1", "the network drops pod addresses"}},
		"MTU":             {1, sim.Network{SmallMTU: true}, []string{"full-size packets are lost", "the pods' MTU, 1500"}},
		"DNS on one host": {0, sim.Network{NoPodDNS: true}, []string{"waiting for cluster DNS", "no answer from UDP port 53"}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				o := newOperator(t, sim.Names(1, 1, c.workers)...)
				o.write(t, o.Inventory(newVersion))
				o.SetNetwork(c.network)
				for range 2 {
					hosttest.WantError(t, o.run(t.Context(), install), c.want...)
				}
				o.mustMend(t)
				changes := o.count("")
				o.mustMend(t)
				hosttest.WantEqual(t, *changes, 0)
			})
		})
	}
}

func TestOnlySomeNodesOfManyGetAPod(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := newOperator(t, sim.Names(1, 1, 14)...)
		o.write(t, o.Inventory(newVersion))
		pods := o.count("POST pods")
		o.mustMend(t)
		hosttest.WantEqual(t, *pods, 10)
	})
}

// notices collects what a run tells the user.
type notices struct {
	sync.Mutex
	text string
}

func (n *notices) Emit(e event.Event) {
	n.Lock()
	defer n.Unlock()
	if e.Kind == event.Notice || e.Kind == event.Warning {
		n.text += e.Message + "\n"
	}
}

func (o *operator) installAndListen(ctx context.Context, t *testing.T) string {
	t.Helper()
	var said notices
	o.must(t, o.run(engine.WithSink(ctx, &said), install))
	return said.text
}

func TestWhatIsNotTestedIsSaid(t *testing.T) {
	for name, c := range map[string]struct {
		network    sim.Network
		from, to   string
		more, want string
	}{
		"no network": {from: "routed: {install: true}", to: "calico: {install: false}", want: "the pod network was not tested, since none runs yet"},
		"no DNS":     {more: "  kubeadm_flags: {skipPhases: [addon/coredns]}\n", want: "no name was looked up from a pod: CoreDNS is skipped"},
		"no pods":    {network: sim.Network{RefusesPods: true}, want: "the pod network could not be tested on cp1: the cluster does not admit the pod"},
		"overruled": {
			network: sim.Network{Closed: []string{"w1 tcp 10250"}},
			more:    "  kubeadm_flags: {ignorePreflightErrors: HostToHost}\n", want: "w1: TCP port 10250",
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				o := newOperator(t, sim.Names(1, 1, 1)...)
				o.write(t, strings.Replace(o.Inventory(newVersion), c.from, c.to, 1)+c.more)
				o.SetNetwork(c.network)
				hosttest.WantText(t, o.installAndListen(t.Context(), t), c.want)
			})
		})
	}
}
