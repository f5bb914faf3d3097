package shop;

import java.util.ArrayList;
import org.springframework.cache.annotation.Cacheable;
import org.springframework.data.redis.core.RedisTemplate;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.stereotype.Service;

/** The keys of config/samples/spring-cache.yaml. */
@Service
class Users {
  private final JdbcTemplate database;
  private final RedisTemplate<Object, Object> redisTemplate;

  Users(JdbcTemplate database, RedisTemplate<Object, Object> redisTemplate) {
    this.database = database;
    this.redisTemplate = redisTemplate;
  }

  @Cacheable("users")
  String find(long id) {
    return city(id);
  }

  @Cacheable("users")
  String find(long tenantId, String name) {
    String query = "SELECT city FROM users WHERE tenant_id = ? AND name = ?";
    return database.queryForObject(query, String.class, tenantId, name);
  }

  @Cacheable("users")
  ArrayList<String> findAll() {
    String query = "SELECT city FROM users ORDER BY id";
    return new ArrayList<>(database.queryForList(query, String.class));
  }

  Object findByHand(long id) {
    redisTemplate.opsForValue().setIfAbsent("user:" + id, city(id));
    return redisTemplate.opsForValue().get("user:" + id);
  }

  private String city(long id) {
    return database.queryForObject("SELECT city FROM users WHERE id = ?", String.class, id);
  }
}
