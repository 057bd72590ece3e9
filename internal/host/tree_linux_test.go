package host_test

import (
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"installer/internal/host"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed of the trees to remove")
	treeCount = flag.Uint64("trees", 60, "how many trees to remove")
)

// jailEnv gives the test's second process, which has a mount namespace of its own, the folder to make its root.
const jailEnv = "INSTALLER_TEST_JAIL"

// awkwardNames have every character that the mount table escapes or that find takes for a pattern.
var awkwardNames = []string{
	"a", "ab", "a b", "a 1", "tab\t7", "line\nbreak", "end\n", `back\slash`, `\040`, `\c`, "*", "a?", "[a]", "-rf",
	".hidden", "é", "\xff", "$(id)", "'", "#",
}

func TestRemovalChangesNothingOutsideOurFolder(t *testing.T) {
	if os.Getenv(jailEnv) == "" {
		runInNamespace(t)
		return
	}
	enterJail(t, os.Getenv(jailEnv))
	for seed := *firstSeed; seed < *firstSeed+*treeCount; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { newForest(t, seed).try() })
	}
}

func runInNamespace(t *testing.T) {
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$",
		fmt.Sprint("-seed=", *firstSeed), fmt.Sprint("-trees=", *treeCount))
	cmd.Env = []string{jailEnv + "=" + t.TempDir(), "LC_ALL=C", "PATH=/usr/bin:/bin"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS} // Go also makes every mount private
	output, err := cmd.CombinedOutput()
	switch {
	case cmd.ProcessState == nil:
		t.Skipf("a mount namespace needs root: %v", err)
	case err != nil || !strings.Contains(string(output), "--- PASS: "+t.Name()):
		t.Fatalf("%v\n%s", err, output)
	}
}

