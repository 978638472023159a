package kernel

import (
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"slices"
	"strconv"
	"strings"
	"time"
)

// IndexVersion changes whenever the rows that [Reindex] derives do.
const IndexVersion = "5"

// The lists of the index. Facts follow from one document alone. A lane says what
// an unfinished todo is waiting for, and follows from its gates and neighbours too.
const (
	countList = "count" + sep // the length of each counted list
	laneList  = "lane" + sep  // the lane row that each todo owns

	rankList     = "rank" + sep    // unfinished todos, the last first
	pendingList  = "pending" + sep // pending gates, the oldest first
	settledList  = "settled" + sep // other gates, the latest first
	goalGateList = "wall" + sep    // gates that now block the whole goal

	monitorList  = "monitor" + sep  // unfinished monitors
	doubtList    = "doubt" + sep    // todos with flags that the owner has yet to see, the gravest first
	unwantedList = "unwanted" + sep // todos whose work is to be taken off the goal's branch

	readyLane  = "ready/"       // ready now, by audience
	timedLane  = "timed" + sep  // claimed or deferred, by when that ends
	userLane   = "user" + sep   // for the owner to do
	parkedLane = "parked" + sep // deferred with no end
	stuckLane  = "stuck" + sep  // blocked, or behind a rejected approval
)

func listOf(kind string) string         { return "doc/" + kind + sep }
func statusList(s Status) string        { return "status/" + string(s) + sep }
func heldList(agent string) string      { return "held/" + agent + sep }
func afterList(todo string) string      { return "after/" + todo + sep }
func childList(todo string) string      { return "child/" + todo + sep }
func blocksList(todo string) string     { return "blocks/" + todo + sep }
func resolverList(todo string) string   { return "resolves/" + todo + sep }
func capableList(ability string) string { return "able/" + ability + sep }

// approvedList holds the approvals that cover a todo, and stand or are asked again. Of the gates that block, causedList
// holds the approvals and brakes that an agent has brought on todos, and commandList those that ask about a command.
func approvedList(todo string) string  { return "approved/" + todo + sep }
func causedList(agent string) string   { return "caused/" + digest(hashLength, agent) + sep }
func commandList(action string) string { return "command/" + digest(hashLength, action) + sep }

// checkList has one row if the todo has a check: the command, quoted, or longCheck in place of one over listedCheck bytes.
func checkList(todo string) string { return "check/" + todo + sep }

const listedCheck, longCheck = 300, "long"

// sameSpecList holds the unfinished todos that were asked for in just the same way as t.
func sameSpecList(t *Todo) string { return "twin/" + t.specDigest() + sep }

// An audience is who may take a ready todo: anyone (""), those with a capability,
// the peer that it was handed to, reviewers, or the owner in person.
const (
	forUser        = "user"
	withCapability = "can:"
	handedTo       = "for:"
	toReview       = "review:"
)

func (t *Todo) audience() string {
	switch {
	case t.Role == RoleUser:
		return forUser
	case t.For != "":
		return handedTo + t.For
	case t.InReview():
		return toReview + t.Review.Capability
	case t.Capability != "":
		return withCapability + t.Capability
	}
	return ""
}

// ascending and descending write a number so that text order is its order, or the reverse.
func ascending(n int64) string {
	return hex.EncodeToString(binary.BigEndian.AppendUint64(make([]byte, 0, 8), uint64(n)^1<<63))
}

func descending(n int64) string { return ascending(^n) }

func byTime(t time.Time) string { return ascending(t.UnixMilli()) }

// sortKey orders todos by priority, then rank.
func (t *Todo) sortKey() string { return string(t.Priority) + ascending(t.Rank) + sep + t.ID }

// Compare orders two todos as they are worked on.
func (t *Todo) Compare(other *Todo) int { return strings.Compare(t.sortKey(), other.sortKey()) }

// unfinishedChild starts the places of a parent's unfinished children, which sort first.
const unfinishedChild = "0" + sep

