package keys

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"installer/internal/diag"
	"installer/internal/host"
	"installer/internal/host/hosttest"
	"installer/internal/inventory"
	"installer/internal/kubeadmconfig"
	"installer/internal/layout"
	"installer/internal/pki"
	"installer/internal/policy"
)

const (
	managerPath = layout.Manifests + "/kube-controller-manager.yaml"
	manager     = "- --client-ca-file=" + layout.CA + "\n- --cluster-signing-cert-file=" + layout.CA + "\n"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// issue makes a CA if it is given none.
func issue(name string, ca *pki.Pair) pki.Pair {
	model := &x509.Certificate{
		RawSubject: must(asn1.Marshal(pkix.Name{CommonName: name}.ToRDNSequence())),
		PublicKey:  &ecdsa.PublicKey{Curve: elliptic.P256()}, IsCA: ca == nil, KeyUsage: x509.KeyUsageCertSign,
	}
	return must(pki.Reissue(model, ca, time.Hour))
}

func encode(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func field(kubeconfig, name string) string {
	return string(must(base64.StdEncoding.DecodeString(regexp.MustCompile(name + `: (\S+)`).FindStringSubmatch(kubeconfig)[1])))
}

type node struct {
	*hosttest.Machine
	t *testing.T
}

// newNode has a tar that moves the paths in an archive below the machine's root, as those in arguments are.
func newNode(t *testing.T, role inventory.Role) node {
	m := hosttest.New(t).Need("tar")
	m.Node.Roles = []inventory.Role{role}
	m.Shell("mv /bin/tar /bin/real-tar")
	m.Fake("tar", `into=$2$ROOT; shift 2; mkdir -p "$into"
real-tar -C "$into" --transform "s,^/,$ROOT/,RH" "$@"
[ ! -f "$into/etc/kubernetes/kubelet.conf" ] || sed -i "s,client-certificate: ,&$ROOT," "$into/etc/kubernetes/kubelet.conf"`)
	m.Write(layout.PKI+"/.keep", "")
	return node{m, t}
}

func (n node) writePair(name string, pair pki.Pair) {
	n.Write(layout.PKI+"/"+name+".crt", pair.Public)
	n.Write(layout.PKI+"/"+name+".key", pair.Private)
}

func (n node) writeServer(flags ...string) {
	n.Write(layout.Manifests+"/kube-apiserver.yaml",
		"spec: {containers: [{name: kube-apiserver, command: [kube-apiserver, "+strings.Join(flags, ", ")+"]}]}\n")
}

// writeKubelet lays the certificates out as the kubelet does: a link to a dated file.
func (n node) writeKubelet(ca pki.Pair) {
	n.Write(layout.CA, ca.Public)
	for _, use := range []string{"client", "server"} {
		pair, base := issue("system:node:w1", &ca), kubeletPKI+"kubelet-"+use
		n.Write(base+"-2020.pem", pair.Public+pair.Private)
		n.Shell("ln -s " + base + "-2020.pem " + base + "-current.pem")
	}
	n.Write(layout.KubeletConf, fmt.Sprintf("    certificate-authority-data: %s\n    client-certificate: %s\n",
		encode(ca.Public), n.Path(kubeletPKI+"kubelet-client-current.pem")))
}

func newPlane(t *testing.T) (node, map[string]pki.Pair) {
	n, cas := newNode(t, inventory.ControlPlane), map[string]pki.Pair{}
	for name, leaf := range map[string]string{ClusterCA: "apiserver", ProxyCA: "front-proxy-client", etcdCA: "etcd/peer"} {
		cas[name] = issue(name, nil)
		n.writePair(name, cas[name])
		n.writePair(leaf, issue(leaf, new(cas[name])))
	}
	admin := issue("admin", new(cas[ClusterCA]))
	n.Write(layout.AdminConf, fmt.Sprintf("    certificate-authority-data: %s\n    client-certificate-data: %s\n    client-key-data: %s\n",
		encode(cas[ClusterCA].Public), encode(admin.Public), encode(admin.Private)))
	n.Write(managerPath, manager)
	n.writeKubelet(cas[ClusterCA])
	return n, cas
}

// reach places a stage's files, after which nothing may be due or left over.
func (n node) reach(r *Rotation, stage Stage) {
	n.t.Helper()
	ctx := n.t.Context()
	files := must(r.Due(ctx, n.Host(), stage))
	if err := Place(ctx, n.Host(), files); err != nil || len(files) == 0 {
		n.t.Fatalf("stage %d placed %d files: %v", stage, len(files), err)
	}
	for _, file := range must(r.Due(ctx, n.Host(), stage)) {
		n.t.Errorf("after stage %d, %s is still due", stage, file.Path)
	}
	hosttest.WantEqual(n.t, n.Shell("find /etc /var -name '.*.new' -o -name rotating"), "")
}

func wantSigned(t *testing.T, certificate, key string, ca pki.Pair, name string) {
	t.Helper()
	pair, err := tls.X509KeyPair([]byte(certificate), []byte(key))
	if err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	if err := pair.Leaf.CheckSignatureFrom(must(pki.Parse([]byte(ca.Public)))); err != nil || pair.Leaf.Subject.CommonName != name {
		t.Errorf("%s is now %s: %v", name, pair.Leaf.Subject, err)
	}
}

func wantRefusal(t *testing.T, err error, text string) {
	t.Helper()
	hosttest.WantError(t, err, text)
	hosttest.WantEqual(t, diag.IsRefusal(err), true)
}

func TestAControlPlaneThroughTheStagesOfTheCAs(t *testing.T) {
	n, old := newPlane(t)
	foreign := issue("webhook", new(issue("somebody else's", nil)))
	n.writePair("webhook", foreign)
	r := must(NewAuthorities(t.Context(), n.Host(), kubeadmconfig.Cluster{}))
	wantState := func(signers map[string]pki.Pair, accepted func(name string) string) {
		t.Helper()
		for name, leaf := range map[string]string{ClusterCA: "apiserver", ProxyCA: "front-proxy-client", etcdCA: "etcd/peer"} {
			hosttest.WantEqual(t, n.Read(layout.PKI+"/"+name+".crt"), accepted(name))
			hosttest.WantEqual(t, n.Read(layout.PKI+"/"+name+".key"), signers[name].Private)
			wantSigned(t, n.Read(layout.PKI+"/"+leaf+".crt"), n.Read(layout.PKI+"/"+leaf+".key"), signers[name], leaf)
		}
		admin := n.Read(layout.AdminConf)
		hosttest.WantEqual(t, field(admin, "certificate-authority-data"), accepted(ClusterCA))
		wantSigned(t, field(admin, "client-certificate-data"), field(admin, "client-key-data"), signers[ClusterCA], "admin")
	}

	n.reach(r, Trust)
	wantState(old, func(name string) string { return old[name].Public + r.New[name].Public })
	hosttest.WantEqual(t, n.Read(layout.Signer), old[ClusterCA].Public)
	hosttest.WantText(t, n.Read(managerPath), "--cluster-signing-cert-file="+layout.Signer, "--client-ca-file="+layout.CA)
	hosttest.WantEqual(t, n.Exists(layout.Retired), false)

	n.reach(r, Switch)
	wantState(r.New, func(name string) string { return r.New[name].Public + old[name].Public })
	hosttest.WantEqual(t, n.Read(layout.Signer), r.New[ClusterCA].Public)
	hosttest.WantEqual(t, n.Read(layout.Retired), "ca "+pki.CADigest(old[ClusterCA].Public)+"\n")
	for _, path := range []string{layout.PKI + "/ca.key", layout.PKI + "/apiserver.key", layout.AdminConf} {
		hosttest.WantEqual(t, n.Mode(path), private)
	}
	hosttest.WantEqual(t, n.Mode(layout.CA), public)
	serving := n.Read(layout.PKI + "/apiserver.crt")

	n.reach(r, Drop)
	wantState(r.New, func(name string) string { return r.New[name].Public })
	hosttest.WantEqual(t, n.Read(managerPath), manager)
	hosttest.WantEqual(t, n.Read(layout.PKI+"/apiserver.crt"), serving)
	hosttest.WantEqual(t, n.Read(layout.PKI+"/webhook.crt"), foreign.Public)
	hosttest.WantEqual(t, n.Exists(layout.Kubernetes+"/super-admin.conf"), false)
}

func TestAWorkerKeepsTheKubeletsLinksAndGetsNoKeyOfACA(t *testing.T) {
	plane, old := newPlane(t)
	r, n := must(NewAuthorities(t.Context(), plane.Host(), kubeadmconfig.Cluster{})), newNode(t, inventory.Worker)
	n.writeKubelet(old[ClusterCA])
	wantLinks := func(ca pki.Pair) {
		t.Helper()
		for _, use := range []string{"client", "server"} {
			link := kubeletPKI + "kubelet-" + use + "-current.pem"
			hosttest.WantText(t, must(os.Readlink(n.Path(link))), kubeletPKI+"kubelet-"+use+"-20")
			wantSigned(t, n.Read(link), n.Read(link), ca, "system:node:w1")
		}
	}
	n.reach(r, Trust)
	wantLinks(old[ClusterCA])
	n.reach(r, Switch)
	wantLinks(r.New[ClusterCA])
	hosttest.WantEqual(t, n.Mode(kubeletPKI+"kubelet-client-current.pem"), private)

	// The kubelet renews its certificate with a signer that has yet to switch.
	n.Shell("cd " + kubeletPKI + "; ln -sf " + kubeletPKI + "kubelet-client-2020.pem kubelet-client-current.pem")
	n.reach(r, Drop)
	wantLinks(r.New[ClusterCA])
	hosttest.WantEqual(t, field(n.Read(layout.KubeletConf), "certificate-authority-data"), r.New[ClusterCA].Public)
	hosttest.WantEqual(t, n.Shell("ls "+layout.PKI), "ca.crt\n")
}

func TestPlaceChangesNothingUnlessItCanWriteAll(t *testing.T) {
	n := newNode(t, inventory.Worker)
	n.Write(layout.CA, "old")
	files := []File{{Path: layout.CA, Content: "new", Mode: public}, {Path: "/etc/missing/ca.key", Content: "key", Mode: private}}
	hosttest.WantError(t, Place(t.Context(), n.Host(), files), "missing")
	hosttest.WantEqual(t, n.Read(layout.CA), "old")
	hosttest.WantEqual(t, n.Exists(layout.State+"/rotating"), false)
}

func TestOnlyACAOfOurOwnIsRotated(t *testing.T) {
	n, cas := newPlane(t)
	refused := func(text string) {
		t.Helper()
		_, err := NewAuthorities(t.Context(), n.Host(), kubeadmconfig.Cluster{})
		wantRefusal(t, err, text)
	}
	n.Write(layout.CA, cas[ClusterCA].Public+cas[ProxyCA].Public)
	refused("holds several")
	n.Write(layout.CA, must(pki.Reissue(must(pki.Parse([]byte(cas[ClusterCA].Public))), new(cas[ProxyCA]), time.Hour)).Public)
	refused("intermediate")
	n.Write(layout.CA, cas[ClusterCA].Public)
	n.Remove(layout.PKI + "/etcd/ca.key")
	refused("an external CA")

	config := must(kubeadmconfig.ParseCluster("apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\n" +
		"certificateValidityPeriod: 48h\netcd: {external: {endpoints: [https://etcd.invalid:2379]}}\n"))
	r := must(NewAuthorities(t.Context(), n.Host(), config))
	hosttest.WantEqual(t, len(r.New), 2)
	hosttest.WantEqual(t, r.Life, 48*time.Hour)
}

func TestKeysAreStoredForRootAloneAndWithoutTheOldOnes(t *testing.T) {
	const path = layout.State + "/keys.json"
	n, old := newPlane(t)
	r := must(NewAuthorities(t.Context(), n.Host(), kubeadmconfig.Cluster{}))
	hosttest.WantEqual(t, r.Store(t.Context(), n.Host(), path), nil)
	hosttest.WantEqual(t, n.Mode(path), private)
	hosttest.WantText(t, n.Read(path), "!"+strings.Split(old[ClusterCA].Private, "\n")[2])
	hosttest.WantEqual(t, fmt.Sprint(must(Load(t.Context(), n.Host(), path))), fmt.Sprint(r))
	n.Write(path, `{"format":2}`)
	_, err := Load(t.Context(), n.Host(), path)
	hosttest.WantError(t, err, "a newer installer's")

	other, _ := newPlane(t)
	hosttest.WantEqual(t, r.RequireAlike(t.Context(), n.Host(), []*host.Host{n.Host()}), nil)
	wantRefusal(t, r.RequireAlike(t.Context(), n.Host(), []*host.Host{n.Host(), other.Host()}), "differs between")
}

func TestTheStagesOfTheAccountKey(t *testing.T) {
	n := newNode(t, inventory.ControlPlane)
	der := must(x509.MarshalPKIXPublicKey(must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)).Public()))
	old := string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der}))
	n.Write(accountPublic, old)
	n.Write(accountPrivate, "old")
	n.writeServer("--service-account-signing-key-file=/etc/own.key", "--service-account-key-file="+accountPublic)
	_, err := NewAccountKey(t.Context(), n.Host())
	wantRefusal(t, err, "not ours to rotate")

	n.writeServer("--service-account-signing-key-file="+accountPrivate, "--service-account-key-file="+accountPublic)
	r := must(NewAccountKey(t.Context(), n.Host()))
	next := r.New[account]
	for stage, want := range []pki.Pair{{Public: old + next.Public, Private: "old"}, {Public: next.Public + old, Private: next.Private}, next} {
		n.reach(r, Stage(stage))
		hosttest.WantEqual(t, pki.Pair{Public: n.Read(accountPublic), Private: n.Read(accountPrivate)}, want)
	}
	hosttest.WantEqual(t, n.Read(layout.Retired), pki.ServiceAccountKey+" "+pki.KeyIDs(old)[0]+"\n")

	token := func(key string) string {
		return base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, `{"kid":%q}`, pki.KeyIDs(key)[0])) + ".claims.signature"
	}
	hosttest.WantEqual(t, r.SignedAnew(token(next.Public)) && !r.SignedAnew(token(old)) && !r.SignedAnew(""), true)
	const volume = layout.KubeletDir + "/pods/%s/volumes/kubernetes.io~projected/api/token"
	hosttest.WantEqual(t, len(must(r.OldTokens(t.Context(), n.Host()))), 0)
	n.Write(fmt.Sprintf(volume, "old"), token(old))
	n.Write(fmt.Sprintf(volume, "new"), token(next.Public))
	hosttest.WantEqual(t, strings.Join(must(r.OldTokens(t.Context(), n.Host())), " "), fmt.Sprintf(volume, "old"))
}

