package backups

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"installer/internal/backup"
	"installer/internal/host/hosttest"
	"installer/internal/layout"
	"installer/internal/pki"
)

func (m *machine) open(name string) *backup.Archive {
	m.Helper()
	archive, err := backup.Open(filepath.Join(m.root, layout.Backups, m.id, name+backup.ArchiveSuffix))
	m.must(err)
	m.Cleanup(archive.Close)
	return archive
}

func TestTheArchiveIsOneThatRestoreOpens(t *testing.T) {
	m := newMachine(t)
	m.write(duePath, "")
	name := m.backUp()
	archive := m.open(name)
	hosttest.WantEqual(t, fmt.Sprintln(archive.Cluster, archive.Version, archive.Nodes, archive.EtcdVersion, archive.EtcdTag),
		"k8s.test v1.30.3 [cp w1] 3.5.15 3.5.15-0\n")
	hosttest.WantEqual(t, archive.Inventory+archive.KubeletConfiguration, "cluster_name: k8s.test\nkind: KubeletConfiguration\n")
	var paths []string
	for _, file := range archive.Files {
		paths = append(paths, file.Path)
		hosttest.WantEqual(t, file.Mode, 0o640)
		hosttest.WantEqual(t, file.Content, m.read(file.Path))
	}
	m.wantFiles(paths, []string{
		"/etc/kubernetes/enc/keys.yaml", "/srv/audit/a b/audit.yaml",
		layout.CA, layout.PKI + "/ca.key", layout.PKI + "/etcd/ca.crt", layout.PKI + `/odd "name\n`,
	})
	snapshot, err := archive.Snapshot()
	m.must(err)
	content, _ := io.ReadAll(snapshot)
	hosttest.WantEqual(t, bytes.Equal(content, m.snapshot), true)

	m.wantFiles(m.stored(), pairs(m.id, backup.ArchiveSuffix, name))
	state := m.state()
	info, _ := os.Stat(archive.Path)
	hosttest.WantEqual(t, name, "k8s.test-"+archive.Time.Format("20060102T150405Z")+"-cp")
	hosttest.WantEqual(t, fmt.Sprint(state.Cards), fmt.Sprint([]backup.Card{{
		Format: 1, Name: name, Cluster: "k8s.test", ID: m.id, Time: archive.Time, Node: "cp", Version: "v1.30.3", Bytes: info.Size(),
		EtcdID: "1",
	}}))
	hosttest.WantEqual(t, state.Schedule == "daily" && state.Failure == "" && !state.LastRun.IsZero() && state.Missed.IsZero(), true)
	if _, err := os.Stat(m.root + duePath); err == nil {
		t.Error("a backup is still due")
	}
	if _, err := exec.LookPath("systemd-analyze"); err == nil {
		hosttest.WantText(t, m.read(outcomePath), fmt.Sprint("next ", state.LastRun.Truncate(24*time.Hour).Add(24*time.Hour).Unix()))
	}
}

func TestPruningKeepsToItsOwn(t *testing.T) {
	m := newMachine(t)
	const day = "k8s.test-%d0101T000000Z-%s"
	plant := func(year int, node, occasion string) string {
		name := fmt.Sprintf(day, year, node+occasion)
		m.write(filepath.Join(layout.Backups, m.id, name+backup.ArchiveSuffix), "")
		m.write(filepath.Join(layout.Backups, m.id, name+backup.CardSuffix), `{"node":"`+node+`"}`)
		return name
	}
	m.backUp("first") // makes the folders
	m.must(os.RemoveAll(filepath.Join(m.root, layout.Backups, m.id)))
	m.must(os.Mkdir(filepath.Join(m.root, layout.Backups, m.id), 0o700))
	plant(2998, "cp", "")
	future, other := plant(2999, "cp", ""), plant(2001, "cp-2", "")
	first, second := plant(2002, "cp", "-before-v1.30.3"), plant(2003, "cp", "-before-v1.31.4")

	timed := m.backUp()
	m.wantFiles(m.stored(), pairs(m.id, backup.ArchiveSuffix, timed, future, other, first, second))
	third := m.backUp("before-v1.32.3")
	kept := pairs(m.id, backup.ArchiveSuffix, timed, future, other, second, third)
	m.wantFiles(m.stored(), kept)

	m.inv.Backups.Keep = 1
	m.newCA()
	ofAnother := m.backUp()
	m.wantFiles(m.stored(), kept, pairs(m.id, backup.ArchiveSuffix, ofAnother))
}

func TestARotatedClusterKeepsItsID(t *testing.T) {
	m := newMachine(t)
	id, retired := m.id, pki.Retired{}.With(pki.EncryptionKey, "ab").With(pki.CAKey, pki.CADigest(m.read(layout.CA))).With(pki.CAKey, "cd")
	m.newCA()
	m.id = id
	m.write(layout.Retired, retired.Text())
	hosttest.WantEqual(t, m.open(m.backUp()).File(layout.Retired), retired.Text())
	hosttest.WantEqual(t, slices.Equal(m.state().Cards[0].Retired, retired), true)
}

