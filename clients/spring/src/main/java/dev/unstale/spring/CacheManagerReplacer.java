package dev.unstale.spring;

import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.cache.CacheManager;
import org.springframework.data.redis.cache.RedisCacheManager;

/** Gives leases to each RedisCacheManager bean, whether Boot or the application has built it. */
final class CacheManagerReplacer implements BeanPostProcessor, SmartInitializingSingleton {
  private final ListableBeanFactory beans;
  private final Set<String> replaced = ConcurrentHashMap.newKeySet();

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
    replaced.add(name);
    return unstale.replace(manager);
  }

  @Override
  public void afterSingletonsInstantiated() {
    // This also builds the managers that are lazy.
    Set<String> all = beans.getBeansOfType(CacheManager.class).keySet();
    Set<String> named = beans.getBean(Unstale.class).properties().cacheManagers();
    if (!replaced.containsAll(named)) {
      throw new IllegalStateException(
          "unstale.cache-managers is %s; each must be a RedisCacheManager among the beans %s"
              .formatted(named, all));
    }
    if (replaced.isEmpty()) {
      Warnings.log(
          "no bean is a RedisCacheManager, so a cache takes leases only if its manager has been"
              + " given to Unstale.withLeases");
    }
  }
}
