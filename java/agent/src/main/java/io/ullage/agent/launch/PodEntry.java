package io.ullage.agent.launch;

import static java.util.Objects.requireNonNull;

import io.grpc.netty.shaded.io.netty.channel.Channel;
import io.ullage.agent.actuator.RunningWorkload;
import io.ullage.agent.conductor.Conductor;
import io.ullage.agent.queue.Launcher;
import io.ullage.core.failure.Failure;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Container;
import io.ullage.core.workload.ProcessId;
import io.ullage.core.workload.WorkloadNames;
import java.util.Optional;
import java.util.concurrent.TimeUnit;

/** Carries out {@code run --pod}. The pod holds its room already, so there is only the pod itself to wait for. */
@SuppressWarnings("FutureReturnValueIgnored") // The launcher gets every outcome.
final class PodEntry {
    private final Conductor conductor;
    private final Channel channel;
    private final OrderWriter orders;
    private final String podName;
    private final String containerName;
    private final ProcessId process;
    private boolean isOver;

    PodEntry(Conductor conductor, Channel channel, OrderWriter orders, LaunchOptions options, ProcessId process) {
        this.conductor = conductor;
        this.channel = channel;
        this.orders = orders;
        this.process = process;
        podName = requireNonNull(options.appliedPod());
        containerName = options.container();
    }

    void start(long leftNs) {
        Runnable unsubscribe =
                conductor.changes().subscribe(snapshot -> channel.eventLoop().execute(() -> attempt(false)));
        var timeout = channel.eventLoop().schedule(() -> attempt(true), leftNs, TimeUnit.NANOSECONDS);
        channel.closeFuture().addListener(closed -> {
            isOver = true;
            unsubscribe.run();
            timeout.cancel(false);
        });
        attempt(leftNs == 0);
        if (!isOver) {
            orders.await("waiting: there is no workload '" + podName + "'");
        }
    }

    private void attempt(boolean isLast) {
        if (isOver) {
            return;
        }
        isOver = true;
        try {
            Optional<RunningWorkload> found = conductor.snapshot().find(podName);
            if (found.isEmpty() && !isLast) {
                isOver = false;
            } else {
                enter(found.orElseThrow(() -> WorkloadNames.unknown(podName)).allocation());
            }
        } catch (Failure e) {
            orders.exit(Launcher.EXIT_REFUSED, e.getMessage());
        }
    }

    private void enter(Allocation allocation) {
        Container container = allocation.pod().containerToEnter(containerName);
        conductor
                .enter(allocation, container, process)
                .whenCompleteAsync(
                        (entered, error) -> {
                            if (error == null) {
                                orders.exec(entered, container, null);
                            } else {
                                orders.exit(Launcher.EXIT_REFUSED, Failure.describe(error));
                            }
                        },
                        channel.eventLoop());
    }
}
