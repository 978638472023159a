package words

import "time"

// Moment returns a time to the minute, in a form that means the same on every machine.
func Moment(t time.Time) string { return t.UTC().Format("2006-01-02 15:04 UTC") }
