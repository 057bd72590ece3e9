package enrichment

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"installer/internal/host/hosttest"
	"installer/internal/secret"
)

var secretEnv = map[string]string{"DB_PASSWORD": "open-sesame", "OTHER": "ssh-word", "DSN": "pg://me:in-a-url@db/x"}

const withSecrets = base + `node_defaults: {password: '{{ env.OTHER }}'}
values:
  db: {user: robot, token: map-word, hosts: [alpha, beta]}
  keys_secret: [list-word]
  url: https://me:url-word@files.test
  first: '{{ values.second | upper }}'
  second: '{{ env.DB_PASSWORD[5:] }}'
`

func inChart(template string) string {
	return withSecrets + "plugins: {shop: {install: true, installation: {procedures: [{helm: {chart_path: /c, values: {dsn: '" +
		template + "'}}}]}}}"
}

const dsnPath = "plugins.shop.installation.procedures[0].helm.values.dsn"

func TestAValueComputedFromASecretIsASecret(t *testing.T) {
	for template, computed := range map[string]string{
		`{{ env.DB_PASSWORD | b64encode }}`:                        "b3Blbi1zZXNhbWU=",
		`{{ env.get("DB_PASSWORD") | upper }}`:                     "OPEN-SESAME",
		`{% set name = "DB_" ~ "PASSWORD" %}{{ env[name][::-1] }}`: "emases-nepo",
		`login -p {{ ("me:" ~ env.DB_PASSWORD) | b64encode }}`:     "bWU6b3Blbi1zZXNhbWU=",
		`{{ values.first | reverse }}`:                             "EMASES",
		`{{ env.OTHER | upper }}`:                                  "SSH-WORD",
		`{{ nodes | map(attribute="password") | first | upper }}`:  "SSH-WORD",
		`{% for n in nodes %}{{ n.password | title }}{% endfor %}`: "Ssh-Word",
		`{{ values.db | tojson | upper }}`:                         "MAP-WORD",
		`{{ values.keys_secret | join | upper }}`:                  "LIST-WORD",
		`{{ values.url.split(":")[2] | upper }}`:                   "URL-WORD",
		`{{ env.DSN | replace("/", "") | upper }}`:                 "IN-A-URL",
		`https://a:bcde@h/{{ env.DB_PASSWORD | upper }}`:           "OPEN-SESAME",
		`{{ "https://a:bcde@h/" ~ env.DB_PASSWORD | upper }}`:      "OPEN-SESAME",
	} {
		loaded, err := Parse("/site/cluster.yaml", []byte(inChart(template)), Options{Env: secretEnv})
		if err != nil {
			t.Fatal(err)
		}
		value, _ := loaded.Cluster.Plugins.Enabled[len(loaded.Cluster.Plugins.Enabled)-1].Steps[0].Helm.Values["dsn"].(string)
		if !strings.Contains(value, computed) {
			t.Errorf("%s gave %q", template, value)
		}
		config, _ := loaded.YAML()
		explained, _ := loaded.Explain("")
		logged := secret.NewRedactor(loaded.Cluster.Secrets...).Redact(value + " " + strings.TrimPrefix(value, "login -p "))
		if printed := fmt.Sprint(string(config), explained, logged); strings.Contains(printed, computed) {
			t.Errorf("%s is printed", template)
		}
	}
}

func TestWhatOnlyStandsBesideASecretIsShown(t *testing.T) {
	for template, want := range map[string]string{
		`{{ nodes | map(attribute="name") | join(",") }}`:     "lb,cp,w",
		`{{ values.db.get("user") }} {{ values.db.hosts }}`:   "robot ['alpha', 'beta']",
		`{{ "login" if env.DB_PASSWORD is defined }}`:         "login",
		`{{ values.url }}/file`:                               "https://me:********@files.test/file",
		`pg://me:{{ env.DB_PASSWORD | url_quote }}@db/orders`: "pg://me:********@db/orders",
	} {
		loaded, err := Parse("/site/cluster.yaml", []byte(inChart(template)), Options{Env: secretEnv})
		if err != nil {
			t.Fatal(err)
		}
		if got := valuesAt(loaded, dsnPath); got != `"`+want+`"` {
			t.Errorf("%s is shown as %s", template, got)
		}
	}
}

