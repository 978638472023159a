// Package proc deals with processes. It runs a user's command so that it cannot hang
// loopx, flood its memory or outlive a timeout, finds and ends what one has left alive, quotes
// words for a POSIX shell, and takes locks that a child can inherit.
//
// An environment is passed everywhere as a list of NAME=value entries, so that no
// package depends on the process's own.
package proc
