package testenv

import (
	"fmt"
	"net"
	"os"
	"sync/atomic"
)

var portsTried atomic.Int32

// FreePort gives a loopback port for a server that is yet to start. It is below those that the
// system hands out, and each test process has its own hundred, so nothing takes it meanwhile.
func FreePort() int {
	for {
		port := 10_000 + os.Getpid()%200*100 + int(portsTried.Add(1))
		if free, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port)); err == nil && free.Close() == nil {
			return port
		}
	}
}
