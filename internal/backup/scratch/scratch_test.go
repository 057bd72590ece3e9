package scratch

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io"
	"maps"
	"os"
	"strings"
	"testing"

	"golang.org/x/crypto/nacl/secretbox"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/client-go/kubernetes/scheme"

	"installer/internal/backup"
	"installer/internal/backup/backuptest"
	"installer/internal/catalog"
	"installer/internal/diag"
	"installer/internal/host/hosttest"
)

var key = [32]byte{1, 2, 3}

// proto returns an object in shop as the API server stores it.
func proto(apiVersion, kind, metadata, rest string) string {
	text := fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {namespace: shop, uid: the-uid, %s}\n%s", apiVersion, kind, metadata, rest)
	object, _, err := scheme.Codecs.UniversalDeserializer().Decode([]byte(text), nil, nil)
	var stored strings.Builder
	backuptest.Must(0, err)
	backuptest.Must(0, protobuf.NewSerializer(scheme.Scheme, scheme.Scheme).Encode(object, &stored))
	return stored.String()
}

func encrypted(provider, name string, key [32]byte) string {
	value, block := []byte(proto("v1", "Secret", "name: "+name, "data: {password: c2VzYW1l}")), backuptest.Must(aes.NewCipher(key[:]))
	switch provider {
	case "secretbox":
		value = secretbox.Seal(make([]byte, 24), value, &[24]byte{}, &key)
	case "aesgcm":
		value = backuptest.Must(cipher.NewGCMWithRandomNonce(block)).Seal(nil, nil, value, []byte("/own/secrets/shop/"+name))
	case "aescbc":
		padding := 16 - len(value)%16
		value = append(append(make([]byte, 16), value...), bytes.Repeat([]byte{byte(padding)}, padding)...)
		cipher.NewCBCEncrypter(block, value[:16]).CryptBlocks(value[16:], value[16:])
	}
	return "k8s:enc:" + provider + ":v1:k:" + string(value)
}

func objects() map[string]string {
	const owned = "ownerReferences: [{kind: Any, name: a, uid: the-uid, controller: true}], name: "
	all := map[string]string{
		"/own/namespaces/shop":              proto("v1", "Namespace", "name: shop", "status: {phase: Terminating}"),
		"/own/configmaps/shop/deleted":      "",
		"/own/configmaps/shop2/next-door":   "unreadable",
		"/registry/configmaps/shop/another": "another cluster's",
		"/own/ranges/serviceips":            "no object",
		"/own/minions/shop":                 "a node",
		"/own/example.com/widgets/shop/w":   `{"apiVersion":"example.com/v1","kind":"Widget","metadata":{"name":"w"},"n":9007199254740993}`,
		"/own/deployments/shop/web":         proto("apps/v1", "Deployment", "name: web, generation: 3", "status: {replicas: 1}"),
		"/own/pods/shop/web-1":              proto("v1", "Pod", owned+"web-1", ""),
		"/own/pods/shop/bare":               proto("v1", "Pod", "name: bare", "spec: {nodeName: w1}"),
		"/own/jobs/shop/done":               proto("batch/v1", "Job", "name: done", `status: {conditions: [{type: Complete, status: "True"}]}`),
		"/own/jobs/shop/busy":               proto("batch/v1", "Job", "name: busy", "spec: {selector: {matchLabels: {controller-uid: the-uid}}}"),
		"/own/services/specs/shop/web":      proto("v1", "Service", "name: web", "spec: {clusterIP: 10.96.0.9, selector: {a: b}}"),
		"/own/services/specs/shop/db":       proto("v1", "Service", "name: db", "spec: {clusterIP: None}"),
		"/own/services/endpoints/shop/web":  proto("v1", "Endpoints", "name: web", ""),
		"/own/services/endpoints/shop/db":   proto("v1", "Endpoints", "name: db", ""),
		"/own/serviceaccounts/shop/default": proto("v1", "ServiceAccount", "name: default", ""),

		"/own/persistentvolumeclaims/shop/data": proto("v1", "PersistentVolumeClaim", owned+"data", "spec: {volumeName: pv1}"),
	}
	for _, provider := range []string{"secretbox", "aesgcm", "aescbc"} {
		all["/own/secrets/shop/"+provider] = encrypted(provider, provider, key)
	}
	for i := range 70 { // more than a page
		all[fmt.Sprint("/own/events/shop/", i)] = "never read"
	}
	return all
}

