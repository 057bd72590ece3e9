//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
)

// backupSteps continue a chain whose cluster is healthy.
func backupSteps(s *scenario) {
	const archive = "backup.tar.gz"
	wantRestored := func(s *scenario) {
		s.installer("restore", "--from", archive, "--yes")
		s.wantHealthy(s.version())
		s.wantKeepsakes()
		s.wantLatecomer(false)
	}
	s.step("backup", func(s *scenario) {
		s.makeKeepsakes()
		s.kubectl("delete", "configmap/latecomer", "--ignore-not-found")
		s.must(os.RemoveAll(filepath.Join(s.dir, archive)))
		s.installer("backup", "--output", archive)
		info, err := os.Stat(filepath.Join(s.dir, archive))
		s.must(err)
		s.wantSame("the mode of the archive", info.Mode().String(), "-rw-------")
		s.makeLatecomer()
	})
	s.step("truncated_archive", func(s *scenario) {
		whole := s.read(archive)
		s.write("truncated.tar.gz", whole[:len(whole)*9/10])
		s.wantUntouched(func() { s.startInstaller("restore", "--from", "truncated.tar.gz", "--yes").wait(2) })
		s.wantLatecomer(true)
	})
	s.step("restore_same_hosts", wantRestored)
	s.step("restore_fresh_hosts", func(s *scenario) {
		s.lab(append([]string{"wipe"}, s.hosts()...)...)
		wantRestored(s)
	})
}
