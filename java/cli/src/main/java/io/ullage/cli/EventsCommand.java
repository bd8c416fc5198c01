package io.ullage.cli;

import io.ullage.api.v1.EventRecord;
import io.ullage.api.v1.EventServiceGrpc;
import io.ullage.api.v1.EventsRequest;
import io.ullage.cli.output.EventView;
import io.ullage.cli.output.Terminal;
import java.util.Iterator;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(description = "Print the agent's decisions, with their reasons.")
final class EventsCommand extends Subcommand {

    @Option(names = "--follow", description = "Go on printing new ones.")
    private boolean follow;

    @Override
    public Integer call() {
        try (var client = connect()) {
            return client.call(channel -> {
                var stub = EventServiceGrpc.newBlockingStub(channel);
                var request = EventsRequest.getDefaultInstance();
                printAll(follow ? stub.watch(request) : stub.list(request));
                return 0;
            });
        }
    }

    private void printAll(Iterator<EventRecord> events) {
        boolean read = true;
        while (read && events.hasNext()) {
            EventRecord event = events.next();
            if (event.getDropped() > 0) {
                Terminal.warn(event.getDropped() + " events were dropped, because they were not read in time");
            }
            EventView view = EventView.of(event);
            read = Terminal.print(globals().output.item(view, view::line));
        }
    }
}
