package userfiles

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/host/hosttest"
	"installer/internal/inventory"
	"installer/internal/secret"
)

func keeping(files ...inventory.File) hosttest.Build {
	inv := &inventory.Cluster{Extras: inventory.Extras{Files: files}, Secrets: []secret.Value{"token: new\n"}}
	return func(h *host.Host) engine.Action {
		return engine.Sequence{New(inv).Place(h), Remove(h, inv.PathsOf(h.Node)...)}
	}
}

func text(path, content string, mode os.FileMode) inventory.File {
	return inventory.File{Path: path, Content: content, Owner: "root:root", Permissions: mode}
}

func source(t *testing.T, path, content string) inventory.File {
	t.Helper()
	file := text(path, "", 0o755)
	file.Source = filepath.Join(t.TempDir(), "source")
	if err := os.WriteFile(file.Source, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return file
}

func TestFilesComeAndGo(t *testing.T) {
	m := hosttest.New(t)
	m.Write("/etc/motd", "theirs\n")
	large := strings.Repeat("\x00\xff", diffLimit)
	elsewhere := text("/etc/planes", "x", 0o644)
	elsewhere.Groups = []inventory.Role{inventory.ControlPlane}
	files := []inventory.File{text("/etc/motd", "ours\n", 0o644), text("/opt/a b/$x*", "", 0o600), source(t, "/opt/large", large), elsewhere}
	m.Converge(keeping(files...), "file /etc/motd update", "file /opt/a b/$x* create", "file /opt/large create")
	hosttest.WantEqual(t, m.Read("/opt/large"), large)
	hosttest.WantEqual(t, m.Mode("/opt/a b/$x*"), 0o600)

	files[0].Content, files[2].Permissions = "ours again\n", 0o700
	m.Converge(keeping(files...), "file /etc/motd update", "file /opt/large mode 0755 becomes 0700")

	const leaves = " remove, or put back what it replaced"
	m.Converge(keeping(files[2]), "file /etc/motd"+leaves, "file /opt/a b/$x*"+leaves)
	hosttest.WantEqual(t, m.Read("/etc/motd"), "theirs\n")
	hosttest.WantEqual(t, m.Exists("/opt/a b/$x*"), false)
	m.Converge(keeping(), "file /opt/large"+leaves)
	hosttest.WantEqual(t, m.Exists("/opt/large"), false)
}

func TestAPlanShowsOnlyWhatEveryoneMayRead(t *testing.T) {
	for _, test := range []struct {
		before, after inventory.File
		want          string
	}{
		{text("/etc/f", "old\n", 0o644), text("/etc/f", "new\n", 0o644), "old\nnew\n"},
		{text("/etc/f", "old\n", 0o644), source(t, "/etc/f", "new\n"), "old\nnew\n"},
		{text("/etc/f", "old\n", 0o644), text("/etc/f", "new\n", 0o640), ""},
		{text("/etc/f", "old\n", 0o600), text("/etc/f", "new\n", 0o644), ""},
		{text("/etc/f", "token: old\n", 0o644), text("/etc/f", "token: new\n", 0o644), ""},
		{text("/etc/f", "old\x00", 0o644), text("/etc/f", "new\n", 0o644), ""},
	} {
		m := hosttest.New(t)
		m.Converge(keeping(test.before), "file /etc/f create")
		change := m.Plan(keeping(test.after))[0]
		hosttest.WantEqual(t, change.Summary+change.Before+change.After, "update"+test.want)
	}
}

func TestAFolderIsNotReplaced(t *testing.T) {
	m := hosttest.New(t)
	m.Write("/etc/d/inner", "")
	hosttest.WantError(t, m.Try(t.Context(), keeping(text("/etc/d", "", 0o644))), "/etc/d is a folder")
}

func TestCheckSources(t *testing.T) {
	err := CheckSources(&inventory.Cluster{Extras: inventory.Extras{Files: []inventory.File{
		source(t, "/opt/fine", "#!/bin/sh\ntrue\n"), source(t, "/opt/script", "#!/bin/sh\r\n"), source(t, "/opt/notes", "text\r\n"),
		{Path: "/opt/absent", Source: filepath.Join(t.TempDir(), "absent")}, {Path: "/opt/folder", Source: t.TempDir()},
	}}})
	hosttest.WantError(t, err, "!files[0]", "files[1].source", "CRLF", "!files[2]", "files[3].source", "no such file", "not a regular file")
}
