package proc

import (
	"os"
	"slices"
	"strings"
)

// signs are what shows that a process is on a trail. So does a parent that is on it.
type signs struct {
	// mark is in its environment, and with limit may be in its resource limits.
	mark  string
	limit bool
	// noted has when some processes were started. With groups, their groups count too.
	noted  map[int]int64
	groups bool
	// file, if set, is open in it.
	file string
	// since is a time before which nothing on the trail was started.
	since int64
	// strangers, if set, gathers the ids of older processes, which the next look skips.
	strangers map[int]bool
}

// find lists the other processes that show a sign, by id.
func (s signs) find() (found []Process) {
	rest := processes(func(id int) bool { return id == os.Getpid() || s.strangers[id] })
	for _, p := range rest {
		if started, was := s.noted[p.ID]; was && started != p.started {
			delete(s.noted, p.ID) // the id has gone to another process
		}
	}
	hasParent := func(p Process) bool {
		return slices.ContainsFunc(found, func(parent Process) bool { return parent.ID == p.parent })
	}
	for belongs, before := s.shownBy, -1; len(found) > before; belongs = hasParent {
		before = len(found)
		rest = slices.DeleteFunc(rest, func(p Process) bool {
			on := belongs(p)
			if on {
				found = append(found, p)
			}
			return on
		})
	}
	if s.strangers != nil {
		for _, p := range rest {
			s.strangers[p.ID] = p.started < s.since
		}
	}
	slices.SortFunc(found, func(a, b Process) int { return a.ID - b.ID })
	return found
}

func (s signs) shownBy(p Process) bool {
	_, itself := s.noted[p.ID]
	since, inGroup := s.noted[p.group]
	return itself || s.groups && inGroup && p.started >= since ||
		p.started >= s.since && (s.limit && hasLimitMark(p.ID, s.mark) || strings.Contains(environment(p.ID), s.mark)) ||
		s.file != "" && hasOpen(p.ID, s.file)
}
