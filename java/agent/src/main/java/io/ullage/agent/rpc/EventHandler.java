package io.ullage.agent.rpc;

import io.grpc.stub.StreamObserver;
import io.ullage.agent.state.EventLog;
import io.ullage.agent.transport.BufferedStream;
import io.ullage.agent.transport.Replies;
import io.ullage.api.v1.EventRecord;
import io.ullage.api.v1.EventServiceGrpc;
import io.ullage.api.v1.EventsRequest;
import io.ullage.core.workload.Event;
import java.util.Objects;

/** {@code ullage.v1.EventService}. */
public final class EventHandler extends EventServiceGrpc.EventServiceImplBase {
    private final EventLog events;

    public EventHandler(EventLog events) {
        this.events = events;
    }

    @Override
    public void list(EventsRequest request, StreamObserver<EventRecord> observer) {
        BufferedStream<Event, EventRecord> outbox = outbox(observer);
        events.recent().forEach(outbox::add);
        outbox.finish();
    }

    @Override
    public void watch(EventsRequest request, StreamObserver<EventRecord> observer) {
        BufferedStream<Event, EventRecord> outbox = outbox(observer);
        Replies.guarded(observer, () -> outbox.onCancel(events.replayAndSubscribe(outbox::add)));
    }

    static BufferedStream<Event, EventRecord> outbox(StreamObserver<EventRecord> observer) {
        return new BufferedStream<>(observer, EventLog.KEPT, EventHandler::record);
    }

    static EventRecord record(Event event, long dropped) {
        return EventRecord.newBuilder()
                .setTimeUnixMillis(event.time().toEpochMilli())
                .setKind(event.kind().label())
                .setWorkload(Objects.requireNonNullElse(event.workload(), ""))
                .setReason(event.fullReason())
                .setDropped(dropped)
                .build();
    }
}
