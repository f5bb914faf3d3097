// Package keyspace names unstale's own Redis keys and places keys in cluster slots.
package keyspace

import (
	"strconv"
	"strings"
	"sync"
)

// Prefix starts every key of unstale's own.
const Prefix = "unstale:"

// Slots is the number of slots in a Redis Cluster.
const Slots = 16384

// State names one of a policy's own keys. All share a slot, so that one script can use several.
func State(stateID, name string) string { return Prefix + "{" + stateID + "}:" + name }

// Slot is the cluster slot of a key.
func Slot(key string) int {
	if tag, ok := hashTag(key); ok {
		key = tag
	}
	var crc uint16
	for i := range len(key) {
		crc = crc<<8 ^ crcTable[byte(crc>>8)^key[i]]
	}
	return int(crc) % Slots
}

// TagFor is the smallest decimal number that, as a hash tag, puts a key in the slot.
func TagFor(slot int) string { return strconv.Itoa(int(slotTags()[slot])) }

func hashTag(key string) (string, bool) {
	_, rest, _ := strings.Cut(key, "{")
	tag, _, closed := strings.Cut(rest, "}")
	return tag, closed && tag != ""
}

// crcTable is CRC-16/XMODEM, which the cluster specification prescribes.
var crcTable = func() (table [256]uint16) {
	for i := range table {
		crc := uint16(i) << 8
		for range 8 {
			crc = crc<<1 ^ (crc>>15)*0x1021
		}
		table[i] = crc
	}
	return table
}()

var slotTags = sync.OnceValue(func() *[Slots]int32 {
	var tags [Slots]int32
	var found [Slots]bool
	for n, left := int32(0), Slots; left > 0; n++ {
		if slot := Slot(strconv.Itoa(int(n))); !found[slot] {
			tags[slot], found[slot] = n, true
			left--
		}
	}
	return &tags
})

// brokerEscapes keeps state IDs apart, in the characters that RocketMQ, Pulsar and Kafka all allow in a name.
var brokerEscapes = strings.NewReplacer(".-", "_-h", ".", "_", "_", "_-u", ":", "_-c")

// InBroker begins the name of each of a policy's topics and groups: unstale_shop_orders for shop.orders.
func InBroker(stateID string) string { return "unstale_" + brokerEscapes.Replace(stateID) }
