package dev.unstale.spring;

import java.lang.reflect.Method;
import org.aopalliance.intercept.MethodInterceptor;
import org.springframework.aop.support.StaticMethodMatcherPointcutAdvisor;
import org.springframework.cache.annotation.AnnotationCacheOperationSource;
import org.springframework.cache.interceptor.CacheOperationSource;

/** Makes a Call of each call of a method with a caching annotation, outside all other advice. */
@SuppressWarnings("serial")
final class CallAdvisor extends StaticMethodMatcherPointcutAdvisor {
  private final CacheOperationSource annotations = new AnnotationCacheOperationSource(false);

  @SuppressWarnings("try")
  CallAdvisor() {
    super(
        (MethodInterceptor)
            invocation -> {
              try (Call call = Call.begin()) {
                return invocation.proceed();
              }
            });
    setOrder(HIGHEST_PRECEDENCE);
    setClassFilter(annotations::isCandidateClass);
  }

  @Override
  public boolean matches(Method method, Class<?> type) {
    return annotations.hasCacheOperations(method, type);
  }
}
