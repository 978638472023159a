package research

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"loopx/internal/text/words"
	"loopx/kernel/extend"
)

// readMetric finds the metric in what an evaluator printed: the last line that names
// it, as "accuracy=0.9", "accuracy: 0.9" or a JSON object, or else a last line that is
// only a number. A later value that is no number is never passed over for an earlier one.
func readMetric(output, metric string) (float64, error) {
	lines := strings.FieldsFunc(strings.TrimPrefix(output, "\uFEFF"), func(r rune) bool { return r == '\n' || r == '\r' })
	lines = slices.DeleteFunc(lines, func(line string) bool { return strings.TrimSpace(line) == "" })
	for _, line := range slices.Backward(lines) {
		if text, named := valueIn(strings.TrimSpace(line), metric); named {
			value, ok := number(text)
			if !ok {
				return 0, fmt.Errorf("gave %s as %q, which is not a finite number", metric, words.Line(text, 40))
			}
			return value, nil
		}
	}
	if len(lines) > 0 {
		if value, ok := number(lines[len(lines)-1]); ok {
			return value, nil
		}
	}
	return 0, fmt.Errorf("printed no line such as %s=0.93 on its standard output", metric)
}

func valueIn(line, metric string) (text string, named bool) {
	if strings.HasPrefix(line, "{") {
		var object map[string]json.RawMessage
		if json.Unmarshal([]byte(line), &object) != nil { // as with Python's NaN
			return line, strings.Contains(line, `"`+metric+`"`)
		}
		return string(object[metric]), object[metric] != nil
	}
	i := strings.IndexAny(line, "=:")
	if i < 0 {
		return "", false
	}
	return line[i+1:], strings.EqualFold(strings.TrimSpace(line[:i]), metric)
}

func number(text string) (float64, bool) {
	value, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	return value, err == nil && extend.Finite(value)
}

// lastBytes keeps the end of what is written to it.
type lastBytes struct{ data []byte }

const keptOutput = 1 << 20

func (l *lastBytes) Write(p []byte) (int, error) {
	if l.data = append(l.data, p...); len(l.data) > 2*keptOutput {
		rest := l.data[len(l.data)-keptOutput:]
		// Half a line must not pass for a whole one.
		l.data = append([]byte(words.Ellipsis), rest...)
	}
	return len(p), nil
}
