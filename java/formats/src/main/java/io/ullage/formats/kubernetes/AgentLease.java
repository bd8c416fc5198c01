package io.ullage.formats.kubernetes;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.time.DateTimeException;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.Locale;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The Lease by which an agent shows that it lives, and what it does. It has the name of the agent's node. */
public record AgentLease(String node, Instant renewed, Duration duration, Report report) {
    public static final String LABEL = "ullage.io/agent";

    private static final String ANNOTATION = "ullage.io/report";
    private static final ObjectMapper JSON =
            new ObjectMapper().disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES);
    private static final DateTimeFormatter MICRO_TIME = DateTimeFormatter.ofPattern(
                    "uuuu-MM-dd'T'HH:mm:ss.SSSSSSX", Locale.ROOT)
            .withZone(ZoneOffset.UTC);

    /**
     * @param figures null in the agent's first seconds
     * @param problem why the newest settings are not in force, if they are not
     */
    public record Report(
            String pool,
            boolean lending,
            String version,
            @Nullable Figures figures,
            @Nullable String problem) {}

    /**
     * What is lendable includes what is lent, which is what batch uses.
     *
     * @param evictedPods in the last 24 hours
     */
    public record Figures(
            long lendableCpuMillis,
            long lendableMemoryBytes,
            long lentCpuMillis,
            long lentMemoryBytes,
            long batchPods,
            long squeezedPods,
            long evictedPods) {
        public static final Figures NONE = new Figures(0, 0, 0, 0, 0, 0, 0);

        public Figures plus(Figures other) {
            return new Figures(
                    lendableCpuMillis + other.lendableCpuMillis,
                    lendableMemoryBytes + other.lendableMemoryBytes,
                    lentCpuMillis + other.lentCpuMillis,
                    lentMemoryBytes + other.lentMemoryBytes,
                    batchPods + other.batchPods,
                    squeezedPods + other.squeezedPods,
                    evictedPods + other.evictedPods);
        }
    }

    public static String collectionIn(String namespace) {
        return "/apis/coordination.k8s.io/v1/namespaces/" + namespace + "/leases";
    }

    /** Returns nothing for a Lease that is no agent's. */
    public static Optional<AgentLease> read(JsonNode lease) {
        try {
            return Optional.ofNullable(JSON.readValue(
                            lease.at("/metadata/annotations").path(ANNOTATION).asText("null"), Report.class))
                    .filter(report -> report.pool() != null)
                    .map(report -> new AgentLease(
                            lease.at("/metadata/name").asText(),
                            Instant.parse(lease.at("/spec/renewTime").asText()),
                            Duration.ofSeconds(
                                    lease.at("/spec/leaseDurationSeconds").asLong()),
                            report));
        } catch (JsonProcessingException | DateTimeException unreadable) {
            return Optional.empty();
        }
    }

    public ObjectNode toJson() {
        ObjectNode lease = JSON.createObjectNode();
        ObjectNode metadata = lease.putObject("metadata").put("name", node);
        metadata.putObject("labels").put(LABEL, "true");
        metadata.putObject("annotations")
                .put(ANNOTATION, JSON.valueToTree(report).toString());
        lease.putObject("spec")
                .put("holderIdentity", node)
                .put("leaseDurationSeconds", duration.toSeconds())
                .put("renewTime", MICRO_TIME.format(renewed));
        return lease;
    }

    public boolean isStaleAt(Instant now) {
        return now.isAfter(renewed.plus(duration));
    }
}
