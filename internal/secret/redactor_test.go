package secret

import (
	"strings"
	"testing"
)

func TestRedact(t *testing.T) {
	const begin, end = "-----BEGIN RSA " + "PRIVATE KEY-----\n", "-----END RSA " + "PRIVATE KEY-----"
	r := NewRedactor("", "hunter2", "2fast", `it's "x"`, "two\nlines\n")
	for text, want := range map[string]string{
		"nothing at v1.31.4 in kubeadm.config":       "nothing at v1.31.4 in kubeadm.config",
		"sudo hunter2, hunter2":                      "sudo #, #",
		"overlap hunter2fast!":                       "overlap #!",
		"exited with 1:\n    two\n    lines":         "exited with 1:\n    #",
		"encoded aHVudGVyMg==":                       "encoded #",
		`quoted "it's \"x\"" 'it'"'"'s "x"'`:         `quoted "#" '#'`,
		"--token abcdef.0123456789abcdef --v=2":      "--token # --v=2",
		"a:\n" + begin + "AAAA\n" + end + "\nb":      "a:\n#\nb",
		"cut: " + begin + "AAAA\nBB":                 "cut: #",
		"tail: AAAA\nBB==\n" + end + "\nb":           "tail: #\nb",
		"client-key-data: LS0tLS1C\nname: x":         "client-key-data: #\nname: x",
		"certificateKey: " + strings.Repeat("a", 64): "certificateKey: #",
		"sha256:" + strings.Repeat("a", 64):          "sha256:" + strings.Repeat("a", 64),
	} {
		if got, want := r.Redact(text), strings.ReplaceAll(want, "#", Mask); got != want {
			t.Errorf("Redact(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestRedactHAProxyPasswords(t *testing.T) {
	r := NewRedactor()
	for text, want := range map[string]string{
		"    stats auth admin:s3:cret\n    stats uri /":            "    stats auth admin:#\n    stats uri /",
		"-\tstats auth\t:secret":                                   "-\tstats auth\t:#",
		"userlist ops\n  user ann password $5$salt$hash groups a":  "userlist ops\n  user ann password # groups a",
		"-  user ann insecure-password old\n+user bo password new": "-  user ann insecure-password #\n+user bo password #",
		"global\n  user haproxy\n  password is not a keyword":      "global\n  user haproxy\n  password is not a keyword",
		"the user ann password prompt timed out":                   "the user ann password prompt timed out",
	} {
		if got, want := r.Redact(text), strings.ReplaceAll(want, "#", Mask); got != want {
			t.Errorf("Redact(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestRedactSomeLinesOfASecret(t *testing.T) {
	const common = "[Unit]\n[Service.Extra]\nWantedBy=multi-user.target\n-----BEGIN CERTIFICATE-----\napiVersion: v1\n  annotations:\n" +
		"enabled = true\n#!/bin/bash -e\nset -euo pipefail\n################\nport=80\n"
	r := NewRedactor(common + "  Environment=KEY=s3cr3t\r\nEnvironment=OTHER=longer-one\ntoken=abc\nMIIEvQIBADANBgkqhkiG9w0B\n")
	for text, want := range map[string]string{
		common:                                 common,
		"app.conf:12:Environment=KEY=s3cr3t\n": "app.conf:12:" + Mask + "\n",
		"Environment=OTHER=longer-one\ntoken=abc": Mask + "\n" + Mask,
		"got MIIEvQIBADANBgkqhkiG9w0B.":           "got " + Mask + ".",
		"Environment=LANG=C":                      "Environment=LANG=C",
	} {
		if got := r.Redact(text); got != want {
			t.Errorf("Redact(%q) = %q, want %q", text, got, want)
		}
	}
}
