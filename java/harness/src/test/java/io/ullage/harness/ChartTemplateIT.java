package io.ullage.harness;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.ullage.harness.cluster.ChartRelease;
import io.ullage.harness.cluster.ControlPlane;
import java.io.IOException;
import java.nio.file.Files;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The chart as tools that render it see it, with no cluster. */
class ChartTemplateIT {
    @ParameterizedTest
    @CsvSource({
        "v1, MutatingWebhookConfiguration, MutatingAdmissionPolicy",
        "admissionregistration.k8s.io/v1beta1/MutatingAdmissionPolicy, MutatingAdmissionPolicy, MutatingWebhookConfiguration"
    })
    void theRulesFollowTheApiVersions(String served, String rendered, String absent) throws IOException {
        assumeTrue(ControlPlane.isAvailable(), ControlPlane.REQUIREMENT);
        try (var box = new Sandbox(null)) {
            assertThat(box.finish(
                                    ControlPlane.program("helm"),
                                    "template",
                                    ChartRelease.CHART.toString(),
                                    "--api-versions",
                                    served,
                                    "--set",
                                    "image=none",
                                    "-f",
                                    Sandbox.CHECKOUT
                                            .resolve("examples/kubernetes/values.yaml")
                                            .toString())
                            .out())
                    .contains("kind: " + rendered)
                    .doesNotContain("kind: " + absent);
        }
    }

    @Test
    void theSchemaHasJustTheAgentsSettings() throws IOException {
        JsonNode schema = new ObjectMapper()
                .readTree(ChartRelease.CHART.resolve("values.schema.json").toFile());
        List<String> settings =
                Files.readAllLines(Sandbox.CHECKOUT.resolve("java/harness/src/test/resources/public-surface.txt"))
                        .stream()
                        .filter(line -> line.startsWith("setting "))
                        .map(line -> line.replace("setting ", ".").replace("/PATH", "NAME"))
                        .toList();

        assertThat(keysOf("", schema.at("/definitions/settings"))).containsExactlyInAnyOrderElementsOf(settings);
    }

    private static Stream<String> keysOf(String path, JsonNode schema) {
        if (schema.isEmpty()) {
            return Stream.of(path);
        }
        JsonNode others = schema.required("additionalProperties");
        return others.isObject()
                ? keysOf(path + ".NAME", others)
                : schema.get("properties")
                        .propertyStream()
                        .flatMap(key -> keysOf(path + "." + key.getKey(), key.getValue()));
    }
}
