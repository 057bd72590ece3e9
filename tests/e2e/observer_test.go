//go:build e2e

package e2e

import (
	"crypto/sha256"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"
)

// The observer judges a cluster that runs testdata/shop.yaml. It uses kubectl and ssh, and nothing of the product.

//go:embed testdata/observe.sh
var observeScript string

const (
	ledgerText = "written at the start"
	settleTime = 2 * time.Minute
)

// facts describe a cluster, as in "w1 kubelet maxpods=110". They hold nothing that changes by itself.
type facts map[string]bool

// has reports whether there is such a fact, or one that starts with these words.
func (f facts) has(words string) bool {
	if f[words] {
		return true
	}
	for fact := range f {
		if strings.HasPrefix(fact, words+" ") {
			return true
		}
	}
	return false
}

// hold requires some facts, and the absence of others.
func (f facts) hold(present, absent []string) error {
	var wrong []error
	for _, words := range present {
		if !f.has(words) {
			wrong = append(wrong, fmt.Errorf("not seen: %s", words))
		}
	}
	for _, words := range absent {
		if f.has(words) {
			wrong = append(wrong, fmt.Errorf("seen: %s", words))
		}
	}
	return errors.Join(wrong...)
}

// sameAs names every difference from an earlier observation.
func (f facts) sameAs(before facts) error {
	var changes []error
	missing := func(label string, from, in facts) {
		for _, fact := range slices.Sorted(maps.Keys(from)) {
			if !in[fact] {
				changes = append(changes, fmt.Errorf("%s: %s", label, fact))
			}
		}
	}
	missing("gone", before, f)
	missing("new", f, before)
	return errors.Join(changes...)
}

// addTree adds a fact for each leaf of a JSON value. Keys are in lower case, since components differ in that.
func (f facts) addTree(subject, path string, value any) {
	switch value := value.(type) {
	case map[string]any:
		for key, child := range value {
			f.addTree(subject, strings.TrimPrefix(path+"."+strings.ToLower(key), "."), child)
		}
	case []any:
		for i, child := range value {
			f.addTree(subject, fmt.Sprint(path, ".", i), child)
		}
	default:
		f[fmt.Sprintf("%s %s=%v", subject, path, value)] = true
	}
}

// addSettings adds the settings that a running component reports.
func (f facts) addSettings(host, component, text string) error {
	key := map[string]string{
		"kubelet": "kubeletconfig", "containerd": "config", "kube-proxy": "kubeproxy.config.k8s.io",
	}[component]
	var report map[string]any
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&report); err != nil || report[key] == nil {
		return fmt.Errorf("%s on %s does not report its settings: %.200q", component, host, text)
	}
	f.addTree(host+" "+component, "", report[key])
	return nil
}

// onHosts says the same of several hosts.
func onHosts(hosts []string, words string) []string {
	var all []string
	for _, host := range hosts {
		all = append(all, host+" "+words)
	}
	return all
}

func sha256Of(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

// openShop starts the workload. Its replicas have the tolerations given, as a YAML list.
func (s *scenario) openShop(tolerations string) {
	s.Helper()
	s.on("w1", "mkdir -p /data/ledger && echo "+ledgerText+" >/data/ledger/entries")
	s.create(s.manifest("shop", "TOLERATIONS", tolerations))
	s.waitForDeployment("shop")
	s.waitForDeployment("keeper")
}

// wantServing waits until the cluster does its job and its facts pass the checks, and returns them.
func (s *scenario) wantServing(what string, checks ...func(facts) error) (seen facts) {
	s.Helper()
	s.eventually(settleTime, what, func() (err error) {
		if seen, err = s.observe(); err != nil {
			return err
		}
		for _, check := range checks {
			err = errors.Join(err, check(seen))
		}
		return err
	})
	return seen
}

// wantFacts waits until the cluster does its job and shows these facts.
func (s *scenario) wantFacts(present ...string) facts {
	s.Helper()
	return s.wantServing("the change to be in effect", func(f facts) error { return f.hold(present, nil) })
}

// wantAsBefore waits until the cluster does its job and is as it was.
func (s *scenario) wantAsBefore(before facts) {
	s.Helper()
	s.wantServing("the cluster as it was", func(f facts) error { return f.sameAs(before) })
}

// observe looks everywhere at once. Its error says what keeps the cluster from doing its job.
func (s *scenario) observe() (facts, error) {
	looks := []func(facts) error{s.observeAPI}
	for _, host := range s.hosts() {
		looks = append(looks, func(f facts) error { return s.observeHost(f, host) })
	}
	for _, host := range s.hosts(controlPlane, worker) {
		looks = append(looks, func(f facts) error { return s.observeKubelet(f, host) })
	}
	parts, faults := make([]facts, len(looks)), make([]error, len(looks))
	var group sync.WaitGroup
	for i, look := range looks {
		parts[i] = facts{}
		group.Go(func() { faults[i] = look(parts[i]) })
	}
	group.Wait()
	all := facts{}
	for _, part := range parts {
		maps.Copy(all, part)
	}
	for _, plane := range s.hosts(controlPlane) {
		if !all["lb backend "+plane+" UP"] {
			faults = append(faults, fmt.Errorf("%s is not in service on the balancer", plane))
		}
	}
	if err := errors.Join(faults...); err != nil {
		return all, err
	}
	return all, s.observeWorkload(all)
}

func (s *scenario) observeHost(f facts, host string) error {
	out, err := s.tryLab(observeScript, "on", host, `bash -c "$(cat)"`)
	for line := range strings.Lines(out) {
		line = strings.TrimSpace(line)
		switch kind, rest, _ := strings.Cut(line, " "); kind {
		case "fault":
			err = errors.Join(err, fmt.Errorf("%s: %s", host, rest))
		case "json":
			component, text, _ := strings.Cut(rest, " ")
			err = errors.Join(err, f.addSettings(host, component, text))
		default:
			f[host+" "+line] = true
		}
	}
	return err
}

// observeKubelet goes through the API server, as logs and exec do.
func (s *scenario) observeKubelet(f facts, host string) error {
	out, err := s.tryKubectl("", "get", "--raw=/api/v1/nodes/"+host+"/proxy/configz")
	if err != nil {
		return fmt.Errorf("the kubelet of %s: %w", host, err)
	}
	return f.addSettings(host, "kubelet", out)
}

func (s *scenario) observeWorkload(f facts) error {
	const script = `cat /data/entries
		timeout 5 nslookup -type=a shop.default.svc.cluster.local.
		timeout 5 wget -qO- http://172.30.0.80
		timeout 5 nslookup -type=a printer.soak.test. | grep -o '198\.51\.100\.[0-9]*' | sed 's/^/printer /'`
	logs, err := s.tryKubectl("", "logs", "--request-timeout=15s", "deployment/keeper")
	if err != nil {
		return err
	}
	out, err := s.tryKubectl("", "exec", "deployment/keeper", "--", "sh", "-c", script)
	for _, want := range [][2]string{
		{"logs", "keeping"}, {"the volume's data", ledgerText}, {"DNS", "172.30.0.80"}, {"the Service", "served"},
	} {
		if err == nil && !strings.Contains(logs+out, want[1]) {
			err = fmt.Errorf("%s: want %q in %q", want[0], want[1], logs+out)
		}
	}
	for line := range strings.Lines(out) {
		if strings.HasPrefix(line, "printer ") {
			f["dns "+strings.TrimSpace(line)] = true
		}
	}
	return err
}
