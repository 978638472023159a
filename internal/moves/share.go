package moves

import "loopx/kernel"

func init() {
	Register[kernel.Share]()
	Register[kernel.Unshare]()
}
