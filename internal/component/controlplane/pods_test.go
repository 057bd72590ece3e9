package controlplane

import (
	"context"
	"errors"
	"maps"
	"os"
	"strings"
	"testing"
	"time"

	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/host/hosttest"
	"installer/internal/resource"
)

const savedManifests = "/var/lib/installer/previous/control-plane"

// manifestsAt gives every component a tag, and the broken one a flag that makes it crash.
func manifestsAt(kubernetes, etcd, broken string) map[string]Manifest {
	manifests := map[string]Manifest{}
	for _, component := range Names() {
		image, flags := component+":"+kubernetes, []string{}
		if component == Etcd {
			image = "etcd:" + etcd
		}
		if component == broken {
			flags = append(flags, "--broken")
		}
		manifests[component] = manifest(component, image, flags...)
	}
	return manifests
}

// rollable is a control plane whose kubeadm renders next. A stopped container is followed by a new one at once.
func rollable(t *testing.T, live, next map[string]Manifest) *hosttest.Machine {
	m := hosttest.New(t)
	for _, component := range Names() {
		m.Write(manifestPath(component), string(live[component]))
		m.Write("/srv/rendered/"+component+".yaml", string(next[component]))
	}
	m.Write("/run/stopped", "")
	m.Write("/run/signalled", "")
	m.Fake("kubeadm", `[ "$3" = etcd ] || cp /srv/rendered/* "$KUBEADM_INIT_DRYRUN_DIR"`)
	m.Fake("curl", "printf '200 '")
	m.Fake("crictl", `for id; do :; done
case "$*" in
*" stop "*) grep -qx "$id" /run/signalled || echo "${id%.*}" >>/run/stopped; echo "$id" >>/run/signalled ;;
*" logs "*) echo "Error: unknown flag" ;;
*)
	list=
	for name in etcd kube-apiserver kube-controller-manager kube-scheduler; do
		id=$name.$(grep -c "$name" /run/stopped) state=RUNNING
		if grep -q broken "/etc/kubernetes/manifests/$name.yaml"; then id=$name.dead$$ state=EXITED; fi
		list=$list,$(printf '{"id":"%s","state":"CONTAINER_%s","createdAt":"1","metadata":{"name":"%s"}}' "$id" $state "$name")
	done
	printf '{"containers":[%s]}' "${list#,}"
esac`)
	return m
}

func rollout(m *hosttest.Machine, changes ...func(*Rollout)) hosttest.Build {
	return func(h *host.Host) engine.Action {
		r := Rollout{
			Source: func(context.Context) (Source, error) { return Source{Kubeadm: "kubeadm", KeepPatches: true}, nil },
			Guard: func([]string) resource.Guard {
				return func(ctx context.Context, change func(context.Context) error) error { return change(ctx) }
			},
			// A test machine saves files under their real paths, which begin with its root.
			Prepare: func(context.Context) error {
				saved := m.Path(savedManifests + "/files")
				return os.Symlink(saved+m.Path("/etc"), saved+"/etc")
			},
			Timeout: time.Minute,
		}
		for _, change := range changes {
			change(&r)
		}
		return Pods(h, r)
	}
}

func wantManifests(t *testing.T, m *hosttest.Machine, want map[string]Manifest) {
	t.Helper()
	for _, component := range Names() {
		hosttest.WantEqual(t, Manifest(m.Read(manifestPath(component))), want[component])
	}
	hosttest.WantEqual(t, m.Exists(savedManifests), false)
}

func TestANewEtcdRestartsTheAPIServerFirstAndNothingElse(t *testing.T) {
	next := manifestsAt("v1.34.3", "3.6.5-0", "")
	m := rollable(t, manifestsAt("v1.34.3", "3.6.4-0", ""), next)
	m.Converge(rollout(m), "manifest "+manifestPath(Etcd))
	hosttest.WantEqual(t, m.Read("/run/stopped"), "kube-apiserver\netcd\n")
	wantManifests(t, m, next)
}

