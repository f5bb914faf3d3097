package dev.unstale.spring;

import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.binder.MeterBinder;
import java.util.Locale;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.config.BeanDefinition;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Role;
import org.springframework.data.redis.connection.RedisConnectionFactory;

/** Checks the properties, and turns leases on if {@code unstale.policy} is set. */
@AutoConfiguration
@EnableConfigurationProperties(UnstaleProperties.class)
public final class UnstaleAutoConfiguration {
  UnstaleAutoConfiguration() {}

  @Configuration(proxyBeanMethods = false)
  @ConditionalOnProperty("unstale.policy")
  static class WithPolicy {
    @Bean
    Unstale unstale(UnstaleProperties properties, ObjectProvider<RedisConnectionFactory> redis) {
      return new Unstale(properties, redis::getObject);
    }

    @Bean
    static CacheManagerReplacer unstaleCacheManagerReplacer(ListableBeanFactory beans) {
      return new CacheManagerReplacer(beans);
    }

    @Bean
    @Role(BeanDefinition.ROLE_INFRASTRUCTURE)
    static CallAdvisor unstaleCallAdvisor() {
      return new CallAdvisor();
    }
  }

  @Configuration(proxyBeanMethods = false)
  @ConditionalOnProperty("unstale.policy")
  @ConditionalOnClass(MeterBinder.class)
  static class WithMicrometer {
    @Bean
    MeterBinder unstaleMetrics(Unstale unstale) {
      return registry -> {
        for (Outcome outcome : Outcome.values()) {
          FunctionCounter.builder("unstale.fills", unstale, counts -> counts.fills(outcome))
              .description("Writes of leased keys, by what became of them")
              .tag("outcome", outcome.name().toLowerCase(Locale.ROOT))
              .register(registry);
        }
      };
    }
  }
}
