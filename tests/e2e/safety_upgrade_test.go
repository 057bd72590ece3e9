//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

const oldRelease, newRelease = "1.30.3", "1.31.4"

// TestSafeUpgrade has what an upgrade could drop or leave behind. A lab can be upgraded only once, so the first case
// that needs it does that, always without w2, and a case whose moment has passed is skipped.
func TestSafeUpgrade(t *testing.T) {
	skipIfShort(t)
	s := newScenario(t, oldRelease, "cp1", "w1", "w2")
	s.step("install", func(s *scenario) {
		s.skipIfInstalled()
		s.install()
		s.write(baselineFile, s.read(inventoryFile))
	})
	s.subtest("pause", func(s *scenario) {
		s.skipIfUpgraded("cp1")
		preview := s.installer("upgrade", "--to", "v1.31", "--dry-run").output()
		s.wantText("the dry run", preview, "pause", labClusterName)
	})
	s.subtest("newer_coredns", newerCoreDNSIsRefused)
	s.subtest("hand_edits", upgradeKeepsHandEdits)
	s.subtest("file_behind", fileBehindIsToldSo)
	s.subtest("left_out_worker", leftOutWorkerCatchesUp)
}

func (s *scenario) kubeletVersion(host string) string {
	s.Helper()
	return strings.TrimPrefix(s.kubectl("get", "node/"+host, "-o", "jsonpath={.status.nodeInfo.kubeletVersion}"), "v")
}

func (s *scenario) skipIfUpgraded(host string) {
	if s.kubeletVersion(host) != oldRelease {
		s.Skipf("%s of the kept lab is upgraded already", host)
	}
}

// upgradeWithoutW2 brings the other nodes to the new release, if they are not there yet.
func (s *scenario) upgradeWithoutW2() {
	s.Helper()
	s.dropNode("w2")
	if s.version() != newRelease {
		s.installer("upgrade", "--to", "v1.31", "--yes")
	}
}

// newerCoreDNSIsRefused pauses the Deployment, since kubeadm goes by its image alone and the lab has no such image.
func newerCoreDNSIsRefused(s *scenario) {
	s.skipIfUpgraded("cp1")
	dns := func(args ...string) string { return s.kubectl(append(args, "-n", "kube-system")...) }
	image := dns("get", "deployment/coredns", "-o", "jsonpath={.spec.template.spec.containers[0].image}")
	dns("rollout", "pause", "deployment/coredns")
	defer dns("rollout", "resume", "deployment/coredns")
	dns("set", "image", "deployment/coredns", "coredns="+strings.Replace(image, "v1.11.1", "v1.14.2", 1))
	defer dns("set", "image", "deployment/coredns", "coredns="+image)
	s.wantUntouched(func() {
		output := s.startInstaller("upgrade", "--to", "v1.31", "--yes").wait(1).output()
		s.wantText("the preflight", output, "CoreDNS v1.14.2", "newer")
	})
}

// A handEdit is a change that the inventory knows nothing of.
type handEdit struct {
	name string
	// named matches the error of an upgrade that stops for the edit.
	named string
	// make returns what undoes the edit, and inEffect looks for it in what runs.
	make     func(s *scenario) (undo func())
	inEffect func(s *scenario) error
	mustStay bool // stopping is not good enough
}