// archiveOf also checks that the scratch etcd leaves nothing behind.
func archiveOf(t *testing.T, snapshot func(io.Writer) error) *backup.Archive {
	path, temp := t.TempDir()+"/b.tar.gz", t.TempDir()
	keys := "{keys: [{name: k, secret: " + base64.StdEncoding.EncodeToString(key[:]) + "}]}"
	backuptest.Must(0, backup.Write(path, backup.Contents{
		Info: backup.Info{Cluster: "c", Version: catalog.Version{Minor: 31}},
		ClusterConfiguration: "apiVersion: kubeadm.k8s.io/v1beta4\n" +
			"apiServer: {extraArgs: [{name: etcd-prefix, value: own/}]}",
		Files: []backup.File{{Path: "/keys.yaml", Content: strings.ReplaceAll(
			"{kind: EncryptionConfiguration, resources: [{providers: [secretbox: K, aesgcm: K, aescbc: K]}]}", "K", keys)}},
	}, snapshot))
	archive := backuptest.Must(backup.Open(path))
	t.Setenv("TMPDIR", temp)
	t.Cleanup(func() {
		archive.Close()
		hosttest.WantEqual(t, len(backuptest.Must(os.ReadDir(temp))), 0)
	})
	return archive
}

func TestVerifyCounts(t *testing.T) {
	all := objects()
	all["/own/secrets/shop/remote"] = "k8s:enc:kms:v2:vault:text"
	v := backuptest.Must(Verify(t.Context(), archiveOf(t, backuptest.Snapshot(t, all))))
	want := map[string]int{
		"namespaces": 1, "configmaps": 1, "nodes": 1, "widgets.example.com": 1, "deployments": 1, "pods": 2, "jobs": 2,
		"services": 2, "endpoints": 2, "serviceaccounts": 1, "persistentvolumeclaims": 1, "secrets": 4, "events": 70,
	}
	if !maps.Equal(v.Resources, want) || v.Objects != 89 || v.Decrypted != 3 || v.NeedKMS != 1 {
		t.Errorf("got %+v", v)
	}
}

func TestExtract(t *testing.T) {
	archive := archiveOf(t, backuptest.Snapshot(t, objects()))
	e := backuptest.Must(Extract(t.Context(), archive, "shop"))
	var names []string
	for _, i := range e.items {
		names = append(names, i.GetKind()+"/"+i.GetName())
	}
	hosttest.WantEqual(t, strings.Join(names, " "), "Namespace/shop Secret/aescbc Secret/aesgcm Secret/secretbox "+
		"PersistentVolumeClaim/data Service/db Service/web Deployment/web Widget/w Job/busy Endpoints/db Pod/bare")
	var text strings.Builder
	hosttest.WantEqual(t, e.WriteYAML(&text), nil)
	hosttest.WantText(t, text.String(), "password: c2VzYW1l", "9007199254740993", "clusterIP: None", "volumeName: pv1",
		"!the-uid", "!status", "!generation", "!10.96.0.9", "!nodeName")
	hosttest.WantText(t, e.Summary(), "extracted 12 objects, and left out 74", "events: 70", "data waits for the volume pv1")

	_, err := Extract(t.Context(), archive, "shpo")
	hosttest.WantError(t, err, `has no namespace "shpo"`)
	hosttest.WantEqual(t, diag.IsRefusal(err), true)
}

func TestWhatCannotBeReadIsNamed(t *testing.T) {
	all := objects()
	for _, provider := range []string{"secretbox", "aesgcm", "aescbc"} {
		all["/own/secrets/shop/"+provider] = encrypted(provider, provider, [32]byte{9})
	}
	all["/own/configmaps/shop/odd"] = `{"password": "sesame"}`
	archive := archiveOf(t, backuptest.Snapshot(t, all))
	_, err := Verify(t.Context(), archive)
	hosttest.WantError(t, err, `secrets shop/secretbox: the backup lacks the secretbox key "k"`, "shop/aesgcm", "shop/aescbc")
	_, err = Extract(t.Context(), archive, "shop")
	hosttest.WantError(t, err, "secrets shop/secretbox", "configmaps shop/odd", "!sesame")
}

func TestASnapshotThatDoesNotRestore(t *testing.T) {
	var good bytes.Buffer
	backuptest.Must(0, backuptest.Snapshot(t, map[string]string{"/elsewhere/pods/a/b": "c"})(&good))
	damaged, zeros := bytes.Clone(good.Bytes()), make([]byte, 8192)
	damaged[len(damaged)/2]++
	sum := sha256.Sum256(zeros)
	for want, content := range map[string][]byte{
		"no objects under /own/": good.Bytes(), "expected sha256": damaged, "etcd fails": append(zeros, sum[:]...),
	} {
		t.Run(want, func(t *testing.T) {
			_, err := Verify(t.Context(), archiveOf(t, func(w io.Writer) error {
				_, err := w.Write(content)
				return err
			}))
			hosttest.WantError(t, err, want)
		})
	}
}
