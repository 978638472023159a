package app

import (
	"bytes"
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"time"

	"loopx/kernel"
)

// Zoned returns a cron line and its zone: the flag's, the one that leads the line as in
// a crontab, or this machine's. The zone is stored, so that every clone agrees.
func (a *State) Zoned(line, zone string) (string, string, error) {
	first, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
	if name, found := strings.CutPrefix(strings.TrimPrefix(first, "CRON_"), "TZ="); found && zone == "" {
		return rest, name, nil
	}
	if zone != "" {
		return line, zone, nil
	}
	zone, err := localZone(cmp.Or(strings.TrimPrefix(a.Getenv("TZ"), ":"), "/etc/localtime"), "/usr/share/zoneinfo")
	return line, zone, err
}

// localZone returns the name of the zone that TZ gives, by name or as a file, and "" for UTC.
// A file that is a copy has no name, so it is looked for in the database.
func localZone(tz, database string) (string, error) {
	if !filepath.IsAbs(tz) {
		return tz, nil
	}
	link, _ := os.Readlink(tz) // it need not be one
	for _, path := range []string{tz, link} {
		if _, name, found := strings.Cut(path, "zoneinfo/"); found {
			return name, nil
		}
	}
	data, err := os.ReadFile(tz)
	if os.IsNotExist(err) && tz == "/etc/localtime" {
		return "", nil // as the system reads that
	}
	if place, err := time.LoadLocationFromTZData("", data); err == nil {
		now := time.Now().In(place)
		_, offset := now.Zone()
		if _, changes := now.ZoneBounds(); offset == 0 && changes.IsZero() {
			return "", nil
		}
	}
	table, _ := os.ReadFile(filepath.Join(database, "zone.tab")) // without it, none is found
	for row := range strings.Lines(string(table)) {
		if fields := strings.Fields(row); len(fields) > 2 && row[0] != '#' {
			if theirs, err := os.ReadFile(filepath.Join(database, fields[2])); err == nil && bytes.Equal(theirs, data) {
				return fields[2], nil
			}
		}
	}
	return "", kernel.Invalid("This machine's time zone is the file %s, whose name cannot be told. Give it with --tz, as in --tz Europe/Berlin.", tz)
}
