package access

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"installer/internal/engine"
	"installer/internal/inventory"
	"installer/internal/kube/object"
	"installer/internal/overlay"
	"installer/internal/policy"
	"installer/internal/resource"
	"installer/internal/secretfile"
)

// Tokens keeps the accounts' tokens in a local file that only its owner can read. With no account, there is no file.
func Tokens(api API, accounts []inventory.Account, path string, draft secretfile.Drafter) engine.Action {
	if len(accounts) == 0 {
		return resource.When(
			func(context.Context) (bool, error) {
				_, err := os.Lstat(path)
				return !errors.Is(err, fs.ErrNotExist), nil
			},
			engine.Change{Op: engine.Delete, Kind: "file", Name: path, Summary: "remove"},
			func(context.Context) error { return os.Remove(path) },
		)
	}
	return resource.When(
		func(ctx context.Context) (bool, error) {
			// Whatever keeps these from being read is waited for, or reported, when the file is written.
			wanted, unissued := listTokens(ctx, api, accounts)
			content, _ := os.ReadFile(path)
			info, missing := os.Stat(path)
			private := missing == nil && info.Mode().Perm() == 0o600 && secretfile.Ignored(path)
			return unissued != nil || !private || string(content) != wanted, nil
		},
		// It only copies what the cluster has, so it is no reason to keep a new account from being added.
		engine.Change{Op: engine.Add, Kind: "file", Name: path, Summary: "write the accounts' tokens"},
		func(ctx context.Context) error {
			var text string
			err := engine.Await(ctx, "the accounts' tokens", 2*time.Minute, func(ctx context.Context) (err error) {
				text, err = listTokens(ctx, api, accounts)
				return err
			})
			if err != nil {
				return err
			}
			return writePrivate(draft, path, text)
		},
	)
}

func listTokens(ctx context.Context, api API, accounts []inventory.Account) (string, error) {
	client, err := api(ctx)
	if err != nil {
		return "", err
	}
	var entries []overlay.Document
	for _, account := range accounts {
		_, _, wanted := policy.AccountObjects(account)
		named := object.Object(wanted).Meta()
		secret, err := client.CoreV1().Secrets(named.GetNamespace()).Get(ctx, named.GetName(), metav1.GetOptions{})
		if err != nil {
			return "", err
		}
		token := string(secret.Data[corev1.ServiceAccountTokenKey])
		if token == "" {
			return "", fmt.Errorf("the controller manager has not issued one for %s yet", account.Name)
		}
		entries = append(entries, overlay.Document{
			"name": account.Name, "role": account.Role, "namespace": secret.Namespace, "token": token,
		})
	}
	return overlay.Text(entries), nil
}

func writePrivate(draft secretfile.Drafter, path, text string) error {
	temp, err := draft(path)
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(temp.Name()) }()
	_, err = temp.WriteString(text)
	if err := errors.Join(err, temp.Close()); err != nil {
		return err
	}
	return os.Rename(temp.Name(), path)
}
