package main

import (
	"fmt"
	"net/http"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"
)

const token = "anonymous"

// routes gives each name its behaviour. folder has a folder for each site, and store is the lab's plain registry.
func routes(folder, store string) map[string]http.Handler {
	files := func(site string) http.Handler { return http.FileServer(http.Dir(filepath.Join(folder, site))) }
	images := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: store})
	const kubernetesImages = "/v2/k8s-artifacts-prod/images/"
	return map[string]http.Handler{
		"dl.k8s.io":                            redirect("cdn.dl.k8s.io"),
		"cdn.dl.k8s.io":                        files("dl.k8s.io"),
		"github.com":                           redirect("release-assets.githubusercontent.com"),
		"release-assets.githubusercontent.com": files("github.com"),
		"raw.githubusercontent.com":            files("raw.githubusercontent.com"),
		"kubernetes-sigs.github.io":            files("kubernetes-sigs.github.io"),
		"helm.cilium.io":                       files("helm.cilium.io"),

		"registry.k8s.io": holding(`kube-[a-z-]+|etcd|pause|coredns/coredns|metrics-server/.+|e2e-test-images/.+`,
			func(w http.ResponseWriter, r *http.Request) {
				if rest := strings.TrimPrefix(r.URL.Path, "/v2/"); rest != "" {
					http.Redirect(w, r, "https://us-west2-docker.pkg.dev"+kubernetesImages+rest, http.StatusTemporaryRedirect)
				}
			}),
		"us-west2-docker.pkg.dev": http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			r.URL.Path = strings.Replace(r.URL.Path, kubernetesImages, "/v2/", 1)
			images.ServeHTTP(w, r)
		}),
		"registry-1.docker.io":                 holding(`(library|calico|rancher)/.+`, registry(images, "auth.docker.io", "production.cloudflare.docker.com")),
		"auth.docker.io":                       http.HandlerFunc(giveToken),
		"production.cloudflare.docker.com":     images,
		"ghcr.io":                              holding(`flannel-io/.+`, registry(images, "ghcr.io", "pkg-containers.githubusercontent.com")),
		"pkg-containers.githubusercontent.com": images,
		"quay.io":                              holding(`(metallb|calico|cilium)/.+`, registry(images, "quay.io", "cdn01.quay.io")),
		"cdn01.quay.io":                        images,
	}
}

func redirect(site string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, "https://"+site+r.URL.Path, http.StatusFound)
	}
}

// holding keeps a registry to its own repositories, since the store holds those of all.
func holding(repositories string, next http.HandlerFunc) http.HandlerFunc {
	known := regexp.MustCompile(`^/(token|v2/|v2/(` + repositories + `)/(manifests|blobs|tags)/.+)$`)
	return func(w http.ResponseWriter, r *http.Request) {
		if !known.MatchString(r.URL.Path) {
			http.NotFound(w, r)
			return
		}
		next(w, r)
	}
}

// registry wants a token even of anonymous users, and sends them elsewhere for layers.
func registry(images http.Handler, tokenSite, blobSite string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/token":
			giveToken(w, r)
		case r.Header.Get("Authorization") != "Bearer "+token:
			w.Header().Set("WWW-Authenticate", fmt.Sprintf(`Bearer realm="https://%s/token",service=%q`, tokenSite, r.Host))
			w.WriteHeader(http.StatusUnauthorized)
		case strings.Contains(r.URL.Path, "/blobs/"):
			redirect(blobSite)(w, r)
		default:
			images.ServeHTTP(w, r)
		}
	}
}

func giveToken(w http.ResponseWriter, _ *http.Request) {
	fmt.Fprintf(w, `{"token": %[1]q, "access_token": %[1]q}`, token)
}
