package procedures

import (
	"testing"

	"installer/internal/backup"
	"installer/internal/component/controlplane"
	"installer/internal/host/hosttest"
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
