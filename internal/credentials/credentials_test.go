package credentials

import (
	"encoding/base64"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/util/cert"

	"installer/internal/host/hosttest"
	"installer/internal/inventory"
	"installer/internal/kubeconfig"
	"installer/internal/layout"
)

func keyPair(t *testing.T) (certificate, key []byte) {
	certificate, key, err := cert.GenerateSelfSignedCertKey("ca", nil, nil)
	hosttest.WantEqual(t, err, nil)
	return certificate, key
}

func TestKubeadmSignsForANamedUser(t *testing.T) {
	m := hosttest.New(t)
	m.Node.Roles = []inventory.Role{inventory.ControlPlane}
	certificate, key := keyPair(t)
	m.Write(layout.CA, string(certificate))
	m.Write("/issued", string(kubeconfig.Credentials{CA: certificate, Certificate: certificate, Key: key}.AdminConf()))
	m.Fake("kubeadm", `if [ "$1" = version ]; then echo v1.30.3; else cat >"$ROOT/config"; cat "$ROOT/issued"; fi`)
	m.Shell(`mkdir -p "$ROOT/usr/bin" && ln -s "$ROOT/bin/kubeadm" "$ROOT/usr/bin"`)
	login, err := Named("Ann Lee", []string{"dev", "on call"}, 8*time.Hour)
	hosttest.WantEqual(t, err, nil)

	_, err = login(t.Context(), m.Host(), "k8s")
	hosttest.WantError(t, err, "an external CA")

	m.Write(layout.PKI+"/ca.key", "the CA's key")
	users, err := login(t.Context(), m.Host(), "k8s")
	hosttest.WantEqual(t, err, nil)
	hosttest.WantEqual(t, users[0].Name+string(users[0].ClientKeyData), "Ann Lee@k8s"+string(key))
	hosttest.WantText(t, m.Calls("kubeadm"), "--client-name=Ann Lee --validity-period=8h0m0s --org=dev --org=on call")
	hosttest.WantText(t, m.Read("/config"), "kubeadm.k8s.io/v1beta3", "kubernetesVersion: v1.30.3")
}

func TestOIDCFollowsTheAPIServer(t *testing.T) {
	certificate, key := keyPair(t)
	m := hosttest.New(t)
	m.Write("/srv/auth/ca.pem", string(certificate)+string(key))
	m.Write("/srv/auth/config.yaml", `jwt:
- {issuer: {url: "https://a.example.com", audiences: [one, two]}, claimMappings: {username: {claim: preferred_username}}}
- {issuer: {url: "https://b.example.com", audiences: [three]}}`)
	for flags, want := range map[string]string{
		`"--oidc-issuer-url=https://a.example.com", --oidc-client-id=one, --oidc-username-claim=email, --oidc-ca-file=/auth/ca.pem`: "oidc@k8s " +
			"oidc-login get-token --oidc-issuer-url=https://a.example.com --oidc-client-id=one --oidc-extra-scope=email --oidc-extra-scope=groups " +
			"--certificate-authority-data=" + base64.StdEncoding.EncodeToString(certificate) + "\n",
		"--authentication-config=/auth/config.yaml": "oidc@k8s " +
			"oidc-login get-token --oidc-issuer-url=https://a.example.com --oidc-client-id=one --oidc-extra-scope=profile --oidc-extra-scope=groups\n" +
			"oidc-2@k8s oidc-login get-token --oidc-issuer-url=https://b.example.com --oidc-client-id=three --oidc-extra-scope=groups\n",
	} {
		m.Write(layout.Manifests+"/kube-apiserver.yaml", `spec:
  containers: [{name: kube-apiserver, command: [kube-apiserver, `+flags+`], volumeMounts: [{name: a, mountPath: /auth}]}]
  volumes: [{name: a, hostPath: {path: /srv/auth}}]`)
		users, err := OIDC([]string{"groups"})(t.Context(), m.Host(), "k8s")
		hosttest.WantEqual(t, err, nil)
		var got strings.Builder
		for _, user := range users {
			got.WriteString(user.Name + " " + strings.Join(user.Exec.Args, " ") + "\n")
		}
		hosttest.WantEqual(t, got.String(), want)

		text, err := kubeconfig.Render("k8s", "https://192.0.2.1:6443", certificate, users)
		hosttest.WantEqual(t, err, nil)
		config, err := clientcmd.Load(text)
		hosttest.WantEqual(t, err, nil)
		hosttest.WantEqual(t, clientcmd.Validate(*config), nil)
		hosttest.WantEqual(t, config.CurrentContext, "oidc@k8s")
	}
}