func handEdits() []handEdit {
	const issuers = "--service-account-issuer=https://issuer.example.com " +
		"--service-account-issuer=https://kubernetes.default.svc.cluster.local"
	return []handEdit{{
		name: "coredns", named: `(?i)coredns`, mustStay: true, make: editCoreDNS,
		inEffect: func(s *scenario) error {
			out, err := s.tryKubectl("", "get", "-n", "kube-system", "deployment/coredns", "-o", "yaml")
			return lacking(out, err, "name: own-zones", "mountPath: /etc/own-zones", "example.com/dns: here",
				"key: example.com/reserved", "key: example.com/fast")
		},
	}, {
		name: "kubelet_config", named: `config\.yaml|containerLogMaxFiles`,
		make: func(s *scenario) func() {
			undo := s.saveFile(kubeletConfig, restartKubelet, "w1")
			s.on("w1", "echo 'containerLogMaxFiles: 7' >>"+kubeletConfig+" && "+restartKubelet)
			return undo
		},
		inEffect: func(s *scenario) error {
			out, err := s.tryKubectl("", "get", "--raw=/api/v1/nodes/w1/proxy/configz")
			return lacking(out, err, `"containerLogMaxFiles":7`)
		},
	}, {
		name: "manifest", named: `kube-scheduler`,
		make: func(s *scenario) func() {
			return s.editManifest("kube-scheduler", `s/^    image: .*/    env: [{name: BY_HAND, value: kept}]\n&/`)
		},
		inEffect: func(s *scenario) error {
			out, err := s.tryOn("cp1", "grep -z BY_HAND /proc/$(pgrep -ox kube-scheduler)/environ")
			return lacking(out, err, "BY_HAND=kept")
		},
	}, {
		name: "repeated_flag", named: `service-account-issuer|kube-apiserver`,
		make: func(s *scenario) func() {
			return s.editManifest("kube-apiserver",
				`s|^\( *- --service-account-issuer=\).*|\1https://issuer.example.com\n&|`)
		},
		inEffect: func(s *scenario) error {
			out, err := s.tryOn("cp1", "pgrep -ax kube-apiserver | grep -o -- '--service-account-issuer=[^ ]*' | xargs")
			return lacking(out, err, issuers)
		},
	}}
}

// lacking returns a command's error, or names the first text that its output lacks.
func lacking(out string, err error, wanted ...string) error {
	for _, want := range wanted {
		if err == nil && !strings.Contains(out, want) {
			err = fmt.Errorf("%q is not in:\n%s", want, out)
		}
	}
	return err
}

func (s *scenario) editManifest(component, expression string) (undo func()) {
	path := "/etc/kubernetes/manifests/" + component + ".yaml"
	undo = s.saveFile(path, "true", "cp1")
	// The kubelet would take a temporary file in its folder for another pod.
	s.on("cp1", "sed '"+expression+"' "+path+" >/root/edited && cat /root/edited >"+path)
	return undo
}

func editCoreDNS(s *scenario) (undo func()) {
	const patch = `[
		{"op": "add", "path": "SPEC/volumes/-", "value": {"name": "own-zones", "configMap": {"name": "own-zones"}}},
		{"op": "add", "path": "SPEC/containers/0/volumeMounts/-",
			"value": {"name": "own-zones", "mountPath": "/etc/own-zones"}},
		{"op": "add", "path": "SPEC/nodeSelector/example.com~1dns", "value": "here"},
		{"op": "add", "path": "SPEC/tolerations/-", "value": {"key": "example.com/reserved", "operator": "Exists"}},
		{"op": "add", "path": "SPEC/affinity/nodeAffinity", "value": {"preferredDuringSchedulingIgnoredDuringExecution":
			[{"weight": 1, "preference": {"matchExpressions": [{"key": "example.com/fast", "operator": "Exists"}]}}]}}]`
	rollOut := func(args ...string) {
		s.kubectl(append(args, "-n", "kube-system", "deployment/coredns")...)
		s.kubectl("rollout", "status", "-n", "kube-system", "deployment/coredns", "--timeout=3m")
	}
	s.kubectl("label", "nodes", "--all", "--overwrite", "example.com/dns=here")
	s.create("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: own-zones, namespace: kube-system}\n")
	// kubectl reads the patch as YAML, which has no tabs.
	rollOut("patch", "--type=json",
		"--patch="+strings.NewReplacer("SPEC", "/spec/template/spec", "\t", " ").Replace(patch))
	return func() { rollOut("rollout", "undo") }
}

// awaitEdits waits until just these of the edits are in effect, in a cluster that an upgrade would find healthy.
func (s *scenario) awaitEdits(present []handEdit) {
	s.Helper()
	s.eventually(4*time.Minute, "the edits to take effect", func() error {
		for _, edit := range handEdits() {
			wanted := slices.ContainsFunc(present, func(other handEdit) bool { return other.name == edit.name })
			if err := edit.inEffect(s); (err == nil) != wanted {
				return errors.Join(fmt.Errorf("%s: want it in effect: %t", edit.name, wanted), err)
			}
		}
		if err := s.systemReady(oldRelease); err != nil {
			return err
		}
		out, err := s.tryLab("", "run", s.binary, "check")
		if err != nil {
			return fmt.Errorf("%w\n%s", err, out)
		}
		return nil
	})
}

