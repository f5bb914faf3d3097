package rowimage

// reader takes bytes off the front of an event. Past the end it gives zeros and sets short.
type reader struct {
	rest  []byte
	short bool
}

func (r *reader) take(n int) []byte {
	if n < 0 || n > len(r.rest) {
		r.rest, r.short = nil, true
		return nil
	}
	taken := r.rest[:n]
	r.rest = r.rest[n:]
	return taken
}

// fixed reads a little-endian integer of n bytes.
func (r *reader) fixed(n int) int { return littleEndian(r.take(n)) }

func (r *reader) byte() byte { return byte(r.fixed(1)) }

// packed reads the protocol's length-encoded integer.
func (r *reader) packed() int {
	switch first := r.fixed(1); first {
	case 252:
		return r.fixed(2)
	case 253:
		return r.fixed(3)
	case 254:
		return r.fixed(8)
	default:
		return first
	}
}

// counted reads a packed length and that many bytes.
func (r *reader) counted() []byte { return r.take(r.packed()) }

func littleEndian(b []byte) (n int) {
	for i := len(b) - 1; i >= 0; i-- {
		n = n<<8 | int(b[i])
	}
	return n
}

func bitmapSize(bits int) int { return (bits + 7) / 8 }

func isSet(bitmap []byte, i int) bool { return bitmap[i>>3]&(1<<(i&7)) != 0 }
