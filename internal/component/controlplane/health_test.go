package controlplane

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"installer/internal/host/hosttest"
)

// plane has a scheduler on port 11259, and containers that run unless they are named as crashing.
// Each look finds a new dead container of those, and nothing at their ports.
func plane(t *testing.T, crashing map[string]string) *hosttest.Machine {
	m := hosttest.New(t)
	var listing []string
	for _, component := range Names() {
		m.Write(manifestPath(component), string(manifest(component, "image:1")))
		id, state := component, "RUNNING"
		if port, crashes := crashing[component]; crashes {
			id, state = component+"-$$", "EXITED"
			m.Write("/run/closed-"+port, "")
		}
		listing = append(listing,
			fmt.Sprintf(`{"id":"%s","state":"CONTAINER_%s","createdAt":"2","metadata":{"name":"%s"}}`, id, state, component),
			fmt.Sprintf(`{"id":"older","state":"CONTAINER_EXITED","createdAt":"1","metadata":{"name":"%s"}}`, component))
	}
	m.Write(manifestPath(Scheduler), string(manifest(Scheduler, "image:1", "--secure-port=11259")))
	m.Fake("curl", `for url; do :; done; port=${url##*:}; if [ -e "/run/closed-${port%/*}" ]; then printf '000 '; exit 7; fi; printf '200 '`)
	m.Fake("crictl", `for id; do :; done
case $3 in
logs) echo "Error: unknown flag for ${id%-*}"; for n in 1 2 3 4 5 6 7 8; do echo "usage $n"; done ;;
ps) cat <<END
{"containers":[`+strings.Join(listing, ",")+`]}
END
esac`)
	return m
}

func TestHealthyAsksWhereTheManifestsSay(t *testing.T) {
	m := plane(t, nil)
	if err := AwaitHealthy(t.Context(), m.Host(), time.Minute); err != nil {
		t.Fatal(err)
	}
	hosttest.WantText(t, m.Calls("curl"), "https://192.0.2.11:6443/readyz", "https://127.0.0.1:10257/healthz", "https://127.0.0.1:11259/healthz")

	m.Write("/run/closed-11259", "")
	hosttest.WantEqual(t, fmt.Sprint(Healthy(t.Context(), m.Host())), "kube-scheduler does not answer at https://127.0.0.1:11259/healthz")
	m.Remove(manifestPath(APIServer))
	hosttest.WantError(t, Healthy(t.Context(), m.Host()), "kube-apiserver.yaml is missing")
}

func TestTwoCrashLoopsGiveOneError(t *testing.T) {
	m := plane(t, map[string]string{ControllerManager: "10257", Scheduler: "11259"})
	err := AwaitHealthy(t.Context(), m.Host(), time.Minute)
	hosttest.WantError(t, err, "the control plane is not healthy", "kube-controller-manager has exited", "kube-scheduler has exited",
		"Error: unknown flag for kube-controller-manager", "Error: unknown flag for kube-scheduler", "usage 8", "!usage 1", "!kube-apiserver")
	hosttest.WantEqual(t, strings.Count(m.Calls("crictl"), " ps "), crashesToGiveUp)
	healthy, crash := AwaitOutcome(t.Context(), m.Host(), time.Minute)
	hosttest.WantEqual(t, fmt.Sprint(healthy, crash), fmt.Sprint(false, err))
}

// Each look gives the scheduler's container: a letter for its identity, which is upper-case while it runs.
func TestCrashLoopVerdict(t *testing.T) {
	for _, test := range []struct {
		name, looks  string
		apart        time.Duration
		managerState string
		hopeless     bool
	}{
		{"three short lives", "AaBbCc", time.Second, "CONTAINER_RUNNING", true},
		{"two short lives", "AaBb", time.Second, "CONTAINER_RUNNING", false},
		{"one death seen often", "aaaaaa", time.Second, "CONTAINER_RUNNING", false},
		{"long lives, as while etcd is away", "AaBbCc", time.Minute, "CONTAINER_RUNNING", false},
		{"recovered", "abcD", time.Second, "CONTAINER_RUNNING", false},
		{"another has yet to start", "abc", time.Second, "CONTAINER_CREATED", false},
	} {
		w, now := newWatch(nil, nil), time.Unix(1e9, 0)
		for _, look := range strings.Split(test.looks, "") {
			scheduler := container{ID: strings.ToLower(look), State: "CONTAINER_RUNNING"}
			if look == scheduler.ID {
				scheduler.State = "CONTAINER_EXITED"
			}
			now = now.Add(test.apart)
			w.judge(map[string]container{
				Etcd: {ID: "1", State: "CONTAINER_RUNNING"}, APIServer: {ID: "2", State: "CONTAINER_RUNNING"},
				ControllerManager: {ID: "3", State: test.managerState}, Scheduler: scheduler,
			}, []string{"200", "200", "200"}, now)
		}
		if w.hopeless() != test.hopeless {
			t.Errorf("%s: hopeless is %t", test.name, !test.hopeless)
		}
	}
}

func TestAReplacedContainerIsNotTakenForTheNewOne(t *testing.T) {
	w := newWatch(plane(t, nil).Host(), map[string]container{APIServer: {ID: APIServer}})
	hosttest.WantEqual(t, fmt.Sprint(w.look(t.Context())), "kube-apiserver has not been started")
}
