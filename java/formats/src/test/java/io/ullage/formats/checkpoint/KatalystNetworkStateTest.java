package io.ullage.formats.checkpoint;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class KatalystNetworkStateTest {
    private static Path real(String name) {
        Path file = Path.of(System.getProperty("ullage.checkout"), "../shared/data/katalyst-checkpoints", name);
        assumeTrue(Files.exists(file), "Katalyst's checkpoints are not in ../shared");
        return file;
    }

    @ParameterizedTest
    @ValueSource(strings = {"no-nics", "one-nic-idle", "two-nics-three-pods", "edge-cases", "v0.5.47-one-pod"})
    void verifiesAndWritesAgainWhatKatalystWrote(String name) throws IOException {
        String text = Files.readString(real(name + ".json"));
        JsonNode tree = new ObjectMapper().readTree(text);

        assertThat(KatalystNetworkState.of(tree).dump()).isEqualTo(Files.readString(real(name + ".dump.txt")));
        assertThat(Checkpoint.rewrite(name, tree.toPrettyString().getBytes(UTF_8), "katalyst-network"))
                .isEqualTo(text);
        for (KatalystEntry layout : KatalystEntry.values()) {
            Checkpoint converted = Checkpoint.parse(
                    name,
                    Checkpoint.rewrite(name, text.getBytes(UTF_8), layout.format)
                            .getBytes(UTF_8));
            assertThat(converted.problem()).isNull();
            assertThat(converted.holdings())
                    .hasSameSizeAs(Checkpoint.parse(name, text.getBytes(UTF_8)).holdings());
        }
        assertThat(Checkpoint.parse(name, text.replace("static", "other").getBytes(UTF_8))
                        .problem())
                .isEqualTo("its checksum is wrong");
    }

    @Test
    void ordersAndEscapesAsGoDoes() {
        ObjectNode map = JsonNodeFactory.instance
                .objectNode()
                .put("\uD83D\uDE00", "\u2028\b")
                .put("\uFF5E", "<");

        assertThat(KatalystEntry.jsonMap(map, value -> KatalystEntry.quote(value.asText())))
                .isEqualTo("{\"\uFF5E\":\"\\u003c\",\"\uD83D\uDE00\":\"\\u2028\\u0008\"}");
    }
}
