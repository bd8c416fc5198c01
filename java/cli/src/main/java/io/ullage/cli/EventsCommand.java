package io.ullage.cli;

import io.ullage.api.v1.EventRecord;
import io.ullage.api.v1.EventServiceGrpc;
import io.ullage.api.v1.EventsRequest;
import io.ullage.cli.client.AgentClient;
import io.ullage.cli.output.EventView;
import io.ullage.cli.output.Terminal;
import java.util.Iterator;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(description = "Print the agent's decisions, with their reasons.")
final class EventsCommand implements Callable<Integer> {

    private final GlobalOptions globals;

    @Option(names = "--follow", description = "Go on printing new ones.")
    private boolean follow;

    EventsCommand(GlobalOptions globals) {
        this.globals = globals;
    }

    @Override
    public Integer call() {
        try (var client = new AgentClient(globals.agentDir())) {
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
                Terminal.warn(event.getDropped() + " events were dropped, because they were not read in time");
            }
            EventView view = EventView.of(event);
            read = Terminal.print(globals.output.item(view, view::line));
        }
    }
}