func (t *Todo) ownRows() []string {
	latest := descending(t.EndedAt.Unix()) + descending(t.Rank) + sep + t.ID
	rows, child := []string{statusList(t.Status) + latest}, "1"+sep
	if !t.Finished() {
		child = unfinishedChild
		rows = []string{statusList(t.Status) + t.sortKey(), rankList + descending(t.Rank) + sep + t.ID, sameSpecList(t) + t.ID}
	}
	if t.Monitor != nil && !t.Finished() {
		rows = append(rows, monitorList+t.sortKey())
	}
	if t.Verify != nil && len(t.Verify.Run) > listedCheck {
		rows = append(rows, checkList(t.ID)+longCheck)
	} else if t.Verify != nil {
		rows = append(rows, checkList(t.ID)+strconv.Quote(t.Verify.Run))
	}
	if t.Parent != "" {
		rows = append(rows, childList(t.Parent)+child+t.ID)
	}
	if t.Resolves != "" && !t.Finished() {
		rows = append(rows, resolverList(t.Resolves)+t.ID)
	}
	if t.Claim != nil {
		rows = append(rows, heldList(t.Claim.By)+t.ID)
	}
	for _, id := range t.After {
		rows = append(rows, afterList(id)+t.ID)
	}
	if t.Landing != nil && t.Landing.Unwanted {
		rows = append(rows, unwantedList+descending(t.StartedAt.Unix())+sep+t.ID)
	}
	return append(rows, t.doubtRow()...)
}

func (g *Gate) ownRows() []string {
	rows := []string{settledList + descending(g.AnsweredAt.Unix()) + sep + g.ID}
	if g.Status == Pending {
		rows = []string{pendingList + byTime(g.AskedAt) + sep + g.ID}
	}
	if g.isBlocking() && g.WholeGoal {
		rows = append(rows, goalGateList+byTime(g.AskedAt)+sep+g.ID)
	}
	if g.isBlocking() {
		for _, id := range g.Blocks {
			rows = append(rows, blocksList(id)+string(g.Status)+sep+g.ID)
		}
		if g.Kind != Question && len(g.Blocks) > 0 {
			rows = append(rows, causedList(cmp.Or(g.Agent, g.AskedBy))+g.ID)
		}
		if command, asks := findPart(g.ownParts(), ofCommand); asks {
			action, _, _ := strings.Cut(command.Text, directoryLead)
			rows = append(rows, commandList(action)+g.ID)
		}
	}
	if g.isApproved() || g.isAskedAgain() {
		for _, id := range g.Blocks {
			rows = append(rows, approvedList(id)+g.ID)
		}
		Subject{Parts: g.Covers}.Todos(func(id, _ string) {
			if checkID("todo", id) == nil {
				rows = append(rows, approvedList(id)+g.ID)
			}
		})
	}
	return rows
}

func (a *Agent) ownRows() (rows []string) {
	for _, capability := range a.Capabilities {
		rows = append(rows, capableList(capability)+a.ID)
	}
	return rows
}

// lane returns the row that says what an unfinished todo waits for. It does not
// depend on the time. A todo that waits for other todos or a pending gate has
// none, since those stand for it.
func (tx *Tx) lane(t *Todo) []string {
	if t == nil || t.Finished() {
		return nil
	}
	return t.lane(tx.ownGate(t, anyGate), tx.WaitsFor(t) != "")
}

// lane returns the lane of an unfinished todo, given the gate on it and whether it waits for other todos.
func (t *Todo) lane(gate *Gate, waits bool) []string {
	switch {
	case t.Status == Blocked, gate != nil && gate.Status != Pending:
		return []string{stuckLane + t.sortKey()}
	case gate != nil, waits:
		return nil
	case t.Status == Deferred && t.Until.IsZero():
		return []string{parkedLane + t.sortKey()}
	case t.Status == Deferred, t.Status == Claimed:
		return []string{timedLane + byTime(t.timedUntil()) + sep + t.audience() + sep + t.sortKey()}
	case t.Role == RoleUser:
		return []string{userLane + t.sortKey()}
	}
	return []string{readyLane + t.audience() + sep + t.sortKey()}
}