func TestKeysThatChangeDuringTheSnapshotAreReadAgain(t *testing.T) {
	m := newMachine(t)
	snapshots := make(chan bool, 9)
	m.answer("maintenance/snapshot", func() string {
		snapshots <- true
		m.write("/etc/kubernetes/enc/keys.yaml", "second key")
		return streamed(m.snapshot)
	})
	hosttest.WantEqual(t, m.open(m.backUp()).File("/etc/kubernetes/enc/keys.yaml"), "second key")
	hosttest.WantEqual(t, len(snapshots), 2)
}

func TestAFailedRunSaysWhyAndLosesNothing(t *testing.T) {
	always := func(path, text string) func(*machine) {
		return func(m *machine) { m.answer(path, func() string { return text }) }
	}
	for reason, spoil := range map[string]func(*machine){
		"has no quorum":     always("kv/range", `{"message":"etcdserver: request timed out"}`),
		"alarm CORRUPT":     always("maintenance/status", `{"errors":["alarm:CORRUPT"]}`),
		"is cut short":      always("maintenance/snapshot", ""),
		"its checksum":      always("maintenance/snapshot", streamed(make([]byte, 4096+32))),
		"no room in":        func(m *machine) { m.program("df", `printf 'heading\n/dev/a 1000000 1 104000 1%% /\n'`) },
		"read from the API": func(m *machine) { m.program("kubectl", "exit 1") },
		"keys.yaml":         func(m *machine) { m.must(os.Remove(m.root + "/etc/kubernetes/enc/keys.yaml")) },
		"No space left":     func(m *machine) { m.program("sync", "echo No space left on device >&2; exit 1") },
		"recovered without": func(m *machine) {
			always("cluster/member/list", `{"members":[{"ID":"33","clientURLs":["`+m.etcdURL+`/v3/survivor"]}]}`)(m)
			always("survivor/v3/maintenance/status", `{"header":{"cluster_id":"2","revision":"1000000007"}}`)(m)
		},
		"does not read back": func(m *machine) {
			m.program("tar", `[ "$1" = -xzf ] || echo other >cluster.yaml; PATH=${PATH#*:} exec tar "$@"`)
		},
		"read back as it was written": func(m *machine) { // only gzip's checksum is wrong
			m.program("tar", `[ "$1" != -xzf ] || printf none | dd of=archive bs=1 seek=$(($(stat -c %s archive) - 8)) conv=notrunc status=none
				PATH=${PATH#*:} exec tar "$@" 2>/dev/null`)
		},
		"the key to the Secrets": func(m *machine) {
			m.write(layout.Manifests+"/kube-apiserver.yaml", strings.Replace(apiServerManifest, "name: enc", "name: none", 1))
		},
	} {
		t.Run(reason, func(t *testing.T) {
			m := newMachine(t)
			m.inv.Backups.Keep = 1
			good := m.backUp()
			spoil(m)
			name, said, code := m.run()
			hosttest.WantEqual(t, fmt.Sprint(name, code), "1")
			hosttest.WantText(t, strings.ReplaceAll(said, m.root, ""), reason)
			hosttest.WantEqual(t, m.state().Failure+"\n", said)
			m.wantFiles(m.stored(), pairs(m.id, backup.ArchiveSuffix, good))
		})
	}
}

func TestAKilledRunIsCleanedUp(t *testing.T) {
	m := newMachine(t)
	good := m.backUp()
	// It dies with its archive in place, and no card.
	m.program("sync", `[ $# != 1 ] || kill -KILL 0`)
	cmd := m.command()
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if cmd.Run() == nil || len(m.stored()) <= 3 {
		t.Fatalf("nothing is left to clean up: %v", m.stored())
	}
	cmd = m.command("--stopped")
	cmd.Env = append(cmd.Env, "SERVICE_RESULT=signal")
	m.must(cmd.Run())
	m.wantFiles(m.stored(), pairs(m.id, backup.ArchiveSuffix, good))
	hosttest.WantText(t, m.state().Failure, "systemd ended the run: signal")
}

func TestMembersTakeTurns(t *testing.T) {
	m := newMachine(t)
	m.backUp("--timer")
	hosttest.WantEqual(t, strings.Fields(m.read("/slept"))[0], "60")

	m.write("/slept", "")
	m.must(os.Chtimes(m.root+outcomePath, time.Time{}, time.Now().Add(-20*time.Second)))
	m.backUp("--timer")
	hosttest.WantEqual(t, strings.Fields(m.read("/slept"))[0], "4")
}

func TestWhenARunIsMissed(t *testing.T) {
	const usual = "now 2000\ntimer active\nservice inactive\ncalendar daily\ntime 900\nresult ok\nschedule daily\nnext 1000\n"
	hosttest.WantEqual(t, parseState(usual).Missed.Unix(), 1000)
	for _, excuse := range []string{"now 1100", "service activating", "calendar weekly", "next "} {
		if missed := parseState(usual + excuse).Missed; !missed.IsZero() {
			t.Errorf("%s: missed at %s", excuse, missed)
		}
	}
}

