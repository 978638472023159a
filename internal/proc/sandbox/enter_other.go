//go:build !linux

package sandbox

import (
	"errors"
	"os/exec"
)

func haveLandlock() bool { return false }

func (rules) impose(*exec.Cmd) error { return errors.ErrUnsupported }
