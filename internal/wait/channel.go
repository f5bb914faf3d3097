package wait

import "context"

// Send waits until the channel takes the value, or ctx ends.
func Send[T any](ctx context.Context, to chan<- T, value T) error {
	select {
	case to <- value:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Closed does not wait.
func Closed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}

// Mutex is a lock that may be held across a call to a server. A sync.Mutex would do in production, but the clock of
// testing/synctest stands still while a goroutine waits for one, so the simulation could never time that call out.
type Mutex chan struct{}

// NewMutex returns an unlocked Mutex.
func NewMutex() Mutex { return make(Mutex, 1) }

// Lock waits for the holder to unlock.
func (m Mutex) Lock() { m <- struct{}{} }

// Unlock lets the next waiter go on.
func (m Mutex) Unlock() { <-m }

// Signal wakes the one goroutine that receives from it. Several raises before it looks count as one.
type Signal chan struct{}

// NewSignal returns a Signal that is not raised.
func NewSignal() Signal { return make(Signal, 1) }

// Raise never blocks.
func (s Signal) Raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}
