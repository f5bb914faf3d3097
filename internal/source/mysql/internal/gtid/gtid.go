// Package gtid keeps sets of global transaction identifiers, in MySQL's form and in MariaDB's.
package gtid

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"
)

// ID names one transaction: by UUID and Tag on MySQL, by Domain and Server on MariaDB. Number 0 is no transaction.
type ID struct {
	UUID           [16]byte
	Tag            string
	Domain, Server uint32
	Number         uint64
	MariaDB        bool
}

// Set is a set of transactions. The zero value is empty. On MariaDB, a transaction stands for all before it in its domain.
type Set struct {
	ranges  mysql.MysqlGTIDSet
	domains []ID

	// next is the ID that would extend growing, the range last added to. It spares most transactions a look-up.
	next    ID
	growing *mysql.Interval
}

// Parse reads a set as either server prints it.
func Parse(text string) (*Set, error) {
	if strings.Contains(text, ":") {
		ranges, err := mysql.ParseMysqlGTIDSet(text)
		if err != nil {
			return nil, fmt.Errorf("read GTID set: %w", err)
		}
		return &Set{ranges: *ranges.(*mysql.MysqlGTIDSet)}, nil
	}
	set := &Set{}
	for part := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' }) {
		id := ID{MariaDB: true}
		if _, err := fmt.Sscanf(part, "%d-%d-%d", &id.Domain, &id.Server, &id.Number); err != nil {
			return nil, fmt.Errorf("read GTID %q: %w", part, err)
		}
		set.domains = append(set.domains, id)
	}
	return set, nil
}

// Add puts a transaction in the set.
func (s *Set) Add(id ID) {
	switch {
	case id.Number == 0:
	case id.MariaDB:
		for i := range s.domains {
			if s.domains[i].Domain == id.Domain {
				s.domains[i] = id
				return
			}
		}
		s.domains = append(s.domains, id)
	case id == s.next:
		s.growing.Stop++
		s.next.Number++
	default:
		if s.ranges == nil {
			s.ranges = mysql.NewMysqlGTIDSet()
		}
		tag := mysql.NewTag(id.Tag)
		s.ranges.AddGTIDWithTag(id.UUID, tag, int64(id.Number))
		ranges := s.ranges[id.UUID][tag]
		s.growing = &ranges[len(ranges)-1]
		s.next = id
		s.next.Number = uint64(s.growing.Stop)
	}
}

// AddEncoded adds a MySQL set in its binary form.
func (s *Set) AddEncoded(data []byte) error {
	other, err := mysql.DecodeMysqlGTIDSet(data)
	if err != nil {
		return fmt.Errorf("decode GTID set: %w", err)
	}
	if s.ranges == nil {
		s.ranges = mysql.NewMysqlGTIDSet()
	}
	s.next = ID{}
	return s.ranges.Update(other.String())
}

// Encode gives a MySQL set's binary form.
func (s *Set) Encode() []byte { return s.ranges.Encode() }

// With returns a copy that also holds id.
func (s *Set) With(id ID) *Set {
	copied := &Set{ranges: *s.ranges.Clone().(*mysql.MysqlGTIDSet), domains: slices.Clone(s.domains)}
	copied.Add(id)
	return copied
}

// Contains reports whether every transaction of other is in s.
func (s *Set) Contains(other *Set) bool {
	for _, wanted := range other.domains {
		if !slices.ContainsFunc(s.domains, func(id ID) bool {
			return id == wanted || id.Domain == wanted.Domain && id.Number > wanted.Number
		}) {
			return false
		}
	}
	return s.ranges.Contain(&other.ranges)
}

func (s *Set) String() string {
	if len(s.domains) == 0 {
		return s.ranges.String()
	}
	parts := make([]string, len(s.domains))
	for i, id := range s.domains {
		parts[i] = fmt.Sprintf("%d-%d-%d", id.Domain, id.Server, id.Number)
	}
	return strings.Join(parts, ",")
}

// Descends is Contains for a server's whole history. On MariaDB, that lists the last transaction of each server in each
// domain, which tells a history that went on from other from one that only has higher numbers.
func (s *Set) Descends(other *Set) bool {
	for _, wanted := range other.domains {
		if !slices.ContainsFunc(s.domains, func(id ID) bool {
			return id.Domain == wanted.Domain && id.Server == wanted.Server && id.Number >= wanted.Number
		}) {
			return false
		}
	}
	return s.ranges.Contain(&other.ranges)
}