func TestALowerKeepMakesRoom(t *testing.T) {
	m := newMachine(t)
	m.backUp()
	m.backUp("before-a")
	timed, other := m.backUp(), m.backUp("before-b")
	m.inv.Backups.Keep = 1
	m.program("df", `printf 'heading\n/dev/a 1000000 1 1000 1%% /\n'`)
	_, said, _ := m.run()
	hosttest.WantText(t, said, "no room in")
	m.wantFiles(m.stored(), pairs(m.id, backup.ArchiveSuffix, timed, other))
}

func TestABackupStaysClearOfEviction(t *testing.T) {
	const lines = "evictionHard:\n  imagefs.available: %s\n  nodefs.available: %s\nevictionSoft:\n  nodefs.available: 50%%\n"
	// The disk has 100 GiB, of which 8 are free. The margin is 512 MiB.
	for name, c := range map[string]struct{ config, elsewhere, leaves string }{
		"defaults":         {"kind: KubeletConfiguration\n", "none", "15872 MiB, to stay clear of the kubelet's imagefs"},
		"images elsewhere": {"", "*/containerd/", "10752 MiB, to stay clear of the kubelet's nodefs"},
		"own disk":         {"", "*/containerd/|*/kubelet/", ""},
		"zero":             {fmt.Sprintf(lines, "0%", `"0%"`), "none", ""},
		"off":              {fmt.Sprintf(lines, "100%", "5%"), "none", ""},
		"share":            {fmt.Sprintf(lines, "1%", "12.5%"), "none", "13312 MiB"},
		"binary":           {fmt.Sprintf(lines, "20Gi", "1%"), "none", "20992 MiB"},
		"decimal":          {"evictionHard: {nodefs.available: 10G, memory.available: 1Mi}\n", "none", "10048 MiB"},
		"only memory":      {"evictionHard:\n  memory.available: 1Gi\n", "none", ""},
		"merged":           {"evictionHard:\n  memory.available: 1Gi\nmergeDefaultEvictionSettings: true\n", "none", "15872 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t)
			m.write(layout.KubeletDir+"/config.yaml", c.config)
			m.program("df", `case $2 in `+c.elsewhere+`) d=b ;; esac; printf 'heading\n/dev/%s 104857600 1 8388608 92%% /\n' "${d-a}"`)
			if c.leaves == "" {
				m.wantFiles(pairs(m.id, backup.ArchiveSuffix, m.backUp()), m.stored())
				return
			}
			_, said, _ := m.run()
			hosttest.WantText(t, said, "no room in", "leaves "+c.leaves)
		})
	}
}

func TestABase64ThatStopsAtPaddingWillDo(t *testing.T) {
	if _, err := exec.LookPath("perl"); err != nil {
		t.Skip(err)
	}
	m := newMachine(t)
	m.program("base64", `text=$(tr -d '\n'); case $text in *=[!=]*) exit 1 ;; esac; echo "$text" | PATH=${PATH#*:} base64 "$@"`)
	snapshot, err := m.open(m.backUp()).Snapshot()
	m.must(err)
	content, _ := io.ReadAll(snapshot)
	hosttest.WantEqual(t, bytes.Equal(content, m.snapshot), true)
}

func TestATimerThatNeverRanIsOverdue(t *testing.T) {
	if _, err := exec.LookPath("systemd-analyze"); err != nil {
		t.Skip(err)
	}
	m := newMachine(t)
	startedAt := func(at string) {
		m.program("systemctl", `case $* in *ActiveEnter*) echo `+at+` UTC ;; *LastTrigger*) echo 2020-01-05 00:00:00 UTC ;; esac`)
	}
	startedAt("Wed 2020-01-01 10:00:00")
	hosttest.WantEqual(t, m.state().Missed.Format(time.DateTime), "2020-01-02 00:00:00")
	m.write(outcomePath, "time 900\nresult ok\nschedule yearly\nnext 9999999999\n")
	hosttest.WantEqual(t, m.state().Missed.Format(time.DateTime), "2020-01-02 00:00:00")
	startedAt(time.Now().UTC().Format(time.DateTime))
	hosttest.WantEqual(t, m.state().Missed.IsZero(), true)

	m.program("systemd-analyze", "exit 1") // it knows no --base-time
	hosttest.WantEqual(t, m.state().Missed.IsZero(), true)
	startedAt("Wed 2020-01-01 10:00:00")
	hosttest.WantEqual(t, m.state().Missed.Format(time.DateTime), "2020-01-05 00:00:00")
	m.backUp()
	hosttest.WantEqual(t, m.state().Missed.IsZero(), true)
}

func TestAFailedServiceCountsUntilABackupSucceeds(t *testing.T) {
	hosttest.WantText(t, parseState("service failed\nresult ok\n").Failure, "installer-backup.service ended")
	hosttest.WantEqual(t, parseState("service failed\nresult no room\n").Failure, "no room")
	m := newMachine(t)
	m.backUp(asProof)
	hosttest.WantEqual(t, m.read("/systemctl"), "reset-failed installer-backup.service\n")
}
