package effect

import "encoding/binary"

// AppendPart adds one of the several parts of an Arg.
func AppendPart[Text string | []byte](arg []byte, part Text) []byte {
	return append(binary.AppendUvarint(arg, uint64(len(part))), part...)
}

// Parts returns what AppendPart has put into arg.
func Parts(arg string) (parts []string) {
	for arg != "" {
		length, skip := binary.Uvarint([]byte(arg[:min(len(arg), binary.MaxVarintLen32)]))
		end := skip + int(length)
		parts, arg = append(parts, arg[skip:end]), arg[end:]
	}
	return parts
}

// Pack begins an Arg with the given parts.
func Pack(parts ...string) (arg []byte) {
	for _, part := range parts {
		arg = AppendPart(arg, part)
	}
	return arg
}