func TestTheStagesOfTheEncryptionKey(t *testing.T) {
	n := newNode(t, inventory.ControlPlane)
	for flag, text := range map[string]string{"--v=1": "not encrypted", "--" + policy.EncryptionFlag + "=/etc/own.yaml": "yours to rotate"} {
		n.writeServer(flag)
		_, err := NewEncryptionKey(t.Context(), n.Host())
		wantRefusal(t, err, text)
	}
	n.writeServer("--" + policy.EncryptionFlag + "=" + policy.EncryptionPath)
	old := policy.Encryption{Key: policy.NewKey(), Generation: 8, Writes: true}
	n.Write(policy.EncryptionPath, old.Text())
	r := must(NewEncryptionKey(t.Context(), n.Host()))
	next := must(policy.ParseEncryption(r.New[encryption].Private)).Key
	hosttest.WantEqual(t, next != old.Key, true)
	for stage, want := range []policy.Encryption{
		{Key: old.Key, Generation: 8, Second: next, SecondGeneration: 9, Writes: true},
		{Key: next, Generation: 9, Second: old.Key, SecondGeneration: 8, Writes: true},
		{Key: next, Generation: 9, Writes: true},
	} {
		n.reach(r, Stage(stage))
		hosttest.WantEqual(t, n.Read(policy.EncryptionPath), want.Text())
		hosttest.WantEqual(t, n.Mode(policy.EncryptionPath), private)
		if want.Second != "" { // a restore of this state must end the same rotation
			again := must(NewEncryptionKey(t.Context(), n.Host()))
			hosttest.WantEqual(t, again.Old[encryption] == r.Old[encryption] && again.New[encryption] == r.New[encryption], true)
		}
	}
}

