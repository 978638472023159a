//go:build !linux

package clients

import (
	"errors"
	"syscall"
)

func isolation() (*syscall.SysProcAttr, error) { return nil, errors.ErrUnsupported }

func raiseLoopbackAndExec([]string) error { return errors.ErrUnsupported }
