// Package kernel holds every rule of loopx: the documents of a goal, the moves
// that change them, and the decision whether a loop may go on.
//
// It is pure. State comes in through [State]; the actor, the time and the results
// of checks come in through [Input]; [Apply] hands back what its caller must store.
// It reads no clock, file or random source, so a move replays to the same result.
package kernel
