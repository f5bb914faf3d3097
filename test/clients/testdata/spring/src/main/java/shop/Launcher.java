package shop;

import java.io.IOException;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.logging.LoggingSystem;
import org.springframework.context.ConfigurableApplicationContext;

/** Starts instances of the application on request, which is much quicker than a JVM for each. */
public final class Launcher {
  private Launcher() {}

  /** Listens on the port that is the only argument. */
  public static void main(String[] arguments) throws IOException {
    // Boot mutes the whole JVM's log while it sets logging up for an application. That would lose
    // the warnings of the others, which come only once a minute. So logback.xml alone sets it up.
    System.setProperty(LoggingSystem.SYSTEM_PROPERTY, LoggingSystem.NONE);
    Map<String, ConfigurableApplicationContext> running = new ConcurrentHashMap<>();
    Http.serve(
        Integer.parseInt(arguments[0]),
        (action, query) -> {
          if (action.equals("start")) {
            String[] flags = query.get("flags").split(" ");
            // Boot keeps some state for the whole JVM, and is not made for two starts at once.
            synchronized (running) {
              running.put(query.get("name"), SpringApplication.run(Shop.class, flags));
            }
          } else if (action.equals("stop")) {
            running.remove(query.get("name")).close();
          }
          return "";
        });
  }
}
