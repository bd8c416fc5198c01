package io.ullage.agent.launch;

import io.grpc.netty.shaded.io.netty.buffer.Unpooled;
import io.grpc.netty.shaded.io.netty.channel.Channel;
import io.grpc.netty.shaded.io.netty.channel.ChannelFutureListener;
import io.ullage.agent.actuator.RunningWorkload;
import io.ullage.agent.conductor.Snapshot;
import io.ullage.agent.queue.Launcher;
import io.ullage.agent.rpc.PodStatusMapper;
import io.ullage.api.v1.PodStatus;
import io.ullage.core.failure.Failure;
import io.ullage.core.job.AttemptEnd;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Container;
import io.ullage.core.workload.WorkloadNames;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Writes the orders for one launcher. Any thread may call it, and the work is done on the connection's. */
@SuppressWarnings("FutureReturnValueIgnored") // A write that fails shows as the end of the connection.
final class OrderWriter implements Launcher {
    private final Channel channel;
    private final LaunchContext context;
    private List<String> warnings = List.of();
    private @Nullable Function<Allocation, CompletableFuture<String>> inPlaceOfExec;
    private int sent;

    OrderWriter(Channel channel, LaunchContext context) {
        this.channel = channel;
        this.context = context;
    }

    /** These are printed just before the command's first attempt. */
    void warnOnExec(List<String> all) {
        warnings = all;
    }

    /** For {@code --pid}, where the launcher only prints what the action gives. */
    void inPlaceOfExec(Function<Allocation, CompletableFuture<String>> action) {
        inPlaceOfExec = action;
    }

    /** Returns how many orders have been written. Call it on the connection's thread. */
    int sent() {
        return sent;
    }

    void say(String text) {
        send(new Frame().with("say", WorkloadNames.harmless(text)), false);
    }

    @Override
    public void await(@Nullable String notice) {
        send(order("wait", notice), false);
    }

    @Override
    public void start(Duration grace, int retriesLeft) {
        send(order("start", null).with("graceMs", grace.toMillis()).with("retries", retriesLeft), false);
    }

    @Override
    public void exec(String uid, @Nullable Hints hints) {
        onItsThread(() -> context.conductor().snapshot().workloads().stream()
                .filter(workload -> workload.allocation().uid().equals(uid))
                .findFirst()
                .ifPresentOrElse(
                        workload -> exec(workload, workload.allocation().pod().mainContainer(), hints),
                        () -> exit(EXIT_REFUSED, "it was deleted as it started")));
    }

    void exec(RunningWorkload workload, Container container, @Nullable Hints hints) {
        if (inPlaceOfExec != null) {
            inPlaceOfExec
                    .apply(workload.allocation())
                    .whenComplete((notice, error) ->
                            exit(error == null ? 0 : EXIT_REFUSED, error == null ? notice : Failure.describe(error)));
            return;
        }
        Snapshot snapshot = context.conductor().snapshot();
        PodStatus status = new PodStatusMapper(
                        snapshot.layout(), context.plugins().devices(), snapshot.shaping())
                .admitted(workload.allocation(), null);
        Frame order = ExecOrder.of(status, container.name(), context.reader().agent(), hints);
        if (hints == null || hints.attempt() == 1) {
            warnings.forEach(warning -> order.with("say", WorkloadNames.harmless(warning)));
        }
        send(order, true);
    }

    @Override
    public void ending(AttemptEnd.Ending ending, int retriesLeft) {
        send(order("ending", null).with("cause", ending.label()).with("retries", retriesLeft), false);
    }

    @Override
    public void retry(String notice) {
        send(order("retry", null).with("notice", WorkloadNames.harmless(notice)), false);
    }

    @Override
    public void exit(@Nullable Integer status, @Nullable String notice) {
        send(order(status == null ? "pass" : "exit", notice).with("status", status), true);
    }

    private static Frame order(String action, @Nullable String notice) {
        return new Frame().with("do", action).with("say", notice == null ? null : WorkloadNames.harmless(notice));
    }

    private void send(Frame order, boolean isLast) {
        onItsThread(() -> {
            byte[] fields = order.bytes();
            sent++;
            channel.writeAndFlush(Unpooled.buffer(Integer.BYTES + fields.length)
                            .writeInt(fields.length)
                            .writeBytes(fields))
                    .addListener(isLast ? ChannelFutureListener.CLOSE : ChannelFutureListener.CLOSE_ON_FAILURE);
        });
    }

    /** The connections close before the conductor does. */
    private void onItsThread(Runnable task) {
        if (!channel.eventLoop().isShuttingDown()) {
            channel.eventLoop().execute(task);
        }
    }
}
