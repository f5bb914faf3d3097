package broker

const (
	// windowBytes is about how much a client may hold of one partition, and maxWindow how many messages.
	windowBytes, maxWindow = 4 << 20, 256
	// windowSample is the number of messages after which a window may grow.
	windowSample = 256
)

// Window is the number of messages that a broker may send ahead, for the clients that can bound only that. It follows the size of the
// messages. The zero value is for large ones.
type Window struct {
	size int
	// count and bytes are of the messages since the size was last looked at.
	count, bytes int
}

// Size is for a new Read.
func (w *Window) Size() int { return max(w.size, 4) }

// Note returns ErrReadAgain if the messages call for another Size.
func (w *Window) Note(messages []Message) error {
	for i := range messages {
		w.count, w.bytes = w.count+1, w.bytes+len(messages[i].Body)
	}
	if w.count < windowSample && w.bytes < windowBytes {
		return nil
	}
	fitting := min(max(windowBytes*w.count/max(w.bytes, 1), 4), maxWindow)
	if w.count, w.bytes = 0, 0; fitting > w.Size()/3 && fitting < 3*w.Size() {
		return nil
	}
	w.size = fitting
	return ErrReadAgain
}
