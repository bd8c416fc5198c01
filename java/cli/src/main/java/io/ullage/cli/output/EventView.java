package io.ullage.cli.output;

import io.ullage.api.v1.EventRecord;
import io.ullage.core.workload.Event;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** An entry of the decision log, as it is printed. */
public record EventView(String time, String kind, @Nullable String workload, String reason) {
    private static final DateTimeFormatter TIME = DateTimeFormatter.ofPattern("uuuu-MM-dd'T'HH:mm:ss.SSSX", Locale.ROOT)
            .withZone(ZoneOffset.UTC);

    public static EventView of(Event event) {
        return new EventView(TIME.format(event.time()), event.kind().label(), event.workload(), event.fullReason());
    }

    public static EventView of(EventRecord event) {
        return new EventView(
                timeOf(event.getTimeUnixMillis()),
                event.getKind(),
                event.getWorkload().isEmpty() ? null : event.getWorkload(),
                event.getReason());
    }

    public static String timeOf(long unixMillis) {
        return TIME.format(Instant.ofEpochMilli(unixMillis));
    }

    public String line() {
        return Terminal.harmless(
                        "%s  %-8s  %s%s".formatted(time, kind, workload == null ? "" : workload + ": ", reason))
                + "\n";
    }
}
