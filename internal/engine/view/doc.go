// Package view reads a goal for people and programs: the decision, the brief, the status,
// todos, gates and history, as the structs whose JSON the front ends print. Whatever lands
// in an agent's context is bounded, however large the goal. No view makes a move.
package view
