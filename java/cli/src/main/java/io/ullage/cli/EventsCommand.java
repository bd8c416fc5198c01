package io.ullage.cli;

import io.ullage.api.v1.EventRecord;
import io.ullage.api.v1.EventServiceGrpc;
import io.ullage.api.v1.EventsRequest;
import io.ullage.cli.output.EventView;
import io.ullage.cli.output.Terminal;
import io.ullage.core.failure.Failure;
import io.ullage.core.workload.Event;
import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(description = "Print the agent's decisions, with their reasons. With no agent, it reads the last one's log.")
final class EventsCommand extends Subcommand {
    @Option(names = "--follow", description = "Go on printing new ones.")
    private boolean follow;

    @Option(names = "--since", paramLabel = "D", description = "Only those of the last D, such as 1h.")
    private @Nullable Duration since;

    @Option(
            names = "--kind",
            paramLabel = "K",
            split = ",",
            description = "Only those of these kinds, such as evicted.")
    private List<String> kinds = List.of();

    private Instant from = Instant.MIN;

    @Override
    public Integer call() {
        List<String> known =
                Arrays.stream(Event.Kind.values()).map(Event.Kind::label).toList();
        if (!known.containsAll(kinds)) {
            throw Failure.badInput(
                    "--kind " + String.join(",", kinds) + " will not do; choose from " + String.join(", ", known));
        }
        from = since == null ? Instant.MIN : Instant.now().minus(since);
        try (var client = connect()) {
            return client.call(channel -> {
                var stub = EventServiceGrpc.newBlockingStub(channel);
                var request = EventsRequest.getDefaultInstance();
                printAll(follow ? stub.watch(request) : stub.list(request));
                return 0;
            });
        } catch (Failure e) {
            if (follow) {
                throw e;
            }
            storedEvents(e).stream().map(EventView::of).forEach(this::print);
            return 0;
        }
    }

    private void printAll(Iterator<EventRecord> events) {
        boolean read = true;
        while (read && events.hasNext()) {
            EventRecord event = events.next();
            if (event.getDropped() > 0) {
                Terminal.warn(event.getDropped() + " events were dropped, because they were not read in time");
            }
            read = print(EventView.of(event));
        }
    }

    /** Returns false once nobody reads any more. */
    private boolean print(EventView event) {
        boolean wanted = (kinds.isEmpty() || kinds.contains(event.kind()))
                && !Instant.parse(event.time()).isBefore(from);
        return !wanted || Terminal.print(globals().output.item(event, event::line));
    }
}
