package dev.unstale.spring;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import com.google.gson.Gson;
import com.google.gson.JsonObject;
import com.google.gson.JsonParseException;
import dev.unstale.spring.Settings.Owner;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.springframework.core.io.ClassPathResource;

/** The examples on which all clients agree. */
class VectorsTest {
  record Vectors(List<Name> names, Published settings) {}

  record Name(String key, int slot, String lease, List<String> copies) {}

  record Published(
      String stateId,
      JsonObject stored,
      List<Owned> owners,
      List<Located> records,
      long shortestTtlMillis,
      long longestTtlMillis,
      List<String> refused) {}

  record Owned(String key, String rule, boolean ambiguous, int copies) {}

  record Located(int slot, String name) {}

  private final Vectors vectors;
  private final Settings settings;

  VectorsTest() throws IOException {
    String text = new ClassPathResource("vectors.json").getContentAsString(StandardCharsets.UTF_8);
    vectors = new Gson().fromJson(text, Vectors.class);
    settings = new Settings(vectors.settings.stateId, vectors.settings.stored.toString());
  }

  @Test
  void names() {
    for (Name want : vectors.names) {
      List<String> copies = List.of(Names.copy(want.key, 1), Names.copy(want.key, 2));
      assertEquals(want, new Name(want.key, Names.slot(want.key), Names.lease(want.key), copies));
    }
  }

  @Test
  void owners() {
    for (Owned want : vectors.settings.owners) {
      Owner owner = settings.ownerOf(want.key);
      assertEquals(
          want,
          owner == null
              ? new Owned(want.key, null, false, 0)
              : new Owned(want.key, owner.rule(), owner.ambiguous(), owner.copies()));
    }
  }

  @Test
  void records() {
    for (Located want : vectors.settings.records) {
      assertEquals(want.name, settings.freshnessKey(want.slot));
    }
  }

  @Test
  void ttl() {
    Owner owner = settings.ownerOf("item:1");
    LongSummaryStatistics drawn =
        LongStream.generate(() -> owner.drawTtlMillis(null)).limit(1000).summaryStatistics();
    assertEquals(vectors.settings.shortestTtlMillis, drawn.getMin());
    assertEquals(vectors.settings.longestTtlMillis, drawn.getMax());
  }

  @Test
  void refusedSettings() {
    for (String text : vectors.settings.refused) {
      assertThrows(JsonParseException.class, () -> new Settings("shop", text), text);
    }
  }
}
