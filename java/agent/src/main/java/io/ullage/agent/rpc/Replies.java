package io.ullage.agent.rpc;

import io.grpc.Status;
import io.grpc.stub.ServerCallStreamObserver;
import io.grpc.stub.StreamObserver;
import io.ullage.core.failure.Failure;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.function.Supplier;

/** Results and failures, as gRPC carries them. */
final class Replies {
    private Replies() {}

    @SuppressWarnings("FutureReturnValueIgnored") // The observer gets both outcomes.
    static <T> void reply(StreamObserver<T> observer, Supplier<CompletableFuture<T>> work) {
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

    static void guarded(StreamObserver<?> observer, Runnable handler) {
        try {
            handler.run();
        } catch (RuntimeException e) {
            observer.onError(statusOf(e).asException());
        }
    }

    private static Status statusOf(Throwable error) {
        if (error instanceof CompletionException && error.getCause() != null) {
            return statusOf(error.getCause());
        }
        boolean badInput = error instanceof Failure failure && failure.kind() == Failure.Kind.BAD_INPUT;
        return (badInput ? Status.INVALID_ARGUMENT : Status.FAILED_PRECONDITION)
                .withDescription(Failure.describe(error));
    }
}
