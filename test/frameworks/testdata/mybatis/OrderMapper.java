package com.example.shop;

import org.apache.ibatis.annotations.CacheNamespace;
import org.apache.ibatis.annotations.Select;
import org.mybatis.caches.redis.RedisCache;

/** Joins the table of another mapper. */
@CacheNamespace(implementation = RedisCache.class)
interface OrderMapper {
  @Select("SELECT u.name FROM orders o JOIN users u ON u.id = o.user_id WHERE o.id = #{id}")
  String buyer(long id);
}
