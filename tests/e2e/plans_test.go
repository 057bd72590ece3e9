//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// checkSavedPlans takes a change that restarts nothing through a saved plan, and undoes it.
func checkSavedPlans(s *scenario) {
	const saved, sysctl, password = "reviewed.json", "net.ipv4.tcp_keepalive_probes", "correct-horse-battery"
	found, original := s.read(inventoryFile), strings.TrimSpace(s.on("w1", "sysctl -n "+sysctl))
	defer func() {
		s.write(inventoryFile, found)
		_ = os.Remove(filepath.Join(s.dir, saved))
	}()
	wantValue := func(want string) {
		s.Helper()
		for _, host := range []string{"cp1", "w1"} {
			s.wantSame(sysctl+" on "+host, s.on(host, "sysctl -n "+sysctl), want+"\n")
		}
	}
	refusal := func() string { return s.startInstaller("apply", "--plan", saved).wait(2).stderr.String() }

	s.setAt([]string{"services", "sysctl", sysctl}, "13")
	s.set("values.review_password", password)
	reviewed := s.read(inventoryFile)
	s.wantText("the plan", s.startInstaller("plan", "--exit-code", "--out", saved).wait(3).stdout.String(), sysctl)
	s.wantText("the saved plan", s.read(saved), "values.review_password")
	for _, secret := range []string{password, sha256Of(password)[:16], "PRIVATE KEY"} {
		s.wantNoText("the saved plan", s.read(saved), secret)
	}

	s.set("values.review_password", password+"-staple")
	s.wantText("the refusal", refusal(), "inventory: values.review_password differs")
	s.write(inventoryFile, reviewed)
	s.on("w1", "sysctl -w "+sysctl+"=17")
	afterHostEdit := refusal()
	s.on("w1", "sysctl -w "+sysctl+"="+original)
	s.wantText("the refusal", afterHostEdit, "on w1: the change to sysctl "+sysctl+" differs")
	s.wantNoText("the refusal", afterHostEdit, "on w2: the change")
	wantValue(original)

	s.installer("apply", "--plan", saved)
	wantValue("13")
	s.write(inventoryFile, found)
	s.installer("apply", "--yes")
	wantValue(original)

	var history struct {
		Runs []struct{ Command, Arguments, Result string }
	}
	listing := s.installer("history", "-o", "json").stdout.String()
	s.must(json.Unmarshal([]byte(listing), &history))
	s.wantNoText("the history", listing, password)
	s.wantSame("the last runs", fmt.Sprint(history.Runs[max(0, len(history.Runs)-2):]), "[{apply --plan "+saved+" succeeded} {apply  succeeded}]")

	s.write(inventoryFile, reviewed)
	s.wantText("the plan", s.installer("plan").stdout.String(), "This inventory was applied before", "then replaced")
}
