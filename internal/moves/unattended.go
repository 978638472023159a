package moves

import "loopx/internal/kernel"

func init() {
	Register[kernel.CheckMonitor]()
	Register[kernel.DoubtEffect]()
	Register[kernel.EndEffect]()
	Register[kernel.IntendEffect]()
	Register[kernel.ResolveEffect]()
	Register[kernel.ReviewTodo]()
}
