package statuscmd

import (
	"context"
	"fmt"
	"sync"
	"time"

	"loopx/internal/cli/app"
	"loopx/internal/engine/notify"
	"loopx/internal/proc"
	"loopx/internal/report/projects"
)

// phonesEvery is how soon a dashboard finds a project that has come to have a phone.
const phonesEvery = 5 * time.Second

// attendPhones listens for the owner's answers in every project that has a phone, until stop is called.
func attendPhones(ctx context.Context, a *app.State, index *projects.Index) (stop func()) {
	ctx, end := context.WithCancel(ctx)
	var wg sync.WaitGroup
	attend := func(e projects.Entry) bool {
		p, err := e.Open(a.Options())
		if err != nil { // its page says so
			return false
		}
		if notify.ReadPhone(p).URL == "" {
			_ = p.Close() // it has only read
			return false
		}
		wg.Go(func() {
			defer p.Close()
			defer notify.Attend(ctx, p, notify.Attendant{Problem: func(text string) { fmt.Fprintf(a.Err, "loopx: %q: %s\n", e.Name(), text) }})()
			<-ctx.Done()
		})
		return true
	}
	wg.Go(func() {
		for attended := map[string]bool{}; ctx.Err() == nil; {
			for _, e := range index.List() {
				attended[e.ID] = attended[e.ID] || attend(e)
			}
			_ = proc.Sleep(ctx, phonesEvery) // the loop looks at ctx
		}
	})
	return func() {
		end()
		wg.Wait()
	}
}
