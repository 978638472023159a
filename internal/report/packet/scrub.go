package packet

import (
	"reflect"
	"slices"

	"loopx/internal/text/redact"
	"loopx/internal/text/words"
)

// scrub cleans every text of the packet, so that no field can be forgotten. Moves
// are checked as they are written, but state may have been fetched or edited by hand,
// and a path may name the home of someone other than the writer.
func (p *Packet) scrub() { scrubValue(reflect.ValueOf(p).Elem()) }

func scrubValue(v reflect.Value) {
	switch v.Kind() {
	case reflect.String:
		if v.CanSet() {
			v.SetString(clean(v.String()))
		}
	case reflect.Struct:
		for i := range v.NumField() {
			scrubValue(v.Field(i))
		}
	case reflect.Slice:
		for i := range v.Len() {
			scrubValue(v.Index(i))
		}
	}
}

func clean(text string) string {
	text = redact.Mask(text)
	for _, home := range slices.Backward(redact.LocalPaths(text)) {
		text = text[:home.Start] + "~" + text[home.End:]
	}
	return words.Inert(text)
}
