package gitstate

import (
	"os"
	"strings"

	"loopx/internal/git/gitdb"
)

const catalogFile = "catalog"

// Catalog returns a line about each of the goals that [Store.Goals] listed. It calls
// describe only for those whose head has moved since it last did, so that finding
// one goal among hundreds does not read them all. An empty line is not kept.
func (s *Store) Catalog(goals []*Goal, describe func(i int) string) []string {
	return s.describeAll(catalogFile, goals, describe)
}

// describeAll is [Store.Catalog] for the lines that one file keeps.
func (s *Store) describeAll(file string, goals []*Goal, describe func(i int) string) []string {
	data, _ := os.ReadFile(s.repo.Path(file)) // it is only a cache
	known := map[gitdb.ID]string{}
	for line := range strings.Lines(string(data)) {
		if head, text, _ := strings.Cut(line, " "); strings.HasSuffix(text, "\n") {
			known[gitdb.ID(head)] = strings.TrimSuffix(text, "\n")
		}
	}
	lines, missed := make([]string, len(goals)), 0
	var fresh []byte
	for i, g := range goals {
		lines[i] = known[g.listed]
		if lines[i] == "" {
			lines[i] = describe(i)
			missed++
			// What was read describes the listed head only if that has not moved.
			if head, err := g.repo.Ref(g.Ref()); err != nil || head != g.listed {
				continue
			}
		}
		if g.listed != "" && lines[i] != "" && !g.Private {
			fresh = append(fresh, string(g.listed)+" "+lines[i]+"\n"...)
		}
	}
	// Reading the few goals that are in use costs less than writing after each move.
	if missed > 4 && string(fresh) != string(data) {
		_ = s.repo.WriteLocal(s.repo.Path(file), fresh, false)
	}
	return lines
}
