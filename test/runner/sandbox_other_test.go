//go:build !linux

package runner

func haveSandbox() bool { return false }

func enterSandbox(string, []string) {}
