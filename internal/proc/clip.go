package proc

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// clip keeps the two ends of a stream in bounded memory: the first lines say
// what ran, and the last say how it ended.
type clip struct {
	limit      int
	total      int64
	head, tail []byte // the first limit bytes, and at least the last limit
}

func newClip(limit int) *clip { return &clip{limit: limit} }

func (c *clip) add(data []byte) {
	c.total += int64(len(data))
	c.head = append(c.head, data[:min(len(data), c.limit-len(c.head))]...)
	c.tail = append(c.tail, data...)
	if len(c.tail)/2 > c.limit {
		c.tail = append(c.tail[:0], c.tail[len(c.tail)-c.limit:]...)
	}
}

// String returns at most limit bytes of valid UTF-8, the mark included.
func (c *clip) String() string {
	if c.total <= int64(c.limit) {
		return valid(string(c.head))
	}
	room := c.limit - len(mark(c.total))
	if room < 2 {
		return valid(lastPart(string(c.tail), c.limit))
	}
	head := firstPart(string(c.head), room/2)
	tail := lastPart(string(c.tail), room-room/2)
	return valid(head) + mark(c.total-int64(len(head)+len(tail))) + valid(tail)
}

func mark(omitted int64) string { return fmt.Sprintf("\n[... %d bytes left out ...]\n", omitted) }

// valid replaces what is not UTF-8. U+FFFD could make the text longer.
func valid(s string) string { return strings.ToValidUTF8(s, "?") }

// Cuts fall on white space where there is some nearby, and otherwise between
// characters. Half a credential would get past whoever masks the output.
const (
	space    = " \t\r\n"
	cutReach = 512
)

// firstPart returns at most the first n bytes of s, which is longer than that.
func firstPart(s string, n int) string {
	if i := strings.LastIndexAny(s[:n+1], space); i >= max(n-cutReach, n/2) {
		return s[:i]
	}
	for n > 0 && !utf8.RuneStart(s[n]) {
		n--
	}
	return s[:n]
}

// lastPart returns at most the last n bytes of s, which has at least that many.
func lastPart(s string, n int) string {
	s = s[len(s)-n:]
	if i := strings.IndexAny(s[:min(cutReach, n/2)], space); i >= 0 {
		return s[i+1:]
	}
	for s != "" && !utf8.RuneStart(s[0]) {
		s = s[1:]
	}
	return s
}
