package moves

import "loopx/kernel"

func init() { Register[kernel.SendMessage]() }
