package enrichment

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"filippo.io/age"
)

func TestBackupSettings(t *testing.T) {
	key, _ := age.GenerateX25519Identity()
	to := "encrypt_to: [" + key.Recipient().String() + "], "
	const bucket = "bucket: b, access_key: the-id, secret_key: the-secret"
	for text, want := range map[string]string{"": "*-*-* 00,12:00", "schedule: false": "", "schedule: '*:*:0/20'": "*:*:0/20"} {
		loaded, err := parse(base + "backups: {" + text + "}")
		if err != nil || loaded.Cluster.Backups.Schedule != want || loaded.Cluster.Backups.Keep != 5 {
			t.Fatalf("%s: %v, %+v", text, err, loaded)
		}
	}

	loaded, err := parse(base + "backups: {" + to + "s3: {endpoint: 'https://s3.example.com/', prefix: /a/b/, " + bucket + "}}")
	if err != nil {
		t.Fatal(err)
	}
	if s3 := loaded.Cluster.Backups.S3; s3.Endpoint != "https://s3.example.com" || s3.Prefix != "a/b" || s3.Region != "us-east-1" {
		t.Errorf("%+v", s3)
	}
	if text, _ := loaded.YAML(); strings.Contains(string(text), "the-id") || strings.Contains(string(text), "the-secret") {
		t.Errorf("the keys are shown:\n%s", text)
	}

	for text, want := range map[string]string{
		"schedule: true":                     "expected a time such as daily",
		`schedule: "daily\nExecStart=/x"`:    "systemd's calendar form",
		"schedule: '%H'":                     "systemd's calendar form",
		"encrypt_to: [age1pq1abc]":           "age-keygen -pq=false",
		"encrypt_to: [age1abc]":              "expected a public key",
		"encrypt_to: [" + key.String() + "]": "this is a private key",
		"encrypt_to: " + key.String():        "expected a list",

		"s3: {endpoint: 'https://s3.example.com', " + bucket + "}":                  "needs backups.encrypt_to",
		to + "s3: {endpoint: 'https://s3.example.com/b', " + bucket + "}":           "expected only a scheme",
		to + "s3: {endpoint: 'https://s3.example.com', prefix: .., " + bucket + "}": "expected a path",
	} {
		got := problems(base + "backups: {" + text + "}")
		if len(got) != 1 || !strings.Contains(got.Error(), want) || strings.Contains(got.Error(), key.String()[16:]) {
			t.Errorf("%s: %v", text, got)
		}
	}
}

func TestTheHostsCopyHasNoLogins(t *testing.T) {
	loaded, err := parse(base + `# it was old-word
node_defaults: {password: "q\"z", sudo_password: sudo-word}
proxy: {http: 'http://me:proxy-word@proxy.example.com:3128'}
hooks: {pre_kubeadm: [echo sudo-word]}
`)
	if err != nil {
		t.Fatal(err)
	}
	text := loaded.Cluster.WithoutLogins()
	if strings.Contains(text, "-word") || strings.Contains(text, `q\"z`) || strings.Contains(text, `q"z`) || strings.Contains(text, "sysctl") {
		t.Errorf("it holds a login or a default:\n%s", text)
	}
	if again, err := parse(text); err != nil || len(again.Cluster.Nodes) != len(loaded.Cluster.Nodes) {
		t.Errorf("it does not load: %v\n%s", err, text)
	}
}

func TestTheHostsCopyKeepsTemplatesAndOrdinaryText(t *testing.T) {
	key, _ := age.GenerateX25519Identity()
	folder := t.TempDir()
	if err := os.WriteFile(filepath.Join(folder, "dsn"), []byte("hidden-file"), 0o600); err != nil {
		t.Fatal(err)
	}
	options := Options{Env: map[string]string{"DSN": "hidden-env", "KEY": "hidden-key", "KEEP": "7", "HOST": "hidden.example"}}
	loaded, err := Parse(filepath.Join(folder, "cluster.yaml"), []byte(base+`
node_defaults: {username: ubuntu, password: ubuntu, sudo_password: "{{ env.UNSET | default('hidden-default') }}"}
values: {dsn: "{{ env.DSN }}"}
proxy: {http: "http://me:hidden-pw@{{ env.HOST }}:3128"}
hooks: {pre_kubeadm: [chown ubuntu /srv]}
files:
- {path: /etc/a, content: "a={{ env.DSN }}"}
- {path: /etc/b, content: "b={{ file('dsn') }}"}
- {path: /etc/c, content: "c={{ values.dsn | upper }}"}
- {path: /etc/d, content: "hidden-typed {{ env.DSN }}", permissions: "0600"}
backups:
  keep: "{{ env.KEEP }}"
  encrypt_to: [`+key.Recipient().String()+`]
  s3: {endpoint: "http://minio:9000", bucket: b, access_key: minio, secret_key: "{{ env.KEY }}"}
`), options)
	if err != nil {
		t.Fatal(err)
	}
	text := loaded.Cluster.WithoutLogins()
	for _, want := range []string{
		"username: ubuntu", "chown ubuntu /srv", "http://minio:9000", "a={{ env.DSN }}", "b={{ file(",
		"c={{ values.dsn | upper }}", "{{ env.KEY }}", "@{{ env.HOST }}:3128",
	} {
		if !strings.Contains(text, want) {
			t.Errorf("it lacks %s:\n%s", want, text)
		}
	}
	for _, unwanted := range []string{"hidden", "password: ubuntu", "access_key: minio"} {
		if strings.Contains(strings.ToLower(text), unwanted) {
			t.Errorf("it holds %s:\n%s", unwanted, text)
		}
	}
	again, err := Parse(filepath.Join(folder, "cluster.yaml"), []byte(text), options)
	if err != nil || again.Cluster.Backups.Keep != 7 {
		t.Errorf("it does not load: %v\n%s", err, text)
	}
}
