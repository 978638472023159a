//go:build !darwin

package gitdb

import "os"

// writeOut makes a file durable, which leaves nothing for the other two to do.
func writeOut(f *os.File) error { return f.Sync() }

func driveBarrier(string) error { return nil }

func flushDrive(string) error { return nil }
