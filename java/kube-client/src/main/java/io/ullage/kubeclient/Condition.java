package io.ullage.kubeclient;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.time.Instant;
import java.time.temporal.ChronoUnit;

/** One of the conditions in an object's status. */
public record Condition(String type, boolean holds, String reason, String message) {
    /** Returns it as an item for a patch by name. */
    public ObjectNode toJson(Instant since) {
        return ApiServer.object()
                .put("type", type)
                .put("status", holds ? "True" : "False")
                .put("reason", reason)
                .put("message", message)
                .put("lastTransitionTime", since.truncatedTo(ChronoUnit.SECONDS).toString());
    }

    public boolean isShownBy(JsonNode object) {
        return object.at("/status/conditions")
                .valueStream()
                .anyMatch(shown -> equals(new Condition(
                        shown.path("type").asText(),
                        shown.path("status").asText().equals("True"),
                        shown.path("reason").asText(),
                        shown.path("message").asText())));
    }
}
