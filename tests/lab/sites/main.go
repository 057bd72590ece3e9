// Command sites answers for the upstream download sites and registries inside the lab, over HTTPS and with their
// redirects and tokens. With --names it prints the names that it answers for.
//
// usage: sites CACHE REGISTRY_ADDRESS
package main

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"log"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

func main() {
	if len(os.Args) == 2 && os.Args[1] == "--names" {
		fmt.Println(strings.Join(slices.Sorted(maps.Keys(routes("", ""))), "\n"))
		return
	}
	if len(os.Args) != 3 {
		log.Fatal("usage: sites CACHE REGISTRY_ADDRESS")
	}
	cache := os.Args[1]
	sites := routes(filepath.Join(cache, "sites"), os.Args[2])
	certificate, err := issue(cache, slices.Collect(maps.Keys(sites)))
	if err != nil {
		log.Fatal(err)
	}
	mux := http.NewServeMux()
	for name, site := range sites {
		mux.HandleFunc(name+"/", func(w http.ResponseWriter, r *http.Request) {
			fmt.Printf("%s https://%s%s\n", r.Method, name, r.URL.Path)
			site.ServeHTTP(w, r)
		})
	}
	server := &http.Server{
		Addr: ":443", Handler: mux, ReadHeaderTimeout: time.Minute,
		TLSConfig: &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12},
	}
	log.Fatal(server.ListenAndServeTLS("", ""))
}

// issue has the lab's CA sign a certificate for the names.
func issue(cache string, names []string) (tls.Certificate, error) {
	ca, err := tls.LoadX509KeyPair(filepath.Join(cache, "ca.crt"), filepath.Join(cache, "ca.key"))
	if err != nil {
		return tls.Certificate{}, err
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return tls.Certificate{}, err
	}
	template := &x509.Certificate{
		DNSNames: names, NotBefore: ca.Leaf.NotBefore, NotAfter: ca.Leaf.NotAfter, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	der, err := x509.CreateCertificate(rand.Reader, template, ca.Leaf, key.Public(), ca.PrivateKey)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, err
}
