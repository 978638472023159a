package mcp

import (
	"context"
	"fmt"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// The first report of progress comes once a call is slow, and the pauses double up to one
// that is well within any client's patience.
const firstProgress, longestPause = 250 * time.Millisecond, 10 * time.Second

// reportProgress tells a client that asked for it that a call goes on, as while a check
// runs here or in a runner. Nothing is sent once stop has returned.
func reportProgress(ctx context.Context, req *sdk.CallToolRequest) (stop func()) {
	token := req.Params.GetProgressToken()
	if token == nil {
		return func() {}
	}
	ended, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		began := time.Now()
		for pause := firstProgress; ; pause = min(2*pause, longestPause) {
			select {
			case <-ended:
				return
			case <-time.After(pause):
			}
			took := time.Since(began)
			_ = req.Session.NotifyProgress(ctx, &sdk.ProgressNotificationParams{ // the answer would fail alike
				ProgressToken: token, Progress: took.Seconds(), Message: fmt.Sprintf("%s has run for %s", req.Params.Name, took.Round(time.Second)),
			})
		}
	}()
	return func() {
		close(ended)
		<-stopped
	}
}
