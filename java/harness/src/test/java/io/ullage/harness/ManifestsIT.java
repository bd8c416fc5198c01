package io.ullage.harness;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.dataformat.yaml.YAMLMapper;
import io.ullage.core.failure.Failure;
import io.ullage.core.workload.PodResources;
import io.ullage.formats.kubernetes.ApiPod;
import io.ullage.formats.manifest.Manifests;
import io.ullage.harness.ManifestGenerator.Manifest;
import io.ullage.harness.cluster.ControlPlane;
import io.ullage.kubeclient.ApiServer;
import java.io.ByteArrayInputStream;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Generated manifests go to a real API server's dry run, and what it accepts goes to {@code plan}. */
@Timeout(300)
class ManifestsIT {
    private static final int MANIFESTS = Integer.getInteger("manifests.count", 1000);
    private static final long SEED = Long.getLong("manifests.seed", 1);

    @Test
    void planAcceptsWhatTheApiServerAccepts() throws Exception {
        assumeTrue(ControlPlane.isAvailable(), ControlPlane.REQUIREMENT);
        try (var box = new Sandbox(null);
                var plane = new ControlPlane(box)) {
            var generator = new ManifestGenerator(SEED);
            List<Manifest> accepted = new ArrayList<>();
            List<String> disagreements = new ArrayList<>();
            for (int number = 0; number < MANIFESTS; number++) {
                Manifest manifest = generator.next(number);
                ApiServer.Reply reply =
                        plane.api.post(manifest.collection() + "?dryRun=All&fieldValidation=Strict", manifest.object());
                // As on GKE, a critical priority needs a quota, and the server calls the lack of one its own fault.
                if (!reply.message().startsWith("insufficient quota")) {
                    assertThat(reply.status()).as(reply.message()).isIn(201, 400, 403, 422);
                }
                if (reply.isOk()) {
                    accepted.add(manifest);
                    compare(manifest, reply.body(), disagreements);
                }
            }
            assertThat(disagreements).isEmpty();
            assertThat(accepted).hasSizeBetween(MANIFESTS / 3, MANIFESTS - 1);
            assertThat(accepted.stream().map(Manifest::collection).distinct()).hasSameSizeAs(ManifestGenerator.KINDS);

            var yaml = new StringBuilder();
            for (Manifest manifest : accepted) {
                yaml.append(new YAMLMapper().writeValueAsString(manifest.object()));
            }
            Files.writeString(box.directory.resolve("all.yaml"), yaml);
            Sandbox.Outcome plan = box.ullage("plan", "-f", "all.yaml", "-o", "json");

            assertThat(plan.status()).as(plan.err()).isOne();
            assertThat(new ObjectMapper().readTree(plan.out()).get("pods"))
                    .map(pod -> pod.get("name").asText())
                    .hasSize(accepted.stream().mapToInt(Manifest::pods).sum())
                    .doesNotHaveDuplicates();
        }
    }

    /** The server fills in a bare pod's defaults and class, so those are compared too. */
    private static void compare(Manifest manifest, JsonNode stored, List<String> disagreements) {
        List<Manifests.Entry> entries;
        try {
            byte[] json = manifest.object().toString().getBytes(UTF_8);
            entries = new Manifests()
                    .add("f", new ByteArrayInputStream(json))
                    .contents()
                    .entries();
        } catch (Failure e) {
            disagreements.add(e.getMessage() + ": " + manifest.object());
            return;
        }
        if (entries.size() != manifest.pods()) {
            disagreements.add(entries.size() + " pods: " + manifest.object());
        } else if (hasTrueClass(stored) && entries.get(0).refusal() == null) {
            PodResources ours = entries.get(0).pod().resources();
            String expected = stored.at("/status/qosClass").asText() + requestsOf(ApiPod.demand(stored.get("spec")));
            String found = ours.qosClass().label() + requestsOf(ours);
            if (!found.equals(expected)) {
                disagreements.add(found + " for " + expected + ": " + manifest.object());
            }
        }
    }

    /** The server of 1.34 calls any pod with an empty {@code spec.resources} BestEffort. Ullage does not follow it. */
    private static boolean hasTrueClass(JsonNode stored) {
        JsonNode whole = stored.at("/spec/resources");
        return stored.path("status").has("qosClass") && (whole.isMissingNode() || !whole.isEmpty());
    }

    private static String requestsOf(PodResources demand) {
        return List.of("cpu", "memory").stream()
                .map(resource -> " " + demand.request(resource))
                .collect(Collectors.joining());
    }
}