// enterJail makes an empty file system the root, with the machine's programs read-only, so that no fault in the code
// under test can reach a real file.
func enterJail(t *testing.T, root string) {
	own, _ := os.Readlink("/proc/self/ns/mnt")
	if parents, err := os.Readlink(fmt.Sprintf("/proc/%d/ns/mnt", os.Getppid())); err != nil || own == parents {
		t.Fatalf("the mount namespace is not private: %v", err)
	}
	check(t, syscall.Mount("tmpfs", root, "tmpfs", 0, ""))
	for _, folder := range []string{"/usr", "/bin", "/lib", "/lib64", "/proc"} {
		if _, err := os.Stat(folder); err != nil {
			continue
		}
		check(t, os.Mkdir(root+folder, 0o755))
		flags := uintptr(syscall.MS_BIND)
		if folder == "/proc" {
			flags |= syscall.MS_REC // a container hides parts of it, and those must stay hidden
		}
		check(t, syscall.Mount(folder, root+folder, "", flags, ""))
		check(t, syscall.Mount("", root+folder, "", syscall.MS_BIND|syscall.MS_REMOUNT|syscall.MS_RDONLY, ""))
	}
	check(t, os.Mkdir(root+"/dev", 0o755))
	check(t, os.WriteFile(root+"/dev/null", nil, 0o644))
	check(t, syscall.Chroot(root))
	check(t, os.Chdir("/"))
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// forest is a folder of ours among other people's, tied to them by links and mounts.
type forest struct {
	*testing.T
	*rand.Rand
	base    string
	ours    string   // the real path
	given   string   // the path that the code is given
	mounted bool     // ours is a mount itself
	theirs  []string // folders outside
	mounts  []string // the outermost in ours
	made    int
}

func newForest(t *testing.T, seed uint64) *forest {
	f := &forest{T: t, Rand: rand.New(rand.NewPCG(seed, 0)), base: fmt.Sprint("/forest", seed)}
	check(t, os.Mkdir(f.base, 0o755))
	check(t, syscall.Mount("tmpfs", f.base, "tmpfs", 0, ""))
	t.Cleanup(func() { check(t, syscall.Unmount(f.base, syscall.MNT_DETACH)) })

	parent := f.folder(f.base + "/parent " + f.name())
	f.ours = f.folder(parent + "/" + f.name())
	f.given = f.ours
	f.fill(f.folder(f.ours + "x")) // its path begins like ours
	f.bind(f.volume(), f.folder(f.ours+"x/mount"))
	if f.mounted = f.IntN(3) == 0; f.mounted {
		check(t, syscall.Mount("tmpfs", f.ours, "tmpfs", 0, ""))
	}
	switch f.IntN(3) {
	case 0:
		f.given = f.base + "/link"
		check(t, os.Symlink(f.ours, f.given))
	case 1:
		check(t, os.Symlink(filepath.Base(parent), f.base+"/link"))
		f.given = f.base + "/link/" + filepath.Base(f.ours)
	}
	f.grow(f.ours, 3)
	return f
}

func (f *forest) name() string { return awkwardNames[f.IntN(len(awkwardNames))] }

func (f *forest) folder(path string) string {
	check(f.T, os.MkdirAll(path, 0o755))
	return path
}

func (f *forest) file(path string) string {
	f.made++
	check(f.T, os.WriteFile(path, fmt.Append(nil, "content ", f.made), 0o644))
	return path
}

func (f *forest) fill(folder string) string {
	f.file(folder + "/data")
	f.file(f.folder(folder+"/inner") + "/data")
	f.folder(folder + "/empty")
	return folder
}

// volume returns a new folder of somebody else's, on the same disk as ours or on its own.
func (f *forest) volume() string {
	path := f.folder(fmt.Sprint(f.base, "/volume", len(f.theirs)))
	f.theirs = append(f.theirs, path)
	if f.IntN(3) == 0 {
		check(f.T, syscall.Mount("tmpfs", path, "tmpfs", 0, ""))
	}
	return f.fill(path)
}

func (f *forest) bind(source, target string) {
	check(f.T, syscall.Mount(source, target, "", syscall.MS_BIND, ""))
}

func (f *forest) grow(folder string, depth int) {
	for _, i := range f.Perm(len(awkwardNames))[:2+f.IntN(3)] {
		path := folder + "/" + awkwardNames[i]
		switch kind := f.IntN(8); {
		case kind < 3 && depth > 0:
			f.grow(f.folder(path), depth-1)
		case kind == 3:
			check(f.T, os.Symlink(f.volume()+[]string{"", "/data", "/missing", "/.."}[f.IntN(4)], path))
		case kind == 4:
			f.bind(f.volume(), f.folder(path))
			if f.IntN(3) == 0 {
				f.bind(f.volume(), path+"/inner")
			}
			if f.IntN(3) == 0 { // this hides the others
				f.bind(f.volume(), path)
			}
			f.mounts = append(f.mounts, path)
		case kind == 5:
			f.bind(f.volume()+"/data", f.file(path))
			f.mounts = append(f.mounts, path)
		default:
			f.file(path)
		}
	}
}

// survey describes every file by its path: those outside our folder, those in its mounts, and the rest.
func (f *forest) survey() (outside, mounted, ours map[string]string) {
	outside, mounted, ours = map[string]string{}, map[string]string{}, map[string]string{}
	check(f.T, filepath.WalkDir(f.base, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		description := entry.Type().String()
		if entry.Type().IsRegular() {
			content, err := os.ReadFile(path)
			check(f.T, err)
			description += string(content)
		}
		switch in := func(folder string) bool { return strings.HasPrefix(path+"/", folder+"/") }; {
		case slices.ContainsFunc(f.mounts, in):
			mounted[path] = description
		case in(f.ours):
			ours[path] = description
		default:
			outside[path] = description
		}
		return nil
	}))
	return outside, mounted, ours
}

func (f *forest) try() {
	outside, mounted, ours := f.survey()
	const empties, removes, unmounts = `empty_tree "$1"`, `remove_tree "$1"`, `unmount_below "$1"; empty_tree "$1"`
	script := []string{empties, removes, unmounts}[f.IntN(3)]
	if script == unmounts {
		f.mounts, mounted = nil, nil
	}
	if script == removes && f.given == f.base+"/link" {
		delete(outside, f.given)
	} else {
		maps.DeleteFunc(ours, func(path, _ string) bool {
			leadsToMount := slices.ContainsFunc(f.mounts, func(m string) bool { return strings.HasPrefix(m, path+"/") })
			return !leadsToMount && (path != f.ours || script == removes && !f.mounted)
		})
	}

	args := host.TreeScript("test", script, f.given).Args
	if output, err := exec.CommandContext(f.Context(), args[0], args[1:]...).CombinedOutput(); err != nil {
		f.Errorf("%s on %q: %v\n%s", script, f.given, err, output)
	}
	outsideNow, mountedNow, oursNow := f.survey()
	for what, files := range map[string][2]map[string]string{
		"outside": {outsideNow, outside}, "in mounts": {mountedNow, mounted}, "in our folder": {oursNow, ours},
	} {
		if !maps.Equal(files[0], files[1]) {
			f.Errorf("after %s on %q, the files %s are\n%q\nwant\n%q", script, f.given, what, files[0], files[1])
		}
	}
}
