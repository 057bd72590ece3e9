package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"installer/internal/catalog"
)

// release reads the type Config, with more members, from two small packages.
func release(t *testing.T, more string) table {
	sources := map[string]string{
		"example/config": `package config
import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"example/shared"
)
type Mode string
const (
	Fast Mode = "fast"
	NonePolicy = "none"
	Unrelated = "other"
)
type Config struct {
	metav1.TypeMeta 'json:",inline"'
	Mode Mode 'json:"mode,omitempty"'
	Policy string 'json:"policy"'
	Hidden bool 'json:"-"'
	Sinks map[string][]shared.Sink 'json:"sinks"'
	` + more + "\n}",
		"example/shared": `package shared
import v1 "k8s.io/apimachinery/pkg/apis/meta/v1"
type Sink struct { Timing 'json:""' }
type Timing struct { Wait *v1.Duration 'json:"wait"' }`,
	}
	fields, err := readFields(func(pkg string) (string, error) {
		folder := t.TempDir()
		return folder, os.WriteFile(filepath.Join(folder, "types.go"), []byte(strings.ReplaceAll(sources[pkg], "'", "`")), 0o600)
	}, "example/config", "Config")
	if err != nil {
		t.Fatal(err)
	}
	return fields
}

func TestFieldsAreReadAndJoined(t *testing.T) {
	const older, newer = `Old int32 'json:"old"'`, `New bool 'json:"new"'`
	joined, err := join(map[catalog.Minor]table{30: release(t, older), 31: release(t, older+"\n"+newer), 32: release(t, newer)})
	const want = `  mode: {type: string, values: [fast]}
  new: {type: bool, first: 31}
  old: {type: int32, last: 31}
  policy: {type: string, values: [none]}
  sinks: {type: map}
  sinks.*: {type: list}
  sinks.*.[]: {type: struct}
  sinks.*.[].wait: {type: duration, pointer: true}
`
	if err != nil || joined.text() != want {
		t.Errorf("got %v\n%s\nwant\n%s", err, joined.text(), want)
	}
	if _, err := join(map[catalog.Minor]table{30: release(t, older), 31: release(t, `Old string 'json:"old"'`)}); err == nil {
		t.Error("a change of type went unnoticed")
	}
}
