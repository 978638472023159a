package kernel

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

// IndexVersion changes whenever the rows that [Reindex] derives do.
const IndexVersion = "4"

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
func ascending(n int64) string  { return fmt.Sprintf("%016x", uint64(n)^1<<63) }
func descending(n int64) string { return ascending(^n) }

func byTime(t time.Time) string { return ascending(t.UnixMilli()) }

// sortKey orders todos by priority, then rank.
func (t *Todo) sortKey() string { return string(t.Priority) + ascending(t.Rank) + sep + t.ID }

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
	gate := tx.ownGate(t, anyGate)
	switch {
	case t.Status == Blocked, gate != nil && gate.Status != Pending:
		return []string{stuckLane + t.sortKey()}
	case gate != nil, tx.WaitsFor(t) != "":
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

func counted(list string) bool {
	return list == pendingList || list == settledList || list == userLane || list == doubtList ||
		strings.HasPrefix(list, "status/") || strings.HasPrefix(list, readyLane)
}

// setRows makes rows the ones that belong to the owner row, and gives those that came or went.
func (tx *Tx) setRows(owner string, present bool, rows []string) (moved []string) {
	change := map[string]int{}
	for _, row := range strings.Split(tx.row(owner), "\n")[1:] {
		change[row] = -1
	}
	for _, row := range slices.Compact(slices.Sorted(slices.Values(rows))) {
		change[row]++
	}
	for row, by := range change {
		if by == 0 {
			continue
		}
		moved = append(moved, row)
		tx.setRow(row, strings.Repeat("+", max(by, 0)))
		if list, _ := splitRow(row); counted(list) {
			tx.addToCount(list, by)
		}
	}
	value := ""
	if present {
		value = strings.Join(append([]string{"+"}, rows...), "\n")
	}
	if value != tx.row(owner) {
		tx.setRow(owner, value)
	}
	return moved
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
	if len(tx.staleFacts) == 0 {
		return
	}
	keys := slices.Collect(maps.Keys(tx.staleFacts))
	tx.staleFacts = map[Key]bool{}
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

// Reindex returns the changes to the state's rows that make them true of its
// documents, given the keys of the documents that changed, or went, since the rows
// were. With no rows and every key, it builds the index from nothing. It reports
// a document that is damaged, or that names a todo which does not exist.
func Reindex(state State, changed []Key) (map[string]*string, error) {
	var rows map[string]*string
	err := transact(state, Input{}, func(tx *Tx) error {
		for _, key := range changed {
			tx.load(key)
			tx.staleFacts[key] = true
		}
		rows = tx.changedRows()
		return tx.checkLinks(changed)
	})
	return rows, err
}

// foreign stands for a document of a kind that another package defines.
type foreign struct {
	key  Key
	Rest unknown `yaml:",inline"`
}

func (f *foreign) Key() Key        { return f.key }
func (f *foreign) Validate() error { return nil }

func (tx *Tx) load(key Key) {
	switch key.Kind {
	case KindGoal:
	case KindLedger:
		Get[Ledger](tx, key)
	case KindSpending:
		Get[page](tx, key)
	case KindTodo:
		Get[Todo](tx, key)
	case KindGate:
		Get[Gate](tx, key)
	case KindAgent:
		Get[Agent](tx, key)
	case KindEffect:
		Get[Effect](tx, key)
	case KindSource:
		Get[Source](tx, key)
	case KindReceipt:
		Get[receipt](tx, key)
		delete(tx.docs, key) // there may be a million, and none has rows
	default:
		doc := &foreign{key: key}
		found, err := tx.state.Load(key, doc)
		must(err)
		if found {
			tx.docs[key] = doc
		}
	}
}

// checkLinks holds changed documents to the rules that span several of them.
func (tx *Tx) checkLinks(changed []Key) error {
	var todos []string
	for _, key := range changed {
		switch doc := tx.docs[key].(type) {
		case *Todo:
			todos = append(todos, doc.ID)
			for _, id := range append(optional(doc.Parent), doc.After...) {
				tx.mustTodo(id, "Todo "+doc.ID)
			}
		case *Gate:
			for _, id := range append(optional(doc.Fallback), doc.Blocks...) {
				tx.mustTodo(id, "Gate "+doc.ID)
			}
		case nil:
			if key.Kind == KindTodo {
				for _, id := range slices.Concat(tx.idsIn(afterList(key.ID)), tx.idsIn(childList(key.ID)), tx.idsIn(blocksList(key.ID))) {
					tx.mustTodo(key.ID, id)
				}
			}
		}
	}
	if cycle := tx.cycleFrom(todos...); cycle != "" {
		return Refuse(CodeDamaged, "loopx doctor", "These todos wait for each other: %s.", cycle)
	}
	return nil
}
