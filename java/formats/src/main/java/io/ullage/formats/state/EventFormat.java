package io.ullage.formats.state;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.ullage.core.workload.Event;
import java.time.Instant;
import java.util.Locale;

/** The decision log. */
public final class EventFormat extends LogFormat<Event> {
    public EventFormat() {
        super("ullage-events", 3);
    }

    @Override
    void write(Event event, ObjectNode json) {
        json.put("time", event.time().toString())
                .put("kind", event.kind().label())
                .put("workload", event.workload())
                .put("reason", event.reason());
    }

    @Override
    Event read(JsonNode json) {
        return new Event(
                Instant.parse(json.required("time").asText()),
                Event.Kind.valueOf(json.required("kind").asText().toUpperCase(Locale.ROOT)),
                json.required("workload").textValue(),
                json.required("reason").asText());
    }
}