// upgradeKeepsHandEdits makes all the edits at once. Each that the upgrade stops for is undone, and the rest must stay.
func upgradeKeepsHandEdits(s *scenario) {
	s.skipIfUpgraded("cp1")
	s.dropNode("w2")
	present, undo := handEdits(), map[string]func(){}
	for _, edit := range present {
		undo[edit.name] = edit.make(s)
	}
	defer func() { // the next cases need an upgrade
		if s.version() != newRelease && len(undo) > 0 {
			for _, back := range undo {
				back()
			}
			s.awaitEdits(nil)
		}
	}()
	for {
		s.awaitEdits(present)
		r := s.startInstaller("upgrade", "--to", "v1.31", "--yes").wait(0, 1, 2)
		if r.cmd.ProcessState.Success() {
			break
		}
		if strings.Contains(s.on("cp1", "cat "+apiServerManifest), newRelease) {
			clear(undo) // the saved files are of the old release
			s.Fatal("the upgrade stopped after its first change")
		}
		// The plan and the warnings before the error name components for other reasons.
		reasons := s.find("the output", r.stderr.String(), `(?ms)^installer: (.*)`)
		var rest []handEdit
		for _, edit := range present {
			if !regexp.MustCompile(edit.named).MatchString(reasons) {
				rest = append(rest, edit)
				continue
			}
			undo[edit.name]()
			delete(undo, edit.name)
		}
		if len(rest) == len(present) {
			s.Fatal("the upgrade stopped, and named none of the edits")
		}
		present = rest
	}
	for _, edit := range handEdits() {
		s.subtest(edit.name, func(s *scenario) {
			switch {
			case undo[edit.name] != nil:
				s.eventually(15*time.Second, "the edit to have survived", func() error { return edit.inEffect(s) })
			case edit.mustStay:
				s.Error("the upgrade stopped for the edit, and should have kept it")
			default:
				s.say("the upgrade stopped for the edit, and named it")
			}
		})
	}
	s.eventually(2*time.Minute, "the upgraded cluster", func() error { return s.systemReady(newRelease) })
}

func fileBehindIsToldSo(s *scenario) {
	s.upgradeWithoutW2()
	defer s.write(inventoryFile, s.read(inventoryFile))
	s.set("services.kubeadm.kubernetesVersion", "v"+oldRelease)
	for _, command := range [][]string{{"plan"}, {"apply", "--yes"}, {"upgrade", "--yes"}} {
		what, output := "the advice of "+command[0], s.startInstaller(command...).wait(2).output()
		s.wantText(what, output, oldRelease, newRelease)
		s.wantMatch(what, output, `behind|older`)
		s.wantNoText(what, output, "restore")
	}
}

func leftOutWorkerCatchesUp(s *scenario) {
	const readPrograms = "sha256sum /usr/bin/kubeadm /usr/bin/kubelet"
	s.skipIfUpgraded("w2")
	s.upgradeWithoutW2()
	s.addNode("w2", worker)
	wantReported := func(when string) {
		plan := s.startInstaller("plan").wait(0, 1, 2).output()
		s.wantNoText("the plan "+when, plan, "No changes")
		s.wantText("the plan "+when, plan, "w2", "upgrade")
		s.wantMatch("check "+when, s.startInstaller("check").wait(0, 1).output(), `w2.*`+regexp.QuoteMeta(oldRelease))
	}
	wantReported("before apply")
	programs := s.on("w2", readPrograms)
	output := s.startInstaller("apply", "--yes").wait(0, 1, 2).output()
	if s.kubeletVersion("w2") == oldRelease {
		s.wantSame("the list of programs on w2", s.on("w2", readPrograms), programs)
		s.wantText("what apply says", output, "w2", "upgrade")
		wantReported("after apply")
	}

	s.installer("upgrade", "--yes")
	s.must(s.nodesReady(newRelease))
	s.wantText("the kubelet of w2", s.on("w2", "/proc/$(pgrep -ox kubelet)/exe --version"), newRelease)
	s.installer("apply", "--yes") // undoes the edits by hand that the upgrade has kept
	s.installer("plan", "--exit-code")
}
