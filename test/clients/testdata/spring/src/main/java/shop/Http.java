package shop;

import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.Executors;
import java.util.function.BiFunction;
import org.springframework.core.NestedExceptionUtils;

/** Answers GET /ACTION?NAME=VALUE on loopback. */
final class Http {
  private Http() {}

  static HttpServer serve(int port, BiFunction<String, Map<String, String>, Object> handler)
      throws IOException {
    HttpServer server =
        HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), port), 100);
    server.setExecutor(Executors.newCachedThreadPool());
    server.createContext(
        "/",
        exchange -> {
          Map<String, String> query = new HashMap<>();
          for (String pair : exchange.getRequestURI().getQuery().replace('+', ' ').split("&")) {
            query.put(pair.split("=", 2)[0], pair.split("=", 2)[1]);
          }
          int status = 200;
          Object answer;
          try {
            answer = handler.apply(exchange.getRequestURI().getPath().substring(1), query);
          } catch (RuntimeException | LinkageError e) {
            e.printStackTrace();
            status = 500;
            answer = e + ": " + NestedExceptionUtils.getMostSpecificCause(e);
          }
          exchange.sendResponseHeaders(status, 0);
          exchange.getResponseBody().write(String.valueOf(answer).getBytes(StandardCharsets.UTF_8));
          exchange.close();
        });
    server.start();
    return server;
  }
}
