package balancer

import (
	"io/fs"
	"testing"
)

func TestAConfigurationWithALoginIsPrivate(t *testing.T) {
	for config, want := range map[string]fs.FileMode{
		"listen stats\n  stats auth admin:sesame\n": 0o600, "userlist ops\n  user ann insecure-password sesame\n": 0o600, "# no password\nglobal\n": 0,
	} {
		if got := configFile("/haproxy.cfg", config).Mode; got != want {
			t.Errorf("%q has the mode %o", config, got)
		}
	}
}
