package io.ullage.agent.transport;

import io.grpc.Status;
import io.grpc.stub.ServerCallStreamObserver;
import io.grpc.stub.StreamObserver;
import io.ullage.agent.threads.DropOldestQueue;
import java.util.function.BiFunction;

/** A response stream that takes items from any thread without blocking, and sends them as fast as the reader reads. */
public final class BufferedStream<T, M> {
    private final ServerCallStreamObserver<M> observer;
    private final DropOldestQueue<T> backlog;
    private final BiFunction<T, Long, M> toMessage;
    private boolean completed;

    /** @param toMessage is given an item and how many were dropped before it */
    public BufferedStream(StreamObserver<M> observer, int capacity, BiFunction<T, Long, M> toMessage) {
        this.observer = (ServerCallStreamObserver<M>) observer;
        this.toMessage = toMessage;
        backlog = new DropOldestQueue<>(capacity);
        this.observer.setOnReadyHandler(this::flush);
        this.observer.setOnCancelHandler(() -> {});
    }

    /** It also runs when the stream has been ended from this side. */
    public void onCancel(Runnable unsubscribe) {
        observer.setOnCloseHandler(unsubscribe);
        observer.setOnCancelHandler(unsubscribe);
    }

    public void add(T item) {
        backlog.add(item);
        flush();
    }

    /** Ends the stream with an error, in place of whatever is still to be sent. */
    public synchronized void fail(Status status) {
        if (!completed) {
            completed = true;
            observer.onError(status.asException());
        }
    }

    public void finish() {
        backlog.finish();
        flush();
    }

    private synchronized void flush() {
        while (!completed && observer.isReady()) {
            DropOldestQueue.Next<T> next = backlog.poll();
            if (next == null) {
                break;
            }
            observer.onNext(toMessage.apply(next.item(), next.dropped()));
        }
        if (backlog.isDrained() && !completed) {
            completed = true;
            observer.onCompleted();
        }
    }
}