func TestAShortComputedSecretIsHiddenOnlyInItsPlace(t *testing.T) {
	loaded, err := Parse("/site/cluster.yaml", []byte(inChart(`{{ env.DB_PASSWORD[:1] }}`)), Options{Env: secretEnv})
	if err != nil {
		t.Fatal(err)
	}
	if got := valuesAt(loaded, dsnPath); got != `"`+secret.Mask+`"` {
		t.Errorf("it is shown as %s", got)
	}
	if got := secret.NewRedactor(loaded.Cluster.Secrets...).Redact("node"); got != "node" {
		t.Errorf("other output becomes %s", got)
	}
}

func TestMessagesQuoteNoComputedSecret(t *testing.T) {
	for _, text := range []string{
		`files: [{path: /a, content: x, nodes: ['{{ env.DB_PASSWORD[5:] }}']}]`,
		`public_cluster_ip: '{{ env.DB_PASSWORD[5:] }} !'`,
		`rollout: {max_unavailable: '{{ values.db[env.DB_PASSWORD[5:]] }}'}`,
		`rollout: {max_unavailable: '{{ [1] | map(env.DB_PASSWORD[5:]) | list }}'}`,
	} {
		_, err := Parse("/site/cluster.yaml", []byte(withSecrets+text), Options{Env: secretEnv})
		if err == nil || strings.Contains(err.Error(), "sesame") {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestWhatATemplateFileComputesFromASecretIsMasked(t *testing.T) {
	folder := t.TempDir()
	template := `{{ runtime_vars.later }} {% for k, v in values.db.items() %}{{ k }}: {{ v | upper }} {% endfor %}
{% set word = env.DB_PASSWORD %}{{ cluster_name }} {{ word | reverse }}`
	if err := os.WriteFile(filepath.Join(folder, "app.yaml.j2"), []byte(template), 0o600); err != nil {
		t.Fatal(err)
	}
	text := withSecrets + "plugins: {shop: {install: true, installation: {procedures: [{template: '*.j2'}]}}}"
	loaded, err := Parse(filepath.Join(folder, "cluster.yaml"), []byte(text), Options{Env: secretEnv})
	if err != nil {
		t.Fatal(err)
	}
	got := secret.NewRedactor(loaded.Cluster.Secrets...).Redact("token: MAP-WORD k8s.example.com emases-nepo")
	if want := "token: ******** k8s.example.com ********"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAMissingChartHidesNothingAboutItsValues(t *testing.T) {
	const file = base + "plugins: {a: {install: true, installation: {procedures: [{helm: {chart_path: absent, values: {v: '%s'}}}]}}}"
	options := Options{Env: map[string]string{"DB_PASSWORD": "swordfish1"}}
	derived := []byte(fmt.Sprintf(file, "{{ env.DB_PASSWORD | b64encode }}"))
	loaded, err := Parse("/site/cluster.yaml", derived, options)
	if err != nil {
		t.Fatal(err)
	}
	printed, _ := loaded.YAML()
	hosttest.WantText(t, string(printed), "v: '********'", "!c3dvcmRmaXNo")
	for _, options.LocalFiles = range []bool{false, true} {
		_, err = Parse("/site/cluster.yaml", []byte(fmt.Sprintf(file, "{{ .Release.Name }}")), options)
		hosttest.WantError(t, err, "{% raw %}", "values_file")
	}
	_, err = Parse("/site/cluster.yaml", derived, options)
	hosttest.WantError(t, err, "/site/absent does not exist", "!c3dvcmRmaXNo")
}
