package host_test

import (
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"installer/internal/host"
	"installer/internal/host/hosttest"
)

func TestNothingIsRemovedWithoutAMountTable(t *testing.T) {
	m := hosttest.New(t)
	m.Write("/opt/ours/file", "x")
	m.Remove("/proc/self/mountinfo")
	hosttest.WantError(t, m.Host().Do(t.Context(), host.RemoveTree("/opt/ours")), "mountinfo")
	hosttest.WantEqual(t, m.Read("/opt/ours/file"), "x")
}

func TestNoOtherCodeRemovesTrees(t *testing.T) {
	removal := regexp.MustCompile(`\brm( -\w+)* (-\w*[rR]|--recursive)|"rm", "-\w*[rR]|\bfind .* -delete`)
	// These remove a folder that they have just made with mktemp, or the transport's own files.
	exempt := []string{
		"internal/component/controlplane/render.sh", "internal/remote/job.sh", "internal/backup/scratch/folder.go",
		"internal/distro/apt.sh", "internal/distro/apt_queries.sh", "internal/distro/dnf_queries.sh", "internal/distro/rhel_reboot.sh",
	}
	repository := os.DirFS("../..")
	for _, folder := range []string{"cmd", "internal", "procedures"} {
		err := fs.WalkDir(repository, folder, func(path string, _ fs.DirEntry, err error) error {
			isCode := strings.HasSuffix(path, ".sh") || strings.HasSuffix(path, ".go")
			if err != nil || !isCode || strings.HasSuffix(path, "_test.go") || slices.Contains(exempt, path) {
				return err
			}
			text, err := fs.ReadFile(repository, path)
			if found := removal.Find(text); found != nil {
				t.Errorf("%s has `%s`; use host.RemoveTree or host.TreeScript", path, found)
			}
			return err
		})
		hosttest.WantEqual(t, err, nil)
	}
}
