package kube

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"installer/internal/secret"
)

// TokenDescription marks the bootstrap tokens that are ours to revoke. Every release must keep it.
const TokenDescription = "created by installer to join nodes"

const (
	tokenSecretPrefix = "bootstrap-token-"
	nodeGroup         = "system:bootstrappers:kubeadm:default-node-token"
)

// CreateJoinToken makes a bootstrap token with which nodes can join until ttl has passed.
// The control plane judges that by its own clock, so the caller adds to ttl how far that clock is ahead of ours.
func (c *Client) CreateJoinToken(ctx context.Context, ttl time.Duration) (secret.Value, error) {
	random := strings.ToLower(rand.Text())
	id, key := random[:6], random[6:22]
	token := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: tokenSecretPrefix + id},
		Type:       corev1.SecretTypeBootstrapToken,
		Data: map[string][]byte{
			"token-id":                       []byte(id),
			"token-secret":                   []byte(key),
			"description":                    []byte(TokenDescription),
			"expiration":                     []byte(time.Now().Add(ttl).UTC().Format(time.RFC3339)),
			"usage-bootstrap-authentication": []byte("true"),
			"usage-bootstrap-signing":        []byte("true"),
			"auth-extra-groups":              []byte(nodeGroup),
		},
	}
	// The name is random, so if it exists, an earlier attempt at this request made it.
	_, err := c.CoreV1().Secrets(token.Namespace).Create(ctx, token, metav1.CreateOptions{})
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return "", fmt.Errorf("creating a join token: %w", err)
	}
	return secret.Value(id + "." + key), nil
}

// JoinTokens returns the IDs, which are not secret, of the tokens that any run has left.
func (c *Client) JoinTokens(ctx context.Context) ([]string, error) {
	list, err := c.CoreV1().Secrets(metav1.NamespaceSystem).List(ctx,
		metav1.ListOptions{FieldSelector: "type=" + string(corev1.SecretTypeBootstrapToken)})
	if err != nil {
		return nil, fmt.Errorf("listing join tokens: %w", err)
	}
	var ids []string
	for _, item := range list.Items {
		id, ok := strings.CutPrefix(item.Name, tokenSecretPrefix)
		if ok && string(item.Data["description"]) == TokenDescription {
			ids = append(ids, id)
		}
	}
	return ids, nil
}

// RevokeJoinTokens deletes the tokens that JoinTokens lists.
func (c *Client) RevokeJoinTokens(ctx context.Context) error {
	ids, err := c.JoinTokens(ctx)
	if err != nil {
		return err
	}
	for _, id := range ids {
		err := c.CoreV1().Secrets(metav1.NamespaceSystem).Delete(ctx, tokenSecretPrefix+id, metav1.DeleteOptions{})
		if IgnoreNotFound(err) != nil {
			return fmt.Errorf("revoking join token %s: %w", id, err)
		}
	}
	return nil
}
