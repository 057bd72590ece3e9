package observe

import (
	"os"
	"testing"

	"installer/internal/backup"
	"installer/internal/catalog"
	"installer/internal/component/controlplane"
	"installer/internal/host/hosttest"
	"installer/internal/layout"
	"installer/internal/policy"
)

func TestABackupWithoutTheKeyToItsSecretsFails(t *testing.T) {
	const encrypting controlplane.Manifest = `spec:
  containers:
    - name: kube-apiserver
      command: [kube-apiserver, --encryption-provider-config=` + policy.EncryptionPath + `]
      volumeMounts: [{name: certs, mountPath: /etc/kubernetes/pki}]
  volumes: [{name: certs, hostPath: {path: /etc/kubernetes/pki}}]
`
	h := hosttest.New(t).Host()
	hosttest.WantError(t, requireKey(h, encrypting, nil), "w1 lacks "+policy.EncryptionPath)
	hosttest.WantEqual(t, requireKey(h, encrypting, []backup.File{{Path: policy.EncryptionPath, Content: "key"}}), nil)
	hosttest.WantEqual(t, requireKey(h, "spec: {containers: [{name: kube-apiserver, command: [kube-apiserver]}]}", nil), nil)
}

func TestBackupTakesSharedFilesOnly(t *testing.T) {
	m := hosttest.New(t)
	// The test machine moves absolute paths under its root, and tar is given relative ones.
	tar, err := os.Readlink(m.Path("/bin/tar"))
	hosttest.WantEqual(t, err, nil)
	hosttest.WantEqual(t, os.Symlink(tar, m.Path("/bin/real-tar")), nil)
	m.Fake("tar", `shift 2; exec real-tar "$@"`)
	shared := []string{layout.PKI + "/ca.key", layout.PKI + "/etcd/ca.crt", layout.PKI + "/oidc/apiserver.crt", "/srv/my keys/encryption.yaml"}
	for _, file := range append(shared, layout.PKI+"/apiserver.key", layout.PKI+"/etcd/peer.crt", "/srv/my keys/unrelated") {
		m.Write(file, "holds "+file)
	}
	files, err := sharedFiles(t.Context(), m.Host(), `
spec:
  containers:
    - name: kube-apiserver
      command: [kube-apiserver, --encryption-provider-config=/keys/encryption.yaml, --oidc-ca-file=/in/the/image]
      volumeMounts: [{name: keys, mountPath: /keys/}]
  volumes: [{name: keys, hostPath: {path: /srv/my keys}}]`)
	hosttest.WantEqual(t, err, nil)
	hosttest.WantEqual(t, len(files), len(shared))
	for _, file := range shared {
		hosttest.WantEqual(t, backup.Contents{Files: files}.File(file), "holds "+file)
	}
}

func TestBackupHasTheLowestVersionThatRuns(t *testing.T) {
	running := func(tag string) map[string]controlplane.Manifest {
		text := "spec: {containers: [{name: kube-apiserver, image: 'registry.example.com/kube-apiserver:" + tag + "'}]}"
		return map[string]controlplane.Manifest{controlplane.APIServer: controlplane.Manifest(text)}
	}
	stored := catalog.Version{Minor: 31, Patch: 4}
	mixed := map[string]map[string]controlplane.Manifest{"cp1": running("v1.31.4"), "cp2": running("v1.30.3")}
	hosttest.WantEqual(t, lowestVersion(mixed, stored).String(), "v1.30.3")
	hosttest.WantEqual(t, lowestVersion(map[string]map[string]controlplane.Manifest{"cp1": running("custom")}, stored), stored)
}
