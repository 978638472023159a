package moves

import "loopx/internal/kernel"

func init() {
	Register[kernel.Share]()
	Register[kernel.Unshare]()
}
