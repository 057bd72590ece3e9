package sim_test

import (
	"encoding/base64"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"k8s.io/client-go/util/cert"

	"installer/internal/host/hosttest"
	"installer/internal/layout"
	"installer/internal/pki"
	"installer/internal/policy"
	"installer/tests/sim"
)

const encrypted = "  encryption_at_rest: true\n"

var (
	embeddedData = regexp.MustCompile(`-data: (\S+)`)
	secretLine   = regexp.MustCompile(`secret: (\S+)`)
)

func rotatedKeys() []string { return []string{pki.CAKey, pki.ServiceAccountKey, pki.EncryptionKey} }

func installEncrypted(t *testing.T, o *operator) {
	o.write(t, o.Inventory(newVersion)+encrypted)
	o.must(t, o.run(t.Context(), install))
}

// contents has what the hosts, the cluster and our kubeconfig hold, with the data of kubeconfigs decoded.
func (o *operator) contents(t *testing.T) map[string]string {
	kubeconfig, err := os.ReadFile(o.kubeconfig())
	o.must(t, err)
	all := o.Contents()
	all["the local kubeconfig"] = string(kubeconfig)
	for name, text := range all {
		for _, data := range embeddedData.FindAllStringSubmatch(text, -1) {
			decoded, _ := base64.StdEncoding.DecodeString(data[1]) // what is not base64 holds no key
			all[name] += "\n" + string(decoded)
		}
	}
	return all
}

// expectRotated starts the workloads, and returns what finds any trace of the old key, and any program that still has it.
func (o *operator) expectRotated(t *testing.T, key string) (verify func()) {
	o.RunWorkloads("w1")
	whole, before, pods := scenario{version: newVersion}.expectWhole(t, o), o.contents(t), o.Pods()
	old := map[string]string{}
	for _, name := range map[string][]string{
		pki.CAKey:             {"ca.crt", "ca.key", "front-proxy-ca.crt", "front-proxy-ca.key", "etcd/ca.crt", "etcd/ca.key"},
		pki.ServiceAccountKey: {"sa.key", "sa.pub"},
	}[key] {
		old[name] = strings.Split(before["cp1:"+layout.PKI+"/"+name], "\n")[2] // a line that no other key has
	}
	switch key {
	case pki.ServiceAccountKey:
		old["token"] = before["secrets/default/robot:token"]
	case pki.EncryptionKey:
		old["key"] = secretLine.FindStringSubmatch(before["cp1:"+policy.EncryptionPath])[1]
	}
	return func() {
		whole()
		wantNone(t, o.UnloadedKeys())
		after := o.contents(t)
		for place, text := range after {
			for name, trace := range old {
				if strings.Contains(text, trace) {
					t.Errorf("%s still has the old %s", place, name)
				}
			}
		}
		for _, name := range []string{"cp1", "cp2", "cp3"} {
			hosttest.WantText(t, after[name+":"+layout.Retired], key+" ")
		}
		for name, uid := range pods {
			now := o.Pods()[name]
			if due := key != pki.EncryptionKey && strings.Contains(name, "caller"); now == "" || (now != uid) != due {
				t.Errorf("pod %s went from %q to %q", name, uid, now)
			}
		}
		if key == pki.CAKey {
			wantReissued(t, before, after)
		} else if wasted, _ := o.EtcdSpace(); key == pki.EncryptionKey && wasted > 0 {
			t.Error("etcd still has earlier versions of the Secrets")
		}
	}
}

// wantReissued finds any certificate that the CAs of cp1 have not signed.
func wantReissued(t *testing.T, before, after map[string]string) {
	t.Helper()
	folder := "cp1:" + layout.PKI
	cas, err := cert.ParseCertsPEM([]byte(after[folder+"/ca.crt"] + after[folder+"/front-proxy-ca.crt"] + after[folder+"/etcd/ca.crt"]))
	if err != nil || len(cas) != 3 {
		t.Fatalf("there are %d CAs: %v", len(cas), err)
	}
	for place, text := range before {
		had, _ := cert.ParseCertsPEM([]byte(text)) // most files have none
		has, _ := cert.ParseCertsPEM([]byte(after[place]))
		if len(has) != len(had) {
			t.Errorf("%s went from %d certificates to %d", place, len(had), len(has))
		}
		for _, one := range has {
			if one.CheckSignatureFrom(cas[0]) != nil && one.CheckSignatureFrom(cas[1]) != nil && one.CheckSignatureFrom(cas[2]) != nil {
				t.Errorf("no new CA has signed %s in %s", one.Subject, place)
			}
		}
	}
}

