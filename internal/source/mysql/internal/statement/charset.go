package statement

import "strings"

// BinaryCollation stands for the collation that compares the bytes of a column, whatever its character set turns out to be.
const BinaryCollation = "bin"

// charsetOf names the character set of a character set or collation. It is empty for those that mean "the default".
func charsetOf(name string) string {
	switch charset, _, _ := strings.Cut(strings.ToLower(name), "_"); charset {
	case "utf8":
		return "utf8mb3"
	case "default", "uca1400":
		return ""
	default:
		return charset
	}
}

// collationOf gives the name that every server takes for a collation.
func collationOf(name string) string {
	name = strings.ToLower(name)
	if rest, isAlias := strings.CutPrefix(name, "utf8_"); isAlias {
		return "utf8mb3_" + rest
	}
	return name
}

// defaultCollation names the collation that SHOW CREATE TABLE leaves out. For other DDL it is a guess, which the check against the
// server corrects.
func (p *parser) defaultCollation(charset string) string {
	switch {
	case charset == "", charset == "binary":
		return ""
	case charset == "utf8mb4" && !p.MariaDB:
		return "utf8mb4_0900_ai_ci"
	case charset == "latin1":
		return "latin1_swedish_ci"
	}
	return charset + "_general_ci" // A few have another name, such as gbk_chinese_ci. This one only has to differ from the rest.
}