// timedUntil is when a claimed or deferred todo is free to take.
func (t *Todo) timedUntil() time.Time {
	if t.Claim != nil {
		return t.Claim.ExpiresAt.Add(time.Duration(t.Claim.Grace))
	}
	return t.Until
}

func isLane(list string) bool {
	return strings.HasPrefix(list, readyLane) || slices.Contains([]string{timedLane, userLane, parkedLane, stuckLane}, list)
}

// countedLists has how the lists start whose length is kept.
var countedLists = []string{pendingList, settledList, userLane, doubtList, "status/", readyLane}

func counted(list string) bool {
	return slices.ContainsFunc(countedLists, func(start string) bool { return strings.HasPrefix(list, start) })
}

// setRows makes rows the ones that belong to the owner row, and gives those that came or went.
func (tx *Tx) setRows(owner string, exists bool, rows []string) (moved []string) {
	was, value := tx.row(owner), ""
	if exists {
		value = ownerValue(rows)
	}
	if value == was {
		return nil
	}
	tx.setRow(owner, value)
	move := func(rows, others []string, value string, by int) {
		for _, row := range rows {
			if _, stays := slices.BinarySearch(others, row); stays {
				continue
			}
			moved = append(moved, row)
			tx.setRow(row, value)
			if list, _ := splitRow(row); counted(list) {
				tx.addToCount(list, by)
			}
		}
	}
	before, after := strings.Split(was, "\n")[1:], strings.Split(value, "\n")[1:]
	move(before, after, "", -1)
	move(after, before, present, 1)
	return moved
}

// ownerValue returns the value of the row that owns these, which lists them in order.
func ownerValue(rows []string) string {
	slices.Sort(rows)
	return strings.Join(slices.Insert(slices.Compact(rows), 0, present), "\n")
}

// refresh brings a list up to date with the documents. Lanes are worked out only
// when one is read, so a move that adds many todos pays for each lane once.
func (tx *Tx) refresh(list string) {
	tx.indexFacts()
	if list == countList || isLane(list) {
		tx.indexLanes()
	}
}

// indexFacts rewrites the facts of each changed document, and notes every todo
// whose lane they bear on.
func (tx *Tx) indexFacts() {
	keys := tx.staleFacts
	if len(keys) == 0 {
		return
	}
	tx.staleFacts = nil
	var turned, gated []string
	for _, key := range keys {
		if key.ID == "" || key.Kind == KindReceipt {
			continue
		}
		doc := tx.docs[key]
		var facts []string
		if indexed, ok := doc.(interface{ ownRows() []string }); ok {
			facts = indexed.ownRows()
		}
		if key.Kind == KindTodo {
			tx.staleLanes[key.ID] = true
		}
		for _, row := range tx.setRows(listOf(key.Kind)+key.ID, doc != nil, facts) {
			list, _ := splitRow(row)
			switch name, id, _ := strings.Cut(strings.TrimSuffix(list, sep), "/"); name {
			case "rank": // only unfinished todos have one
				turned = append(turned, key.ID)
			case "child":
				tx.staleLanes[id] = true
			case "blocks":
				gated = append(gated, id)
			}
		}
	}
	for _, id := range turned {
		for _, dependant := range tx.idsIn(afterList(id)) {
			tx.staleLanes[dependant] = true
		}
	}
	for seen := map[string]bool{}; len(gated) > 0; gated = gated[1:] {
		if id := gated[0]; !seen[id] {
			seen[id], tx.staleLanes[id] = true, true
			gated = append(gated, tx.idsIn(childList(id))...)
			gated = append(gated, tx.idsIn(resolverList(id))...)
		}
	}
}

func (tx *Tx) indexLanes() {
	for id := range tx.staleLanes {
		lane := tx.lane(tx.Todo(id))
		tx.setRows(laneList+id, lane != nil, lane)
	}
	clear(tx.staleLanes)
}
