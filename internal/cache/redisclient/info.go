package redisclient

import "strings"

// InfoField is the value of a field in a reply to INFO, or "" if it has none.
func InfoField(info, field string) string {
	for line := range strings.Lines(info) {
		if value, ok := strings.CutPrefix(line, field+":"); ok {
			return strings.TrimSpace(value)
		}
	}
	return ""
}
