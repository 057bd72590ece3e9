package report

import (
	"bytes"
	"strings"
	"testing"
)

func TestAccessClosesARunInTextAndJSON(t *testing.T) {
	access := NewAccess("https://[fd00::1]:6443", "Ann's files/kubeconfig", "shop.example")
	var text, with, without bytes.Buffer
	must(0, access.Write(&text))
	wantText(t, text.String(), `  Endpoint:   https://[fd00::1]:6443
  Kubeconfig: Ann's files/kubeconfig
  Next:       kubectl --kubeconfig 'Ann'"'"'s files/kubeconfig' --context shop.example get nodes
`)
	must(0, RunJSON(&with, samplePlan(), access, strings.Clone))
	must(0, RunJSON(&without, samplePlan(), nil, strings.Clone))
	for _, field := range []string{`"endpoint": "https://[fd00::1]:6443"`, `"kubeconfig": "Ann's files/kubeconfig"`, `"next_command": "kubectl `} {
		if !strings.Contains(with.String(), "\n  "+field) || strings.Contains(without.String(), field) {
			t.Errorf("want %s at the top of a run's document, and only there", field)
		}
	}
}
