package dev.unstale.spring;

import java.nio.charset.StandardCharsets;
import org.springframework.core.NestedExceptionUtils;
import org.springframework.core.io.ClassPathResource;
import org.springframework.data.redis.connection.RedisConnection;
import org.springframework.data.redis.connection.RedisConnectionFactory;
import org.springframework.data.redis.connection.ReturnType;
import org.springframework.data.redis.core.script.RedisScript;

/** The Lua that unstale's clients share. Each file states its arguments and its reply. */
enum Script {
  CLAIM("claim.lua", ReturnType.MULTI),
  STORE("store.lua", ReturnType.INTEGER),
  RENEW("renew.lua", ReturnType.INTEGER),
  RELEASE("release.lua", ReturnType.INTEGER);

  private final byte[] text;
  private final String digest;
  private final ReturnType reply;

  Script(String file, ReturnType reply) {
    RedisScript<?> script = RedisScript.of(new ClassPathResource(file, Script.class));
    this.text = script.getScriptAsString().getBytes(StandardCharsets.UTF_8);
    this.digest = script.getSha1();
    this.reply = reply;
  }

  /** Runs on a key and its lease. An argument is sent as its text, unless it is bytes. */
  <T> T run(RedisConnectionFactory redis, String key, Object... arguments) {
    byte[][] words = new byte[2 + arguments.length][];
    words[0] = Names.bytes(Names.lease(key));
    words[1] = Names.bytes(key);
    for (int i = 0; i < arguments.length; i++) {
      words[2 + i] =
          arguments[i] instanceof byte[] bytes
              ? bytes
              : arguments[i].toString().getBytes(StandardCharsets.UTF_8);
    }
    try (RedisConnection connection = redis.getConnection()) {
      try {
        return connection.scriptingCommands().evalSha(digest, reply, 2, words);
      } catch (RuntimeException e) {
        if (!NestedExceptionUtils.getMostSpecificCause(e).toString().contains("NOSCRIPT")) {
          throw e;
        }
        return connection.scriptingCommands().eval(text, reply, 2, words);
      }
    }
  }
}
