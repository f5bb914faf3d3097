package judge

import (
	"html"
	"math/big"
	"regexp"
	"slices"
	"time"
)

// class is the sort of a value. Values of different classes are no copies of one another.
type class uint8

const (
	null class = iota
	number
	moment
	text
)

// cell is the distinct values of one member or column, spelt so that equal values are equal texts. NULL and the empty text are left out.
type cell struct {
	class  class
	values []string
	// times counts how often each value was added.
	times []int
}

var (
	numeral       = regexp.MustCompile(`^-?\d{1,65}(\.\d{1,40})?([eE][-+]?\d{1,2})?$`)
	momentLayouts = []string{time.RFC3339, "2006-01-02T15:04:05", time.DateTime, time.DateOnly}
)

func (c *cell) add(value string) {
	if value == "" {
		return
	}
	sort := text
	if numeral.MatchString(value) {
		exact, _ := new(big.Rat).SetString(value)
		sort, value = number, exact.RatString()
	} else if len(value) >= len(time.DateOnly) && value[4] == '-' {
		for _, layout := range momentLayouts {
			if at, err := time.Parse(layout, value); err == nil {
				sort, value = moment, at.UTC().Format(time.RFC3339)
				break
			}
		}
	}
	c.class = max(c.class, sort)
	at, found := slices.BinarySearch(c.values, value)
	if !found {
		c.values, c.times = slices.Insert(c.values, at, value), slices.Insert(c.times, at, 0)
	}
	c.times[at]++
}

// equal also compares how often each value comes, unless a join has repeated those of one side.
func (c cell) equal(other cell) bool {
	return slices.Equal(c.values, other.values) && (c.total() != other.total() || slices.Equal(c.times, other.times))
}

func (c cell) total() (total int) {
	for _, times := range c.times {
		total += times
	}
	return total
}

// blank values are the same in any unit or format, so that they agree shows little.
func (c cell) blank() bool { return len(c.values) == 0 || slices.Equal(c.values, []string{"0"}) }

// inOtherZone says that two times are apart by what time zones can be.
func (c cell) inOtherZone(other cell) bool {
	if c.class != moment || other.class != moment {
		return false
	}
	first, _ := time.Parse(time.RFC3339, c.values[0])
	second, _ := time.Parse(time.RFC3339, other.values[0])
	apart := first.Sub(second).Abs()
	return apart <= 14*time.Hour && apart%(15*time.Minute) == 0
}

// formOf says that a value may be a column's with something lost or added: a time's date, a rounded fraction, or text escaped for HTML.
func (c cell) formOf(column cell) bool {
	if len(c.values) != 1 || len(column.values) != 1 || c.class != column.class {
		return false
	}
	have, source := c.values[0], column.values[0]
	switch c.class {
	case moment:
		return have == source[:len(time.DateOnly)]+"T00:00:00Z"
	case number:
		rounded, _ := new(big.Rat).SetString(have)
		exact, _ := new(big.Rat).SetString(source)
		digits, _ := rounded.FloatPrec()
		return digits > 0 && exact.FloatString(digits) == rounded.FloatString(digits)
	}
	return html.UnescapeString(have) == source
}

// over is the ratio of two numbers, neither of which is zero.
func (c cell) over(other cell) (ratio float64, has bool) {
	if c.class != number || other.class != number || len(c.values) != 1 || len(other.values) != 1 || c.blank() || other.blank() {
		return 0, false
	}
	above, _ := new(big.Rat).SetString(c.values[0])
	below, _ := new(big.Rat).SetString(other.values[0])
	ratio, _ = above.Quo(above, below).Float64()
	return ratio, true
}
