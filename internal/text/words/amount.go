package words

import (
	"math"
	"strconv"
)

// Amount writes a measured number for people: to six digits, with all of its whole part, and
// with an exponent only where it is tiny or vast.
func Amount(x float64) string {
	switch size := math.Abs(x); {
	case size < 1e-6 || size >= 1e15:
		return strconv.FormatFloat(x, 'g', 6, 64)
	case size >= 1e5:
		return strconv.FormatFloat(x, 'f', 0, 64)
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'e', 5, 64), 64) // it was just written
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}
