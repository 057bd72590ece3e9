// Package diag holds diagnostics and the error classes that decide the exit code.
package diag

import (
	"errors"
	"fmt"
)

type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

// Refuse returns an error that means bad input or usage, with nothing touched.
func Refuse(format string, args ...any) error { return refusal{fmt.Errorf(format, args...)} }

// IsRefusal reports whether err is, or wraps, an error from Refuse.
func IsRefusal(err error) bool { return errors.As(err, &refusal{}) }
