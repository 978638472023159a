package connector

import (
	"encoding/json"
	"strconv"

	"loopx/kernel/extend"
)

// Value is a number or a short text, as it is written.
type Value string

// maxValue is the most bytes in a value. The rest of a reply stays private.
const maxValue = 200

func numeric(x float64) Value { return Value(strconv.FormatFloat(x+0, 'f', -1, 64)) }

// Number gives the value as a number, if it is one.
func (v Value) Number() (float64, bool) {
	x, err := strconv.ParseFloat(string(v), 64)
	return x, err == nil && extend.Finite(x) && json.Valid([]byte(v))
}

// MarshalJSON writes a number as one, unless that would lose a digit, as of "1.10".
func (v Value) MarshalJSON() ([]byte, error) {
	if x, ok := v.Number(); ok && numeric(x) == v {
		return []byte(v), nil
	}
	return json.Marshal(string(v))
}
