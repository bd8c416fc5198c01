package io.ullage.agent.transport;

import io.grpc.Status;
import io.grpc.stub.ServerCallStreamObserver;
import io.grpc.stub.StreamObserver;
import io.ullage.core.failure.Failure;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** Results and failures, as gRPC carries them. */
public final class Replies {
    /** A failure with a status of its own. Any other is an invalid argument or a failed precondition. */
    public static final class WithStatus extends RuntimeException {
        private final transient Status status;

        public WithStatus(Status status, String message) {
            super(message);
            this.status = status.withDescription(message);
        }
    }

    private Replies() {}

    @SuppressWarnings("FutureReturnValueIgnored") // The observer gets both outcomes.
    public static <T> void reply(StreamObserver<T> observer, Supplier<CompletableFuture<T>> work) {
        ((ServerCallStreamObserver<T>) observer)
                .setOnCancelHandler(() -> {}); // Or a reply to a caller who left throws.
        guarded(
                observer,
                () -> work.get().whenComplete((result, error) -> {
                    if (error != null) {
                        observer.onError(statusOf(error).asException());
                    } else {
                        observer.onNext(result);
                        observer.onCompleted();
                    }
                }));
    }

    public static <T> void answer(StreamObserver<T> observer, Supplier<T> result) {
        reply(observer, () -> CompletableFuture.completedFuture(result.get()));
    }

    /** The reply to a call that is made to somebody else. */
    public static <T> CompletableFuture<T> awaited(Consumer<StreamObserver<T>> call) {
        var reply = new CompletableFuture<T>();
        call.accept(new StreamObserver<>() {
            @Override
            public void onNext(T value) {
                reply.complete(value);
            }

            @Override
            public void onError(Throwable error) {
                reply.completeExceptionally(error);
            }

            @Override
            public void onCompleted() {
                reply.completeExceptionally(
                        Status.INTERNAL.withDescription("no reply").asException());
            }
        });
        return reply;
    }

    public static void guarded(StreamObserver<?> observer, Runnable handler) {
        try {
            handler.run();
        } catch (RuntimeException e) {
            observer.onError(statusOf(e).asException());
        }
    }

    public static Status statusOf(Throwable error) {
        if (error instanceof CompletionException && error.getCause() != null) {
            return statusOf(error.getCause());
        }
        if (error instanceof WithStatus chosen) {
            return chosen.status;
        }
        boolean badInput = error instanceof Failure failure && failure.kind() == Failure.Kind.BAD_INPUT;
        return (badInput ? Status.INVALID_ARGUMENT : Status.FAILED_PRECONDITION)
                .withDescription(Failure.describe(error));
    }
}
