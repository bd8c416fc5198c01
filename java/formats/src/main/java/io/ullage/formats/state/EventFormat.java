package io.ullage.formats.state;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.ullage.core.workload.Event;
import io.ullage.core.workload.Ranking;
import java.time.Instant;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The decision log. Before version 4 the ranking and the level were only words in the reason. */
public final class EventFormat extends LogFormat<Event> {
    private static final Pattern WORDED_RANKING =
            Pattern.compile("(.*?)\\. The ranking: (.*?)(?:, and (\\d{1,9}) more)?", Pattern.DOTALL);

    public EventFormat() {
        super("ullage-events", 4);
    }

    @Override
    void write(Event event, ObjectNode json) {
        json.put("time", event.time().toString())
                .put("kind", event.kind().label())
                .put("workload", event.workload())
                .put("reason", event.reason())
                .put("batch", event.batch());
        if (!event.ranking().equals(Ranking.NONE)) {
            event.ranking()
                    .leaders()
                    .forEach(json.put("others", event.ranking().others()).putArray("ranking")::add);
        }
    }

    @Override
    Event read(JsonNode json) {
        var event = new Event(
                Instant.parse(string(json, "time")),
                Event.Kind.valueOf(string(json, "kind").toUpperCase(Locale.ROOT)),
                json.required("workload").textValue(),
                string(json, "reason"),
                new Ranking(
                        list(json.path("ranking"), JsonNode::asText),
                        json.path("others").asInt()),
                json.path("batch").asBoolean());
        return json.has("batch") ? event : migrate(event);
    }

    private static Event migrate(Event old) {
        Matcher parts = WORDED_RANKING.matcher(old.reason());
        boolean batch = old.kind() == Event.Kind.ADMITTED && old.reason().contains("as reclaimed");
        if (!parts.matches()) {
            return new Event(old.time(), old.kind(), old.workload(), old.reason(), Ranking.NONE, batch);
        }
        int others = Integer.parseInt(Objects.requireNonNullElse(parts.group(3), "0"));
        var ranking = new Ranking(List.of(parts.group(2).split("(?<=\\)), ")), others);
        return new Event(old.time(), old.kind(), old.workload(), parts.group(1), ranking, batch);
    }
}
