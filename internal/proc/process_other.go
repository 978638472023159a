//go:build !linux && !darwin

package proc

// On other systems no process is seen, and only a trail's lock shows that one lives.

// boot returns "", since it is not known when the machine started.
func boot() string { return "" }

func idScope() string                    { return "" }
func processes(func(int) bool) []Process { return nil }
func lookUp(int) (Process, bool)         { return Process{}, false }
func environment(int) string             { return "" }
func hasOpen(int, string) bool           { return false }
func startedNow() int64                  { return 0 }
func setLimitMark(int, string)           {}
func hasLimitMark(int, string) bool      { return false }
