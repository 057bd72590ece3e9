// Package support gathers what a bug report needs into one archive, with secrets masked.
package support

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"installer/internal/cluster"
	"installer/internal/diag"
	"installer/internal/secret"
	"installer/internal/secretfile"
)

const (
	formatVersion = 1
	// marker is the gzip header's comment, by which an earlier report is known.
	marker = "installer report"
)

// Report is what the operator's machine contributes.
type Report struct {
	Installer string // its version
	Inventory []byte // as `config` prints it
	// Documents are stored as JSON, by file name.
	Documents map[string]any
	// LogDir holds the logs of runs, and OwnLog is this one's.
	LogDir, OwnLog string
	// Redact masks the secrets that the run knows.
	Redact func(string) string
}

// CheckTarget refuses a path that cannot be written, or that holds anything but an empty file or an earlier report.
func CheckTarget(path string) error {
	if path == "" {
		return diag.Refuse("--report needs the name of a file")
	}
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		if _, err = os.Stat(filepath.Dir(path)); err == nil {
			return nil
		}
	}
	if err != nil {
		return diag.Refuse("--report: %w", err)
	}
	if !info.Mode().IsRegular() || info.Size() > 0 && !isReport(path) {
		return diag.Refuse("--report: %s exists and is not a report, so it is not replaced", path)
	}
	return nil
}

func isReport(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	content, err := gzip.NewReader(file)
	return err == nil && content.Comment == marker
}

// Write makes a .tar.gz that only its owner can read. What cannot be gathered is named in its report.json.
func (r Report) Write(ctx context.Context, path string, c *cluster.Cluster) error {
	files, gaps := readHosts(ctx, c)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	gaps = append(gaps, r.addLogs(files)...)
	files["inventory.yaml"] = string(r.Inventory)
	documents := map[string]any{"report.json": map[string]any{
		"version": formatVersion, "kind": "report", "time": time.Now().UTC().Truncate(time.Second), "gaps": gaps,
		"installer": r.Installer, "built": runtime.Version() + " " + runtime.GOOS + "/" + runtime.GOARCH,
	}}
	maps.Copy(documents, r.Documents)
	for name, document := range documents {
		var text bytes.Buffer
		encoder := json.NewEncoder(&text)
		encoder.SetEscapeHTML(false) // an escaped secret would not be recognised
		encoder.SetIndent("", "  ")
		if err := encoder.Encode(document); err != nil {
			return err
		}
		files[name] = text.String()
	}
	if err := r.pack(path, files); err != nil {
		return fmt.Errorf("writing %s: %w", path, err)
	}
	return nil
}

func (r Report) pack(path string, files map[string]string) error {
	draft, err := secretfile.Draft(path)
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(draft.Name()) }()
	compressed := gzip.NewWriter(draft)
	compressed.Comment = marker
	entries := tar.NewWriter(compressed)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		text := secret.MaskSuspects(r.Redact(files[name]))
		if err == nil {
			header := tar.Header{Name: "report/" + name, Mode: 0o600, Size: int64(len(text)), ModTime: time.Now()}
			err = entries.WriteHeader(&header)
		}
		if err == nil {
			_, err = entries.Write([]byte(text))
		}
	}
	if err = errors.Join(err, entries.Close(), compressed.Close(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}

// addLogs takes the logs back to the last run that could change anything, since people look around before they report.
func (r Report) addLogs(files map[string]string) (gaps []string) {
	const most = 10
	lookers := []string{"check", "status", "plan", "history", "exec", "ssh", "certs list", "bundle list"}
	entries, _ := os.ReadDir(r.LogDir) // there need not be any
	taken := 0
	for _, entry := range slices.Backward(entries) {
		if filepath.Ext(entry.Name()) != ".jsonl" || entry.Name() == filepath.Base(r.OwnLog) {
			continue
		}
		text, err := os.ReadFile(filepath.Join(r.LogDir, entry.Name()))
		if err != nil {
			gaps = append(gaps, err.Error())
			continue
		}
		var header struct{ Command string }
		_ = json.NewDecoder(bytes.NewReader(text)).Decode(&header) // a log without one counts as a change
		looked := slices.Contains(lookers, header.Command)
		if taken++; taken <= most || !looked {
			files["logs/"+entry.Name()] = string(text)
		}
		if !looked {
			break
		}
	}
	return gaps
}
