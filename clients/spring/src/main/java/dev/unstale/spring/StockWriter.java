package dev.unstale.spring;

import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.util.Optional;
import org.springframework.data.redis.cache.RedisCacheWriter;
import org.springframework.util.ReflectionUtils;

/** Reaches what a writer keeps to itself, and the methods that only Spring Data 4 has. */
final class StockWriter {
  private StockWriter() {}

  static <T> Optional<T> field(RedisCacheWriter writer, Class<T> type) {
    Field field = ReflectionUtils.findField(writer.getClass(), null, type);
    if (field == null) {
      return Optional.empty();
    }
    ReflectionUtils.makeAccessible(field);
    return Optional.ofNullable(type.cast(ReflectionUtils.getField(field, writer)));
  }

  static Object call(RedisCacheWriter writer, String name, Object... arguments) {
    return ReflectionUtils.invokeMethod(method(name), writer, arguments);
  }

  /** Removes the keys that fit a glob, and waits for that. Spring Data 4's clean may not wait. */
  static void cleanNow(RedisCacheWriter writer, String cache, byte[] glob) {
    if (method("invalidate") == null) {
      writer.clean(cache, glob);
    } else {
      call(writer, "invalidate", cache, glob);
    }
  }

  private static Method method(String name) {
    return ReflectionUtils.findMethod(RedisCacheWriter.class, name, (Class<?>[]) null);
  }
}