func TestOnlyOurOwnStaleRulesAreRemoved(t *testing.T) {
	m := hosttest.New(t)
	server := "-A INPUT -d " + m.Node.InternalAddress.String() + "/32 ! -i lo -p tcp -m tcp --dport 6443 "
	ours := []string{
		server + "--tcp-flags FIN,SYN,RST,ACK SYN -j REJECT --reject-with tcp-reset", server + "--tcp-flags PSH PSH -j DROP",
		"-A INPUT -i lo -p tcp -m tcp --dport 2379 --tcp-flags PSH PSH -m multiport ! --sports 0:1023,41234 -j DROP",
	}
	theirs := "-P INPUT ACCEPT\n" + server + "-j DROP\n-A INPUT -p tcp -m tcp --dport 2379 -j DROP\n"
	m.Write("/run/rules", theirs+strings.Join(ours, "\n")+"\n")
	m.Fake("iptables", `verb=$3; shift 3
case $verb in -S) cat /run/rules ;; -D) grep -Fxv -- "-A $*" /run/rules >/run/left; cat /run/left >/run/rules ;; esac`)
	hosttest.WantEqual(t, engine.Converge(t.Context(), RemoveStaleRules(m.Host())), nil)
	hosttest.WantEqual(t, m.Read("/run/rules"), theirs)
}

func TestPodsThatCrashArePutBack(t *testing.T) {
	old := manifestsAt("v1.33.4", "3.5.21-0", "")
	for _, test := range []struct {
		name, etcd, broken string
		etcdStays          bool
	}{
		{"with an etcd of the same series", "3.5.24-0", Scheduler, false},
		{"but not an etcd of a later series that runs", "3.6.5-0", Scheduler, true},
		{"with an etcd of a later series that does not", "3.6.5-0", Etcd, false},
	} {
		t.Run(test.name, func(t *testing.T) {
			next := manifestsAt("v1.34.3", test.etcd, test.broken)
			m := rollable(t, old, next)
			err := m.Try(t.Context(), rollout(m))
			hosttest.WantError(t, err, test.broken+" has exited", "Error: unknown flag", "the old configuration was put back")
			hosttest.WantEqual(t, errors.As(err, new(resource.Reverted)), true)
			want := maps.Clone(old)
			if test.etcdStays {
				want[Etcd] = next[Etcd]
				hosttest.WantEqual(t, strings.Count(m.Read("/run/stopped"), Etcd), 1)
			}
			wantManifests(t, m, want)
		})
	}
}

func TestASchedulerThatLivesForAMomentIsPutBack(t *testing.T) {
	old, next := manifestsAt("v1.34.3", "3.6.5-0", ""), manifestsAt("v1.34.3", "3.6.5-0", "")
	next[Scheduler] = manifest(Scheduler, Scheduler+":v1.34.3", "--brief")
	m := rollable(t, old, next)
	// It answers three looks, and crashes from then on.
	m.Fake("curl", `printf '200 '; pod=/etc/kubernetes/manifests/kube-scheduler.yaml
if grep -q brief $pod; then echo >>/run/asked; fi
if [ -e /run/asked ] && [ "$(grep -c "" /run/asked)" -gt 9 ]; then sed -i s/brief/broken/ $pod; fi`)
	err := m.Try(t.Context(), rollout(m, func(r *Rollout) { r.ProvenAfter = time.Minute }))
	hosttest.WantError(t, err, "kube-scheduler has exited", "the old configuration was put back")
	wantManifests(t, m, old)
}

func TestAControllerManagerWithoutALeaderIsPutBack(t *testing.T) {
	old, next := manifestsAt("v1.34.3", "3.6.5-0", ""), manifestsAt("v1.34.3", "3.6.5-0", "")
	next[ControllerManager] = manifest(ControllerManager, ControllerManager+":v1.34.3", "--leader-elect=true")
	next[Scheduler] = manifest(Scheduler, Scheduler+":v1.34.3", "--leader-elect=false")
	m := rollable(t, old, next)
	err := m.Try(t.Context(), rollout(m, func(r *Rollout) {
		r.Verify = func(context.Context) error { return nil }
		r.Leads = func(_ context.Context, names []string) error {
			return errors.New("none of " + strings.Join(names, ",") + ".")
		}
	}))
	hosttest.WantError(t, err, "none of kube-controller-manager.", "the old configuration was put back")
	wantManifests(t, m, old)
}
