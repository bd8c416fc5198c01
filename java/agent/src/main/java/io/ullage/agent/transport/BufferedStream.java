package io.ullage.agent.transport;

import com.google.protobuf.MessageLite;
import io.grpc.Status;
import io.grpc.stub.ServerCallStreamObserver;
import io.grpc.stub.StreamObserver;
import io.ullage.agent.threads.DropOldestQueue;
import java.util.concurrent.Semaphore;
import java.util.function.BiFunction;

/** A response stream that takes items from any thread without blocking, and sends them as fast as the reader reads. */
public final class BufferedStream<T, M> {
    /** gRPC holds this much for any stream. */
    private static final int SMALL_BYTES = 32 << 10;

    /**
     * A message waits in direct memory until its reader has taken it, and the whole process has only so much of that.
     */
    private static final Semaphore ROOM_FOR_UNREAD = new Semaphore(32 << 20);

    private final ServerCallStreamObserver<M> observer;
    private final DropOldestQueue<T> backlog;
    private final BiFunction<T, Long, M> toMessage;
    private boolean completed;
    private int unreadBytes;

    /** @param toMessage is given an item and how many were dropped before it */
    public BufferedStream(StreamObserver<M> observer, int capacity, BiFunction<T, Long, M> toMessage) {
        this.observer = (ServerCallStreamObserver<M>) observer;
        this.toMessage = toMessage;
        backlog = new DropOldestQueue<>(capacity);
        this.observer.setOnReadyHandler(this::flush);
        onCancel(() -> {});
    }

    /** It also runs when the stream has been ended from this side. */
    public void onCancel(Runnable unsubscribe) {
        Runnable onEnd = () -> {
            unsubscribe.run();
            end();
        };
        observer.setOnCloseHandler(onEnd);
        observer.setOnCancelHandler(onEnd);
    }

    private synchronized void end() {
        completed = true;
        giveRoomBack();
    }

    private void giveRoomBack() {
        ROOM_FOR_UNREAD.release(unreadBytes);
        unreadBytes = 0;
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
            giveRoomBack();
            DropOldestQueue.Next<T> next = backlog.poll();
            if (next == null) {
                break;
            }
            M message = toMessage.apply(next.item(), next.dropped());
            int bytes = message instanceof MessageLite known ? known.getSerializedSize() : 0;
            if (bytes > SMALL_BYTES && !ROOM_FOR_UNREAD.tryAcquire(bytes)) {
                fail(Status.RESOURCE_EXHAUSTED.withDescription(
                        "the readers of streams have left too much unread; close some, and try again"));
                return;
            }
            unreadBytes = bytes > SMALL_BYTES ? bytes : 0;
            observer.onNext(message);
        }
        if (backlog.isDrained() && !completed) {
            completed = true;
            observer.onCompleted();
        }
    }
}