func TestInterruptedRotation(t *testing.T) {
	t.Parallel()
	for _, key := range rotatedKeys() {
		t.Run(key, scenario{
			hosts: sim.Names(1, 3, 1), prepare: installEncrypted, repeats: true,
			stages: []procedure{rotate(key, "trust"), rotate(key, "switch")}, run: rotate(key, ""),
			expect: func(t *testing.T, o *operator) func() { return o.expectRotated(t, key) },
		}.interrupt)
	}
}

func TestRotationInOneRun(t *testing.T) {
	t.Parallel()
	for _, key := range rotatedKeys() {
		t.Run(key, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				o := newOperator(t, sim.Names(1, 4, 2)...)
				o.write(t, o.Inventory(newVersion, "cp4", "w2")+encrypted)
				o.must(t, o.run(t.Context(), install))
				verify := o.expectRotated(t, key)
				if key == pki.ServiceAccountKey {
					o.RunBarePod("bare", "w1") // it must get a new token, and stay
				}
				bare := o.Pods()["default/bare"]
				o.must(t, o.run(t.Context(), rotate(key, "")))
				hosttest.WantEqual(t, o.Pods()["default/bare"], bare)
				saved, _ := filepath.Glob(o.folder + "/.installer/snapshots/*before-rotation*")
				hosttest.WantEqual(t, len(saved), 1)
				hosttest.WantText(t, strings.Join(o.BackupsOn("cp2"), " "), "before-rotation", "after-rotation")

				o.write(t, o.Inventory(newVersion)+encrypted)
				o.must(t, o.run(t.Context(), apply))
				verify()
				all := o.Contents()
				for _, path := range []string{layout.Retired, policy.EncryptionPath} {
					hosttest.WantEqual(t, all["cp4:"+path], all["cp1:"+path])
				}
			})
		})
	}
}

func TestRotationOfTheCANamesTheKubeconfigsThatEnd(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		o := installed(t, "cp1", "w1")
		admin, copied := o.Contents()["cp1:"+layout.AdminConf], filepath.Join(o.folder, "colleague.conf")
		o.WriteFile("w1", "/root/.kube/config", admin)
		o.must(t, os.WriteFile(copied, []byte(admin), 0o600))
		said, err := o.told(t.Context(), rotate(pki.CAKey, ""))
		o.must(t, err)
		hosttest.WantText(t, said, "stop working", "w1:/root/.kube/config", copied, "!"+o.kubeconfig())
		wantNone(t, slices.Concat(o.UnloadedKeys(), o.Audit(newVersion)))
	})
}

func TestWhatARotationRefuses(t *testing.T) {
	onCluster(t, newVersion, func(t *testing.T, o *operator) {
		ca, account := rotate(pki.CAKey, ""), rotate(pki.ServiceAccountKey, "")
		o.wantRefusal(t, rotate(pki.EncryptionKey, ""), "Secrets are not encrypted")

		o.write(t, o.Inventory(newVersion, "w2"))
		o.wantRefusal(t, ca, "not in the inventory")
		o.wantRefusal(t, account, "not in the inventory")
		o.write(t, o.Inventory(newVersion))

		for _, name := range []string{"w2", "cp3"} {
			o.SwitchOff(name)
			o.wantRefusal(t, ca, "does not answer")
			o.SwitchOn(name)
		}

		o.must(t, o.run(t.Context(), startMaintenance("w2")))
		o.wantRefusal(t, ca, "installer maintenance end w2")
		o.must(t, o.run(t.Context(), endMaintenance("w2")))

		o.must(t, o.run(t.Context(), rotate(pki.ServiceAccountKey, "trust")))
		for _, waits := range []procedure{ca, apply, install, upgradeTo("v1.32.2"), renewCerts} {
			o.wantRefusal(t, waits, "`installer rotate service-account-key` continues it")
		}
		o.must(t, o.run(t.Context(), account))
		o.must(t, o.plan(t.Context()))

		o.RunWorkloads("w1")
		o.RunBarePod("bare", "w1")
		o.wantRefusal(t, ca, "default/bare")

		o.RemoveAuthorityKey("ca")
		o.wantRefusal(t, ca, "an external CA")
	})
}
