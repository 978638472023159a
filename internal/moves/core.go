package moves

import "loopx/internal/kernel"

func init() {
	Register[kernel.AddGate]()
	Register[kernel.AddTodos]()
	Register[kernel.AnswerGate]()
	Register[kernel.CheckGate]()
	Register[kernel.Claim]()
	Register[kernel.Complete]()
	Register[kernel.Defer]()
	Register[kernel.EditGoal]()
	Register[kernel.EditTodo]()
	Register[kernel.EndTurn]()
	Register[kernel.Forget]()
	Register[kernel.Handoff]()
	Register[kernel.MoveTodo]()
	Register[kernel.Register]()
	Register[kernel.Release]()
	Register[kernel.Remember]()
	Register[kernel.Renew]()
	Register[kernel.Reopen]()
	Register[kernel.SetGoalState]()
	Register[kernel.SetQuota]()
	Register[kernel.StartGoal]()
	Register[kernel.Supersede]()
	Register[kernel.Update]()
	Register[kernel.WithdrawGate]()
}
