package io.ullage.cli;

import io.ullage.api.v1.EventRecord;
import io.ullage.api.v1.EventServiceGrpc;
import io.ullage.api.v1.EventsRequest;
import io.ullage.cli.output.Terminal;
import io.ullage.core.workload.Event;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.Iterator;
import java.util.Locale;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(description = "Print the agent's decisions, with their reasons.")
final class EventsCommand implements Callable<Integer> {
    private static final DateTimeFormatter TIME = DateTimeFormatter.ofPattern("uuuu-MM-dd'T'HH:mm:ss.SSSX", Locale.ROOT)
            .withZone(ZoneOffset.UTC);

    record View(String time, String kind, @Nullable String workload, String reason) {
        static View of(Event event) {
            return new View(TIME.format(event.time()), event.kind().label(), event.workload(), event.reason());
        }

        static View of(EventRecord event) {
            return new View(
                    TIME.format(Instant.ofEpochMilli(event.getTimeUnixMillis())),
                    event.getKind(),
                    event.getWorkload().isEmpty() ? null : event.getWorkload(),
                    event.getReason());
        }

        String line() {
            return Terminal.harmless(
                            "%s  %-8s  %s%s".formatted(time, kind, workload == null ? "" : workload + ": ", reason))
                    + "\n";
        }
    }

    private final Globals globals;

    @Option(names = "--follow", description = "Go on printing new ones.")
    private boolean follow;

    EventsCommand(Globals globals) {
        this.globals = globals;
    }

    @Override
    public Integer call() {
        try (var client = new AgentClient(globals.runDir())) {
            return client.call(channel -> {
                var stub = EventServiceGrpc.newBlockingStub(channel);
                print(
                        follow
                                ? stub.watch(EventsRequest.getDefaultInstance())
                                : stub.list(EventsRequest.getDefaultInstance()));
                return 0;
            });
        }
    }

    private void print(Iterator<EventRecord> events) {
        boolean read = true;
        while (read && events.hasNext()) {
            EventRecord event = events.next();
            if (event.getDropped() > 0) {
                Terminal.tell(event.getDropped() + " events were dropped, because they were not read in time");
            }
            View view = View.of(event);
            read = Terminal.print(globals.output.item(view, view::line));
        }
    }
}
