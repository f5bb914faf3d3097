package dev.unstale.spring;

import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.springframework.beans.DirectFieldAccessor;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.cache.CacheManager;
import org.springframework.cache.interceptor.AbstractCacheResolver;
import org.springframework.cache.interceptor.CacheAspectSupport;
import org.springframework.cache.support.CompositeCacheManager;
import org.springframework.data.redis.cache.RedisCacheManager;

/** Gives leases to each RedisCacheManager, whether Boot or the application has built it. */
final class CacheManagerReplacer implements BeanPostProcessor, SmartInitializingSingleton {
  private final ListableBeanFactory beans;
  private final Set<CacheManager> found = ConcurrentHashMap.newKeySet();

  CacheManagerReplacer(ListableBeanFactory beans) {
    this.beans = beans;
  }

  @Override
  public Object postProcessBeforeInitialization(Object bean, String name) {
    if (!(bean instanceof RedisCacheManager manager)) {
      return bean;
    }
    Unstale unstale = beans.getBean(Unstale.class);
    Set<String> named = unstale.properties().cacheManagers();
    if (!named.isEmpty() && !named.contains(name)) {
      return bean;
    }
    RedisCacheManager leased = unstale.replace(manager);
    found.add(leased);
    return leased;
  }

  @Override
  public void afterSingletonsInstantiated() {
    // This also builds the managers that are lazy.
    Map<String, CacheManager> managers = beans.getBeansOfType(CacheManager.class);
    Set<String> named = beans.getBean(Unstale.class).properties().cacheManagers();
    if (!named.stream().allMatch(name -> managers.get(name) instanceof RedisCacheManager)) {
      throw new IllegalStateException(
          "unstale.cache-managers is %s; each must be a RedisCacheManager among the beans %s"
              .formatted(named, managers.keySet()));
    }
    if (named.isEmpty()) {
      managers.values().forEach(this::withLeases);
      for (CacheAspectSupport aspect : beans.getBeansOfType(CacheAspectSupport.class).values()) {
        if (aspect.getCacheResolver() instanceof AbstractCacheResolver resolver) {
          resolver.setCacheManager(withLeases(resolver.getCacheManager()));
        }
      }
    }
    if (found.isEmpty()) {
      Warnings.log("found no RedisCacheManager, so no key takes a lease; see Unstale.withLeases");
    }
  }

  /** Reaches managers that are no beans: a CachingConfigurer's, and the parts of a composite. */
  @SuppressWarnings("unchecked")
  private CacheManager withLeases(CacheManager manager) {
    if (manager instanceof CompositeCacheManager) {
      Object parts = new DirectFieldAccessor(manager).getPropertyValue("cacheManagers");
      ((List<CacheManager>) parts).replaceAll(this::withLeases);
    } else if (manager instanceof RedisCacheManager redis && !found.contains(redis)) {
      RedisCacheManager leased = beans.getBean(Unstale.class).withLeases(redis);
      found.add(leased);
      return leased;
    }
    return manager;
  }
}
