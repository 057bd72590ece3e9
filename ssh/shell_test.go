package ssh

import (
	"bufio"
	"strings"
	"testing"
)

func TestOnlyAMarkAtTheStartOfALineEndsAReply(t *testing.T) {
	const buffer = 16
	// The mark in it stands where the reader's buffer begins anew.
	output := strings.Repeat("x", 2*buffer) + "MARK out 1\n\nlast"
	input := strings.NewReader(output + "\nMARK exit 12345678 255\nlost")
	s := shell{mark: []byte("MARK"), output: bufio.NewReaderSize(input, buffer)}
	if r, err := s.next(); err != nil || string(r.data) != output || r.kind != "exit" || r.id != 12345678 || r.detail != "255" {
		t.Errorf("got %+v, %v", r, err)
	}
	if r, err := s.next(); err == nil || string(r.data) != "lost" {
		t.Errorf("at the end, got %+v, %v", r, err)
	}
}
