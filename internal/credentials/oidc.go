package credentials

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"

	clientapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/yaml"

	"installer/internal/component/controlplane"
	"installer/internal/diag"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/kubeconfig"
	"installer/internal/pki"
)

// provider is what a client needs of an entry under jwt in an AuthenticationConfiguration.
type provider struct {
	Issuer struct {
		URL                  string
		Audiences            []string
		CertificateAuthority string
	}
	ClaimMappings struct{ Username, Groups struct{ Claim string } }
}

// OIDC returns the Login that gets a token with kubelogin, from each provider that the API server trusts.
// It asks for scopes, besides those that the standard names for the username's claim.
func OIDC(scopes []string) Login {
	return func(ctx context.Context, h *host.Host, clusterName string) (users []kubeconfig.User, err error) {
		providers, err := readProviders(ctx, h)
		if err != nil {
			return nil, err
		}
		for _, p := range providers {
			if p.Issuer.URL == "" || len(p.Issuer.Audiences) == 0 {
				continue
			}
			user := kubeconfig.User{Name: "oidc@" + clusterName}
			if len(users) > 0 {
				user.Name = fmt.Sprintf("oidc-%d@%s", len(users)+1, clusterName)
			}
			user.Exec = p.kubelogin(scopes)
			users = append(users, user)
			if claim := p.ClaimMappings.Groups.Claim; claim != "" && len(scopes) == 0 {
				engine.Notice(ctx, "if %s sends the claim %s only for a scope, name that with --oidc-scope", p.Issuer.URL, claim)
			}
		}
		if len(users) == 0 {
			return nil, diag.Refuse("the API server on %s has no OIDC login; set oidc-issuer-url and oidc-client-id in "+
				"services.kubeadm.apiServer.extraArgs, and run `installer apply`", h.Name)
		}
		return users, nil
	}
}

// readProviders goes by the API server's manifest, so that patches and an adopted cluster's own flags count.
func readProviders(ctx context.Context, h *host.Host) ([]provider, error) {
	manifests, err := controlplane.Live(ctx, h)
	if err != nil {
		return nil, err
	}
	apiServer := manifests[controlplane.APIServer]
	if apiServer == "" {
		return nil, errors.New("the API server's manifest is missing")
	}
	if apiServer.Flag("oidc-issuer-url") == "" {
		var config struct{ JWT []provider }
		text, err := readFlagFile(ctx, h, apiServer, "authentication-config")
		if err == nil {
			err = yaml.Unmarshal([]byte(text), &config)
		}
		return config.JWT, err
	}
	var p provider
	p.Issuer.URL, p.Issuer.Audiences = apiServer.Flag("oidc-issuer-url"), []string{apiServer.Flag("oidc-client-id")}
	p.ClaimMappings.Username.Claim = apiServer.Flag("oidc-username-claim")
	p.ClaimMappings.Groups.Claim = apiServer.Flag("oidc-groups-claim")
	p.Issuer.CertificateAuthority, err = readFlagFile(ctx, h, apiServer, "oidc-ca-file")
	return []provider{p}, err
}

// readFlagFile returns the file that a flag names, or nothing if no host volume holds one.
func readFlagFile(ctx context.Context, h *host.Host, apiServer controlplane.Manifest, flag string) (string, error) {
	path := apiServer.HostPath(apiServer.Flag(flag))
	if path == "" {
		return "", nil
	}
	text, err := h.ReadFile(ctx, path)
	if err == nil && text == "" {
		err = fmt.Errorf("%s, which --%s names, is missing or empty", path, flag)
	}
	return text, err
}

func (p provider) kubelogin(scopes []string) *clientapi.ExecConfig {
	args := []string{
		"oidc-login", "get-token", "--oidc-issuer-url=" + p.Issuer.URL, "--oidc-client-id=" + p.Issuer.Audiences[0],
	}
	standard := map[string]string{"email": "email", "name": "profile", "preferred_username": "profile"}
	if scope := standard[p.ClaimMappings.Username.Claim]; scope != "" && !slices.Contains(scopes, scope) {
		scopes = append([]string{scope}, scopes...)
	}
	for _, scope := range scopes {
		args = append(args, "--oidc-extra-scope="+scope)
	}
	if ca := pki.Certificates(p.Issuer.CertificateAuthority); ca != nil {
		args = append(args, "--certificate-authority-data="+base64.StdEncoding.EncodeToString(ca))
	}
	return &clientapi.ExecConfig{
		APIVersion: "client.authentication.k8s.io/v1", Command: "kubectl", Args: args,
		InteractiveMode: clientapi.IfAvailableExecInteractiveMode,
	}
}
