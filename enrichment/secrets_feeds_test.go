package enrichment

import (
	"fmt"
	"strings"
	"testing"

	"installer/internal/secret"
)

func TestWhatGoesIntoASecretIsMaskedInOtherTemplates(t *testing.T) {
	const values = "values: {pw: sesame, via: '{{ env.PW }}', list: [sesame], host: files.test}\n"
	for field, read := range map[string]string{
		"node_defaults: {password: 'x-{{ values.pw }}'}":                       "values.pw",
		"node_defaults: {password: '{{ env.PW | b64encode }}'}":                "env.PW",
		"node_defaults: {password: 'x-{{ values.via }}'}":                      "env.PW",
		"node_defaults: {password: 'x-{{ values.list | join }}'}":              "values.list[0]",
		"proxy: {http: 'http://me:x-{{ values.pw }}@{{ values.host }}:3128'}":  "values.pw",
		"proxy: {http: 'http://me:{{ env.PW | upper }}@{{ values.host }}:80'}": "env.PW",
	} {
		text := base + values + field + "\nhooks: {pre_kubeadm: ['login {{ " + read + " }}', 'ping {{ values.host }}']}"
		loaded, err := Parse("/site/cluster.yaml", []byte(text), Options{Env: map[string]string{"PW": "sesame"}})
		if err != nil {
			t.Fatal(err)
		}
		hooks := valuesAt(loaded, "hooks.pre_kubeadm")
		logged := secret.NewRedactor(loaded.Cluster.Secrets...).Redact(fmt.Sprint(loaded.Cluster.Hooks.Pre))
		for _, printed := range []string{hooks, logged} {
			if strings.Contains(printed, "sesame") || !strings.Contains(printed, "ping files.test") {
				t.Errorf("with %s, the hooks are printed as %s", field, printed)
			}
		}
	}
}
