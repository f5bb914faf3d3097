package pattern

import "slices"

// Outline is a superset of a shape, simple enough to tell whether two have a member in common.
type Outline struct {
	// Every member starts with head and ends with tail.
	head, tail string
	steps      []step
}

// step is one byte of a set, or any number of them if it repeats.
type step struct {
	bytes   byteSet
	repeats bool
}

type byteSet [4]uint64

var allBytes = byteSet{}.not()

func bytesOf(text string) (set byteSet) {
	for _, c := range []byte(text) {
		set[c/64] |= 1 << (c % 64)
	}
	return set
}

func (s byteSet) not() byteSet { return byteSet{^s[0], ^s[1], ^s[2], ^s[3]} }

func (s byteSet) or(t byteSet) byteSet {
	return byteSet{s[0] | t[0], s[1] | t[1], s[2] | t[2], s[3] | t[3]}
}

func (s *byteSet) meets(t *byteSet) bool { return s[0]&t[0]|s[1]&t[1]|s[2]&t[2]|s[3]&t[3] != 0 }

// OutlineOf holds every member of the shape.
func OutlineOf(s Shape) Outline {
	parts := flatten(Sequence{s})
	o := Outline{head: Prefix(s)}
	for _, part := range parts {
		text, fixed := fixedText(part)
		if o.tail += text; !fixed {
			o.tail = ""
			o.steps = append(o.steps, stepsOf(part)...)
		}
		for i := range len(text) {
			o.steps = append(o.steps, step{bytes: bytesOf(text[i : i+1])})
		}
	}
	return o.shortened()
}

// shortened bounds the memory of an outline, by letting anything follow its first steps.
func (o Outline) shortened() Outline {
	const maxSteps = 256
	if len(o.steps) > maxSteps {
		o.head, o.steps = o.head[:min(len(o.head), maxSteps)], slices.Concat(o.steps[:maxSteps], []step{{bytes: allBytes, repeats: true}})
	}
	return o
}

// OutlineOfGlob holds every key that fits the glob.
func OutlineOfGlob(glob string) (o Outline) {
	for glob != "" {
		next, width := step{bytes: allBytes, repeats: true}, 1
		if glob[0] != '*' {
			next = step{}
			for c := range 256 {
				var ok bool
				if width, ok = matchByte(glob, byte(c)); ok {
					next.bytes = next.bytes.or(bytesOf(string([]byte{byte(c)})))
				}
			}
		}
		o.steps, glob = append(o.steps, next), glob[width:]
	}
	return o.shortened()
}

func fixedText(s Shape) (text string, fixed bool) {
	switch s := s.(type) {
	case Literal:
		return string(s), true
	case Framing:
		return string(s), true
	}
	return "", false
}

// stepsOf keeps the length of a short run, so that the text behind a length or a year keeps its place.
func stepsOf(s Shape) []step {
	const short = 8
	if run, ok := s.(Run); ok && run.Min == run.Max && run.Max <= short {
		return slices.Repeat([]step{{bytes: alphabetOf(s)}}, run.Max)
	}
	return []step{{bytes: alphabetOf(s), repeats: true}}
}

// alphabetOf holds every byte of every member.
func alphabetOf(s Shape) (set byteSet) {
	var parts []Shape
	switch s := s.(type) {
	case Literal:
		return bytesOf(string(s))
	case Framing:
		return bytesOf(string(s))
	case Run:
		return bytesOf(s.Alphabet)
	case Integer:
		return bytesOf("-" + digits)
	case Text:
		return bytesOf(s.Except).not()
	case Sequence:
		parts = s
	case OneOf:
		parts = s
	case Members:
		parts, set = s, bytesOf(",")
	default:
		return allBytes
	}
	for _, part := range parts {
		set = set.or(alphabetOf(part))
	}
	return set
}

// Comparer finds outlines that overlap, in one goroutine.
type Comparer struct {
	// Steps is the work that is left. Without any, all outlines overlap.
	Steps int

	row, nextRow []bool
}

// AnyOverlap says whether one of these outlines may have a member in common with one of those.
func (c *Comparer) AnyOverlap(these, those []Outline) bool {
	for i := range these {
		for j := range those {
			if c.Steps--; c.Steps < 0 {
				return true
			}
			a, b := &these[i], &those[j]
			head, tail := min(len(a.head), len(b.head)), min(len(a.tail), len(b.tail))
			if a.head[:head] == b.head[:head] && a.tail[len(a.tail)-tail:] == b.tail[len(b.tail)-tail:] && c.overlap(a.steps[head:], b.steps[head:]) {
				return true
			}
		}
	}
	return false
}

// overlap goes through a step by step. row[j] says that some text can bring a to its present step and b to step j; only those
// from first to last may be set.
func (c *Comparer) overlap(a, b []step) bool {
	if len(c.row) < len(b)+2 {
		c.row, c.nextRow = make([]bool, len(b)+2), make([]bool, len(b)+2)
	}
	c.row[0] = true
	var both bool
	for i, first, last := 0, 0, 0; first <= last; i++ {
		nextFirst, nextLast := len(b)+1, -1
		advance := func(j int) { c.nextRow[j], nextFirst, nextLast = true, min(nextFirst, j), max(nextLast, j) }
		for j := first; j <= last; j++ {
			if c.Steps--; !c.row[j] {
				continue
			}
			c.row[j] = false
			if both = both || c.Steps < 0 || i == len(a) && j == len(b); both {
				continue
			}
			meet := i < len(a) && j < len(b) && a[i].bytes.meets(&b[j].bytes)
			aRepeats, bRepeats := i < len(a) && a[i].repeats, j < len(b) && b[j].repeats
			if bRepeats || aRepeats && meet {
				c.row[j+1], last = true, max(last, j+1)
			}
			if aRepeats || bRepeats && meet {
				advance(j)
			}
			if meet && !aRepeats && !bRepeats {
				advance(j + 1)
			}
		}
		c.row, c.nextRow, first, last = c.nextRow, c.row, nextFirst, nextLast
	}
	return both
}
