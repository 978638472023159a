// Package stack grows the main goroutine's stack once, as a program that imports it starts.
//
// A stack starts small and doubles on demand. Each doubling copies it and looks up every
// frame in tables that are not yet paged in, which was a twentieth of a quick command's
// time. This package imports nothing, so it runs early, while there are hardly any frames.
package stack

// size is a little more than reading a goal takes.
const size = 24 << 10

func init() { touch(0) }

// touch has a frame of that size. The index keeps the compiler from dropping it.
//
//go:noinline
func touch(i int) byte {
	var frame [size]byte
	frame[i] = 1
	return frame[size-1-i]
}