func TestFilesThatANewCAWouldNotReachAreRefused(t *testing.T) {
	n, _ := newPlane(t)
	r := must(NewAuthorities(t.Context(), n.Host(), kubeadmconfig.Cluster{}))
	n.writeServer("--client-ca-file=" + layout.CA)
	hosttest.WantEqual(t, r.RequireUsualFiles(t.Context(), n.Host()), nil)

	n.writeServer("--client-ca-file=" + layout.PKI + "/clients.pem")
	n.Write(layout.KubeletDir+"/config.yaml", "{tlsCertFile: "+layout.PKI+"/apiserver.crt, authentication: {x509: {clientCAFile: /own.pem}}}")
	hosttest.WantError(t, r.RequireUsualFiles(t.Context(), n.Host()), "kube-apiserver's --client-ca-file", "clientCAFile", "tlsCertFile")

	delete(r.Old, etcdCA)
	n.Write(layout.Manifests+"/kube-apiserver.yaml", `spec:
  containers: [{name: kube-apiserver, command: [--etcd-cafile=/pki/ca.crt, --etcd-certfile=/pki/apiserver.crt],
    volumeMounts: [{name: pki, mountPath: /pki}]}]
  volumes: [{name: pki, hostPath: {path: `+layout.PKI+`}}]`)
	hosttest.WantError(t, r.RequireUsualFiles(t.Context(), n.Host()), "the external etcd")
}
