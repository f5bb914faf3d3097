package spelling

import (
	"encoding/hex"
	"net/netip"
	"strconv"
)

// The binlog drops the trailing zero bytes of all these types.

// Binary spells BINARY.
func Binary(length int) Func {
	return func(dst, stored []byte) ([]byte, bool) {
		return append(append(dst, stored...), make([]byte, max(0, length-len(stored)))...), true
	}
}

// UUID spells MariaDB's UUID. The binlog has its bytes in the order of its text, however the table sorts them.
func UUID(dst, stored []byte) ([]byte, bool) {
	var id [16]byte
	copy(id[:], stored)
	dst = hex.AppendEncode(dst, id[:4])
	for _, part := range [...][]byte{id[4:6], id[6:8], id[8:10], id[10:]} {
		dst = hex.AppendEncode(append(dst, '-'), part)
	}
	return dst, true
}

// INET4 spells MariaDB's INET4.
func INET4(dst, stored []byte) ([]byte, bool) {
	var address [4]byte
	copy(address[:], stored)
	return netip.AddrFrom4(address).AppendTo(dst), true
}

// INET6 spells MariaDB's INET6. Unlike netip, it shortens even one zero group, and dots IPv4-compatible addresses.
func INET6(dst, stored []byte) ([]byte, bool) {
	var address [16]byte
	copy(address[:], stored)
	group := func(i int) uint64 { return bigEndian(address[2*i : 2*i+2]) }

	const groups = 8
	gapStart, gapLength, run := -1, 0, 0
	for i := range groups {
		if run++; group(i) != 0 {
			run = 0
		} else if run > gapLength {
			gapStart, gapLength = i+1-run, run
		}
	}
	switch {
	case gapStart == 0 && gapLength == 6:
		return INET4(append(dst, "::"...), address[12:])
	case gapStart == 0 && gapLength == 5 && group(5) == 0xffff:
		return INET4(append(dst, "::ffff:"...), address[12:])
	}
	for i := 0; i < groups; i++ {
		if i == gapStart {
			dst = append(dst, "::"...)
			i += gapLength - 1
			continue
		}
		if i > 0 && i != gapStart+gapLength {
			dst = append(dst, ':')
		}
		dst = strconv.AppendUint(dst, group(i), 16)
	}
	return dst, true
}
