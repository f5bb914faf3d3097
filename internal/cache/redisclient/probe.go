package redisclient

import (
	"context"
	"fmt"

	"github.com/redis/go-redis/v9"
)

// ProbeScript changes nothing, and fails wherever unstale's other scripts would. Like them it has a line of flags, which also
// makes a server refuse it that cannot take writes, and it names its key by a variable. Some services refuse a script without a key.
const ProbeScript = `#!lua flags=allow-oom
local key = KEYS[1]
redis.call('EXISTS', key)
return 1`

// lookalikes are servers that speak Redis's protocol and not its dialect of scripts, by the field of INFO that only they have.
var lookalikes = map[string]string{"dragonfly_version": "Dragonfly", "kvrocks_version": "Kvrocks"}

// Lookalike names the product that has these fields in INFO, if it is known not to be Redis or Valkey.
func Lookalike(info func(field string) string) string {
	for field, name := range lookalikes {
		if info(field) != "" {
			return name
		}
	}
	return ""
}

// unsupported is the refusal of a script by a lookalike.
type unsupported struct {
	product string
	refusal error
}

func (u unsupported) Error() string {
	return fmt.Sprintf("it is %s, which cannot run unstale's scripts (%s)", u.product, u.refusal)
}

// Probe runs ProbeScript on one of unstale's own keys. A cluster's redirect is the answer of a server that works.
func Probe(ctx context.Context, client redis.Cmdable, key string) error {
	err := client.Eval(ctx, ProbeScript, []string{key}).Err()
	switch {
	case err == nil || Redirected(err):
		return nil
	case Refused(err) && !Denied(err):
		info := client.Info(ctx, "server").Val()
		if product := Lookalike(func(field string) string { return InfoField(info, field) }); product != "" {
			return unsupported{product, err}
		}
	}
	return err
}
