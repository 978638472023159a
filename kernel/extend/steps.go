package extend

import "loopx/kernel"

// AddTodo adds a todo under its id, or under the first like it that is free, and gives that id.
func AddTodo(tx *kernel.Tx, todo kernel.NewTodo) (string, error) {
	todo.ID = Unused(todo.ID, func(id string) bool { return tx.Todo(id) != nil })
	return todo.ID, kernel.AddTodos{Todos: []kernel.NewTodo{todo}}.Apply(tx)
}

// AddGate is [AddTodo] for a gate.
func AddGate(tx *kernel.Tx, gate kernel.AddGate) (string, error) {
	gate.ID = Unused(gate.ID, func(id string) bool { return tx.Gate(id) != nil })
	return gate.ID, gate.Apply(tx)
}

// Unfinished returns a todo that is still to be done, or nil. The id may be empty.
func Unfinished(tx *kernel.Tx, id string) *kernel.Todo {
	if id == "" {
		return nil
	}
	if t := tx.Todo(id); t != nil && !t.Finished() {
		return t
	}
	return nil
}

// Withdraw is [kernel.Tx.RetireGate] for a gate that is pending. A rejection stands.
func Withdraw(tx *kernel.Tx, g *kernel.Gate, why string) {
	if g != nil && g.Status == kernel.Pending {
		tx.RetireGate(g, why)
	}
}

// Conclude tells a move that is made of others, in place of what they said.
func Conclude(tx *kernel.Tx, todo, format string, args ...any) {
	r := tx.Result
	tx.Result = kernel.Result{TodoID: todo, Notes: r.Notes, Added: r.Added, Evidence: r.Evidence, GateID: r.GateID, ID: r.ID, Spent: r.Spent, Refusal: r.Refusal}
	tx.Say(format, args...)
}
