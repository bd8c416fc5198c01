package io.ullage.agent.rpc;

import io.grpc.stub.StreamObserver;
import io.ullage.agent.conductor.Conductor;
import io.ullage.agent.transport.Replies;
import io.ullage.api.v1.LendingRequest;
import io.ullage.api.v1.LendingServiceGrpc;
import io.ullage.api.v1.LendingState;

/** {@code ullage.v1.LendingService}. */
public final class LendingHandler extends LendingServiceGrpc.LendingServiceImplBase {
    private final Conductor conductor;

    public LendingHandler(Conductor conductor) {
        this.conductor = conductor;
    }

    @Override
    public void pause(LendingRequest request, StreamObserver<LendingState> observer) {
        set(true, observer);
    }

    @Override
    public void resume(LendingRequest request, StreamObserver<LendingState> observer) {
        set(false, observer);
    }

    private void set(boolean paused, StreamObserver<LendingState> observer) {
        Replies.reply(
                observer,
                () -> conductor
                        .setPaused(paused)
                        .thenApply(done ->
                                LendingState.newBuilder().setPaused(paused).build()));
    }
}
