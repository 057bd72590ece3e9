package kube

import (
	"regexp"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestJoinTokens(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx := t.Context()
		c := newCluster(&corev1.Secret{ObjectMeta: named("bootstrap-token-theirs"), Type: corev1.SecretTypeBootstrapToken})
		token := must(c.CreateJoinToken(ctx, time.Hour))
		id := token.Reveal()[:6]
		stored := must(c.CoreV1().Secrets(system).Get(ctx, "bootstrap-token-"+id, metav1.GetOptions{})).Data
		if !regexp.MustCompile(`^[a-z0-9]{6}\.[a-z0-9]{16}$`).MatchString(token.Reveal()) ||
			string(stored["token-id"])+"."+string(stored["token-secret"]) != token.Reveal() || string(stored["expiration"]) != "2000-01-01T01:00:00Z" {
			t.Errorf("token %s is stored as %q", token.Reveal(), stored)
		}

		wantList(t, must(c.JoinTokens(ctx)), id)
		wantError(t, c.RevokeJoinTokens(ctx), "")
		if left := must(c.CoreV1().Secrets(system).List(ctx, metav1.ListOptions{})).Items; len(left) != 1 || left[0].Name != "bootstrap-token-theirs" {
			t.Errorf("left %v", left)
		}
	})
}
