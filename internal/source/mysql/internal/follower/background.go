package follower

import (
	"context"
	"sync"

	"github.com/unstale/unstale/internal/source/mysql/internal/binlog"
)

// maxTasks counts the tasks that can run at once: two checks, an inquiry and a look-back.
const maxTasks = 4

// background runs queries beside the stream. A task touches nothing of the follower, and returns a function that does.
type background struct {
	ctx     context.Context
	tasks   sync.WaitGroup
	answers chan func() error
}

// open returns a function that ends all tasks and waits for them.
func (b *background) open(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	b.ctx, b.answers = ctx, make(chan func() error, maxTasks)
	return func() {
		cancel()
		b.tasks.Wait()
	}
}

func (b *background) run(stream *binlog.Cursor, task func(context.Context) (answer func() error)) {
	b.tasks.Go(func() {
		b.answers <- task(b.ctx)
		stream.Wake()
	})
}

// takeAnswers runs what the finished tasks have returned, on the stream's goroutine.
func (b *background) takeAnswers() error {
	for len(b.answers) > 0 {
		if err := (<-b.answers)(); err != nil {
			return err
		}
	}
	return nil
}
