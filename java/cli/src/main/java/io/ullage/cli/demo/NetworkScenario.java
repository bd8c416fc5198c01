package io.ullage.cli.demo;

import static java.util.Objects.requireNonNull;

import io.ullage.cli.demo.load.NetLoad;
import io.ullage.core.workload.Level;
import io.ullage.linux.network.NetTools;
import java.time.Duration;
import java.util.Arrays;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;

/**
 * A service streams at its booked rate and answers small requests, while batch floods the same link with four flows.
 */
public final class NetworkScenario implements Scenario {
    static final Duration SET_UP = Duration.ofMillis(1600);
    public static final int BOOKED_MBPS = 40;

    private static final int FLOWS = 4;
    private static final Duration RAMP = Duration.ofMillis(400);
    private static final Duration BATCH_ALONE = Duration.ofSeconds(1);

    private final LoadProcess sink;
    private final Map<Arm, LoadProcess> services = new EnumMap<>(Arm.class);
    private final Map<Arm, LoadProcess> jobs = new EnumMap<>(Arm.class);

    NetworkScenario(DemoEnvironment stage, Link link, List<Arm> arms) {
        sink = start(stage, link.far);
        sink.ask("listen");
        link.shapeByHand(BOOKED_MBPS, NetLoad.FLOOD_PORT);
        for (Arm arm : arms) {
            services.put(arm, start(stage, link.near));
            if (arm != Arm.ALONE) {
                jobs.put(arm, start(stage, link.near));
            }
        }
        stage.during(Arm.ULLAGE, () -> {
            stage.admit(requireNonNull(jobs.get(Arm.ULLAGE)), Level.RECLAIMED, 0);
            return stage.admit(requireNonNull(services.get(Arm.ULLAGE)), Level.SHARED, BOOKED_MBPS);
        });
    }

    private static LoadProcess start(DemoEnvironment stage, NetTools namespace) {
        LoadProcess child = stage.start(namespace.prefix(), NetLoad.class);
        child.answer();
        stage.slice.placeService(child.pid());
        return child;
    }

    @Override
    public TrialResult play(Arm arm, long seed, Duration length) {
        String address = Link.farAddress(
                switch (arm) {
                    case ULLAGE -> Link.MANAGED;
                    case STATIC -> Link.BY_HAND;
                    default -> Link.PLAIN;
                });
        LoadProcess service = requireNonNull(services.get(arm));
        Optional<LoadProcess> job = Optional.ofNullable(jobs.get(arm));
        job.ifPresent(batch -> batch.ask("flood", address, FLOWS));
        LockSupport.parkNanos(RAMP.toNanos());
        double[] idle = measure(job.isPresent() ? BATCH_ALONE : Duration.ZERO);
        service.ask("stream", address, BOOKED_MBPS);
        LockSupport.parkNanos(RAMP.toNanos() / 2);
        service.send("ping", address, seed, length.toNanos());
        double[] busy = measure(length);
        Service.Latency latency = Service.Latency.parse(service.answer());
        service.ask("rest");
        job.ifPresent(batch -> batch.ask("rest"));
        return new TrialResult(
                latency, 0, idle[1] / Link.MBPS, 0, 0, new TrialResult.Throughput(busy[0], busy[1], idle[1]));
    }

    /** The Mbps of the service and of batch, as they arrive. */
    private double[] measure(Duration length) {
        sink.ask("rates");
        LockSupport.parkNanos(length.toNanos());
        return Arrays.stream(sink.ask("rates").split(" ", -1))
                .mapToDouble(Double::parseDouble)
                .toArray();
    }
}
