package check

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/cache/redisclient"
	"github.com/unstale/unstale/internal/contract/keyspace"
	"github.com/unstale/unstale/internal/inspect/redisview"
	"github.com/unstale/unstale/internal/policy"
	"github.com/unstale/unstale/internal/problem"
	"github.com/unstale/unstale/internal/retry"
)

const oldestRedis = 7

// aclEscaper makes an ACL's pattern of literal text. A pattern cannot hold a space.
var aclEscaper = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", "?")

func (c *checker) checkTarget(ctx context.Context) {
	c.field = "spec.sweep.keysPerSecond"
	c.checkSweepCap()
	c.field = "spec.target"
	view, err := redisview.Open(ctx, c.policy.Spec.Target.Redis.Redis, c.policy)
	if err != nil {
		c.fail("", err, v1alpha1.ReasonTargetUnreachable)
		return
	}
	defer view.Close()
	before := len(c.findings)
	for _, info := range view.Info(ctx) {
		c.checkMaster(info)
	}
	// An old version or a replica fails the probe too, and has been named.
	if !slices.ContainsFunc(c.findings[before:], func(f Finding) bool { return f.Severity == v1alpha1.SeverityError }) {
		c.checkScripts(ctx, view)
	}
	c.checkQueue(ctx)

	sample, err := view.Sample(ctx, sampleSize)
	if err != nil {
		c.warn(nil, v1alpha1.ReasonSweepBlocked, "SCAN failed, so no sweep could finish: %s", err)
	}
	c.checkSweeps(sample)
}

func (c *checker) checkMaster(info *redis.InfoCmd) {
	misconfigured := func(format string, args ...any) {
		c.fail("", problem.Stalled(v1alpha1.ReasonTargetMisconfigured, format, args...), "")
	}
	product := redisclient.Lookalike(func(field string) string { return info.Item("Server", field) })
	if product != "" {
		c.warn(nil, v1alpha1.ReasonTargetMisconfigured, "the target is %s, which is not supported; use Redis %d or later, or Valkey", product, oldestRedis)
	}
	major, _, _ := strings.Cut(info.Item("Server", "redis_version"), ".")
	if version, err := strconv.Atoi(major); err == nil && version < oldestRedis && product == "" {
		misconfigured("the target is Redis %d; upgrade it to Redis %d or later, or Valkey", version, oldestRedis)
	}
	if info.Item("Replication", "role") == "slave" {
		misconfigured("the target is a replica; give the master's address")
	}
	if eviction := info.Item("Memory", "maxmemory_policy"); strings.HasPrefix(eviction, "allkeys-") && info.Item("Memory", "maxmemory") != "0" {
		when := "while no syncer runs to keep it in use"
		if eviction == "allkeys-random" {
			when = "at any time"
		}
		c.warn(nil, v1alpha1.ReasonStateEvictable, "the target has maxmemory-policy %s, which may evict the checkpoint %s, and so sweep every rule; "+
			"if cached keys have lifetimes, run CONFIG SET maxmemory-policy volatile-%s", eviction, when, strings.TrimPrefix(eviction, "allkeys-"))
	}
}

func (c *checker) checkScripts(ctx context.Context, view *redisview.View) {
	stateID := c.policy.StateID()
	if err := view.Probe(ctx, stateID); err != nil {
		c.fail("", err, v1alpha1.ReasonTargetUnreachable)
		return
	}
	if view.DeniesDelete(ctx, stateID, keyspace.Prefix) {
		c.fail("", problem.Stalled(v1alpha1.ReasonTargetAuthFailed,
			"the target's user may not write unstale's own keys; run ACL SETUSER <user> %s", view.Grants()), "")
		return
	}
	for _, rule := range c.rules.Rules() {
		for _, key := range rule.Templates() {
			if literals := key.Literals(); len(literals) > 1 && view.DeniesDelete(ctx, stateID, literals[0]) {
				c.warn(rule, v1alpha1.ReasonTargetAuthFailed, "the target's user may not delete every key that starts with %q, and refused keys "+
					"end as dead letters; run ACL SETUSER <user> ~%s*", literals[0], aclEscaper.Replace(literals[0]))
			}
		}
	}
}

func (c *checker) checkQueue(ctx context.Context) {
	defer func(before string) { c.field = before }(c.field)
	if !policy.QueueInTarget(&c.policy.Spec) {
		c.field = "spec.retry.queue"
	}
	if own := c.policy.Spec.Retry.Queue.Redis; own != nil {
		view, err := redisview.Open(ctx, *own, c.policy)
		if err != nil {
			c.warn(nil, v1alpha1.ReasonQueueUnavailable, "retry.queue.redis does not answer, so a refused key would hold up all others: %s", err)
			return
		}
		defer view.Close()
		if err := view.Probe(ctx, c.policy.StateID()); err != nil {
			c.fail("", problem.Stalled(v1alpha1.ReasonQueueUnavailable, "retry.queue.redis cannot hold the queue: %s", err), "")
			return
		}
	}
	queue, err := c.openQueue()
	if err != nil {
		c.fail("", err, v1alpha1.ReasonQueueUnavailable)
		return
	}
	defer queue.Close()
	if server, ok := queue.(retry.Reachable); ok {
		if err := server.Reach(ctx); err != nil {
			c.warn(nil, v1alpha1.ReasonQueueUnavailable, "the retry queue's broker cannot be used, so a refused key would hold up the checkpoint: %s", err)
		}
	}
	if warning := queue.Warning(ctx); warning != nil {
		c.warn(nil, warning.Reason, "%s", warning)
	}
}
