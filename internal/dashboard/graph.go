package dashboard

import (
	"cmp"
	"fmt"
	"slices"

	"loopx/internal/report/overview"
	"loopx/internal/text/words"
	"loopx/kernel"
)

// How much of a goal the graph reads and draws.
const (
	graphRead  = 2000
	graphNodes = 60
)

// The size of a node, and the distance from one to the next.
const (
	nodeWidth, nodeHeight = 200, 76
	columnStep, rowStep   = 244, 92
)

// node is a todo, or a gate that holds one up.
type node struct {
	Text, URL, Class, State string
	X, Y                    int
	// Before is what it waits for, and after what waits for it.
	Before, after []*node
	column, row   int
}

type graph struct {
	Nodes         []*node
	Edges         []string
	Width, Height int
	// Partial says that the goal has more than was drawn.
	Partial bool
}

func graphPage(v visit, head *goalHead) (body, error) {
	var g graph
	err := v.goal.Look(func(tx *kernel.Tx) error {
		g = readGraph(tx, head.place)
		return nil
	})
	g.layOut()
	return body{"graph", g}, err
}

// readGraph links the unfinished todos to what they wait for. Where no such work lies
// ahead, it shows how the finished ones followed each other.
func readGraph(tx *kernel.Tx, p place) (g graph) {
	byID := map[string]*node{}
	todo := func(id string) *node {
		if t := tx.Todo(id); byID[id] == nil && t != nil {
			c := overview.CardOf(tx, t)
			byID[id] = &node{Text: c.Text, URL: p.TodoURL(id), Class: string(c.Status), State: statusName(c.Status)}
			g.Nodes = append(g.Nodes, byID[id])
			if c.Status == kernel.Claimed {
				byID[id].State += ": " + c.By
			}
		}
		return byID[id]
	}
	link := func(first, then *node) {
		if first != nil && then != nil && !slices.Contains(then.Before, first) {
			first.after = append(first.after, then)
			then.Before = append(then.Before, first)
		}
	}
	room := func() bool {
		g.Partial = g.Partial || len(g.Nodes) >= graphNodes
		return len(g.Nodes) < graphNodes
	}
	drawGate := func(gate *kernel.Gate) bool {
		if len(gate.Blocks) > 0 {
			n := &node{Text: words.Line(gate.Question, 240), URL: p.Base + "#needs", Class: "gate", State: "Needs you"}
			if gate.Status != kernel.Pending {
				n.URL, n.Class, n.State = p.TodoURL(gate.Blocks[0]), "rejected", "You said no"
			}
			g.Nodes = append(g.Nodes, n)
			for _, id := range gate.Blocks {
				if room() {
					link(n, todo(id))
				}
			}
		}
		return room()
	}
	tx.PendingGates(drawGate)
	tx.Holdups(drawGate)
	read := 0
	ahead := len(g.Nodes) > 0
	tx.Todos("", func(t *kernel.Todo) bool {
		if t.Status == kernel.Superseded || t.Finished() && ahead {
			return false
		}
		for _, id := range t.After {
			if room() {
				link(todo(id), todo(t.ID))
			}
		}
		if t.Parent != "" && room() {
			link(todo(t.ID), todo(t.Parent))
		}
		read++
		ahead = ahead || !t.Finished() && len(g.Nodes) > 0
		g.Partial = g.Partial || read == graphRead
		return !g.Partial
	})
	return g
}

// layOut puts each node to the right of all that it waits for, and as level with
// those as there is room. The kernel allows no circle.
func (g *graph) layOut() {
	var ordered []*node
	placed := map[*node]bool{}
	var visit func(n *node)
	visit = func(n *node) {
		if placed[n] {
			return
		}
		placed[n] = true
		for _, first := range n.Before {
			visit(first)
			n.column = max(n.column, first.column+1)
		}
		ordered = append(ordered, n)
	}
	for _, n := range g.Nodes {
		visit(n)
	}
	// A node stands just before the first that waits for it, which keeps edges short.
	for _, n := range slices.Backward(ordered) {
		if len(n.after) > 0 {
			n.column = slices.MinFunc(n.after, byColumn).column - 1
		}
	}
	slices.SortStableFunc(ordered, func(a, b *node) int {
		return cmp.Or(byColumn(a, b), cmp.Compare(min(len(b.Before), 1), min(len(a.Before), 1)))
	})
	taken := map[[2]int]bool{}
	for _, n := range ordered {
		if len(n.Before) > 0 {
			n.row = slices.MinFunc(n.Before, func(a, b *node) int { return cmp.Compare(a.row, b.row) }).row
		}
		for taken[[2]int{n.column, n.row}] {
			n.row++
		}
		// Its row stays clear as far as its longest edge, so that the edge passes under no node.
		last := n.column
		for _, then := range n.after {
			last = max(last, then.column-1)
		}
		for column := n.column; column <= last; column++ {
			taken[[2]int{column, n.row}] = true
		}
		n.X = n.column * columnStep
		n.Y = n.row * rowStep
		g.Width = max(g.Width, n.X+nodeWidth)
		g.Height = max(g.Height, n.Y+nodeHeight)
		for _, first := range n.Before {
			g.Edges = append(g.Edges, edge(first, n))
		}
	}
	g.Nodes = ordered
}

func byColumn(a, b *node) int { return cmp.Compare(a.column, b.column) }

// edge runs level from a node, and bends in the gap before the one that waits.
func edge(from, to *node) string {
	const gap, arrow = columnStep - nodeWidth, 6
	y1 := from.Y + nodeHeight/2
	y2 := to.Y + nodeHeight/2
	bend := to.X - gap/2 - arrow/2
	return fmt.Sprintf("M%d %d H%d C%d %d %d %d %d %d", from.X+nodeWidth, y1, to.X-gap, bend, y1, bend, y2, to.X-arrow, y2)
}
