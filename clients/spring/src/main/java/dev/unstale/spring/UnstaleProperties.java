package dev.unstale.spring;

import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.Set;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.DefaultValue;
import org.springframework.boot.convert.DurationUnit;
import org.springframework.util.Assert;
import org.springframework.util.StringUtils;

/**
 * The properties under {@code unstale}. A misspelt one is refused, since a bound that is silently
 * off is worse than none.
 *
 * @param policy the policy's state ID, which is {@code <namespace>.<name>} unless it sets another
 * @param maxStaleness if set, no read returns a value that was replaced longer ago than this
 * @param maxUncachedLoads how many threads load at once while the cache is not trusted
 * @param leaseTtl how long a reader that dies holds up others
 * @param fillAfterCommit whether a miss in a READ COMMITTED transaction is stored after the commit
 * @param cacheManagers the names of the beans that the policy covers, or none for all
 */
@ConfigurationProperties(prefix = "unstale", ignoreUnknownFields = false)
public record UnstaleProperties(
    String policy,
    @DurationUnit(ChronoUnit.SECONDS) Duration maxStaleness,
    @DefaultValue("16") int maxUncachedLoads,
    @DefaultValue("5s") @DurationUnit(ChronoUnit.SECONDS) Duration leaseTtl,
    boolean fillAfterCommit,
    @DefaultValue Set<String> cacheManagers) {

  /** Refuses values that cannot work. */
  public UnstaleProperties {
    Assert.isTrue(
        maxStaleness == null || StringUtils.hasText(policy),
        "unstale.max-staleness needs a policy; set unstale.policy to <namespace>.<name>");
    Assert.isTrue(
        maxStaleness == null || maxStaleness.toSeconds() >= 1,
        "unstale.max-staleness is " + maxStaleness + "; it must be at least 1s");
    Assert.isTrue(
        maxUncachedLoads >= 1,
        "unstale.max-uncached-loads is " + maxUncachedLoads + "; it must be at least 1");
    Assert.isTrue(
        leaseTtl.toMillis() >= 10,
        "unstale.lease-ttl is " + leaseTtl + "; it must be at least 10ms");
  }
}
