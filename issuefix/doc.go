// Package issuefix takes a GitHub issue to a merged pull request, and watches any pull
// request for a goal. What GitHub reports is recorded as verified evidence; what is
// wrong there becomes a todo for as long as it is wrong. Merging stays with the person.
package issuefix

import "loopx/kernel"

// Moves returns a zero value of each of the package's moves.
func Moves() []kernel.Move {
	return []kernel.Move{observeIssue{}, observePull{}, propose{}, defineQueue{}, swapEntries{}, takePlace{}, startQueued{}, holdUp{}}
}
