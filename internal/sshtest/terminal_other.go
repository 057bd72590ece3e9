//go:build !linux

package sshtest

import (
	"errors"
	"os"
)

func openTerminal() (master, terminal *os.File, err error) { return nil, nil, errors.ErrUnsupported }
