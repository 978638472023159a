package schedule

import (
	"fmt"
	"path"
	"strings"
	"time"
	_ "time/tzdata" // a zone must mean the same on a machine that has no zone files
)

// oddWords are the words of zones' names that are not a capital and then small letters.
const oddWords = "ACT BajaNorte BajaSur CET CHAT ComodRivadavia CST6CDT DeNoronha DumontDUrville EasterIsland EET EST EST5EDT GB GMT GMT0 HST IN LHI " +
	"McMurdo MET MST MST7MDT NSW NZ PRC PST8PDT ROC ROK SU UCT US UTC WET au es of"

// ZoneName returns a zone's name as the database spells it. A machine's own files may take
// europe/berlin or posix/Europe/Berlin, which would mean nothing in another clone.
func ZoneName(typed string) string {
	if typed = strings.TrimSpace(typed); typed == "" {
		return ""
	}
	name := strings.ToLower(path.Clean(strings.ReplaceAll(typed, " ", "_")))
	name = strings.TrimPrefix(strings.TrimPrefix(name, "posix/"), "right/")
	var b strings.Builder
	for name != "" {
		end := strings.IndexAny(name+"/", "/_-+")
		word := name[:end]
		if word != "" {
			word = strings.ToUpper(word[:1]) + word[1:]
		}
		for odd := range strings.FieldsSeq(oddWords) {
			if strings.EqualFold(odd, word) {
				word = odd
			}
		}
		next := min(end+1, len(name))
		b.WriteString(word + name[end:next])
		name = name[next:]
	}
	return b.String()
}

func loadZone(zone string) (*time.Location, error) {
	place, err := time.LoadLocation(zone)
	if err != nil || zone == "Local" || zone == "Localtime" || zone == "Posixrules" { // which differ between machines
		return nil, fmt.Errorf("%q is not a time zone such as Europe/Berlin or UTC", zone)
	}
	return place, nil
}

// onTheWall returns what a zone's clocks show at a moment, as a time in UTC.
func onTheWall(moment time.Time, place *time.Location) time.Time {
	_, offset := moment.In(place).Zone()
	return moment.UTC().Add(time.Duration(offset) * time.Second)
}

// firstShowing returns the first moment at which a zone's clocks show a time or, if they skip it, have passed it.
func firstShowing(wall time.Time, place *time.Location) time.Time {
	before := wall.Add(-24 * time.Hour).In(place)
	moment := wall.Add(before.Sub(onTheWall(before, place)))
	if shown := onTheWall(moment, place); !shown.Equal(wall) { // the clocks have changed since
		change, _ := moment.In(place).ZoneBounds()
		if moment = moment.Add(wall.Sub(shown)); moment.Before(change) {
			return change
		}
	}
	return moment
}
