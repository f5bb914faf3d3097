package com.example.shop;

import org.apache.ibatis.annotations.CacheNamespace;
import org.apache.ibatis.annotations.Select;
import org.mybatis.caches.redis.RedisCache;

/** Reads one table. */
@CacheNamespace(implementation = RedisCache.class)
interface UserMapper {
  @Select("SELECT name FROM users WHERE id = #{id}")
  String name(long id);
}
