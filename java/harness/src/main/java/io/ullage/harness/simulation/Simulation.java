package io.ullage.harness.simulation;

import static java.util.Objects.requireNonNull;

import com.google.common.io.MoreFiles;
import io.ullage.agent.conductor.Conductor;
import io.ullage.agent.conductor.Snapshot;
import io.ullage.agent.devices.DevicePlugins;
import io.ullage.agent.eviction.EvictionParts;
import io.ullage.agent.guard.Loans;
import io.ullage.agent.rpc.UnixTransport;
import io.ullage.agent.state.EventLog;
import io.ullage.core.advice.Headroom;
import io.ullage.core.cycle.AdvisorCycle;
import io.ullage.core.cycle.CycleResult;
import io.ullage.core.eviction.Eviction;
import io.ullage.core.eviction.EvictionDecision;
import io.ullage.core.nodesample.NodeInventory;
import io.ullage.core.nodesample.NodeResources;
import io.ullage.core.nodesample.NodeSample;
import io.ullage.core.nodesample.WorkloadUsage;
import io.ullage.core.settings.Settings;
import io.ullage.core.workload.ColocationOptions;
import io.ullage.core.workload.Container;
import io.ullage.core.workload.Demand;
import io.ullage.core.workload.Level;
import io.ullage.core.workload.NetworkOptions;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.Resources;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.agrona.CloseHelper;

/**
 * Two minutes of bursts, leaks, churn, lost samples, failed writes, clock jumps and restarts, and then steady load,
 * under which all must come to rest.
 */
public final class Simulation {
    private static final int STORM_SECONDS = 120;
    private static final int SETTLING_SECONDS = 40;
    private static final int STEADY_SECONDS = 20;
    private static final int TICKS_PER_SECOND = 5;

    /** So few that most workloads have successors. */
    private static final int NAMES = 10;

    /** What all seeds share: the decision log, and device plugins that nobody registers with. */
    public static final class Rig implements AutoCloseable {
        private final Path folder = Files.createTempDirectory("ullage-simulation-");
        private final EventLog events = new EventLog(folder, event -> {});
        private final UnixTransport transport = new UnixTransport();
        private final DevicePlugins plugins = new DevicePlugins(transport, events);

        public Rig() throws IOException {}

        /** Returns how many were evicted. Fails, naming the seed, if an invariant does not hold. For any thread. */
        public int run(long seed) {
            return new Simulation(this, seed).run();
        }

        @Override
        public void close() {
            CloseHelper.closeAll(plugins, transport, events, () -> MoreFiles.deleteRecursively(folder));
        }
    }

    private record Agent(Conductor conductor, SimulatedRuntime runtime, ModelGuard guard, AdvisorCycle cycle) {}

    private final Rig rig;
    private final long seed;
    private final SplittableRandom random;
    private final ModelNode node;
    private final List<Long> evictionsMs = new ArrayList<>();
    private Agent agent;
    private long skewMs;

    /** An eviction that is on its way to the conductor, and may be overtaken by its victim's successor. */
    private Runnable delayed = () -> {};

    private Simulation(Rig rig, long seed) {
        this.rig = rig;
        this.seed = seed;
        random = new SplittableRandom(seed);
        node = new ModelNode(random);
        agent = start(rig, node, List.of());
    }

    private static Agent start(Rig rig, ModelNode node, List<Long> evictionsMs) {
        var runtime = new SimulatedRuntime(() -> node.nowNs);
        var guard = new ModelGuard(node);
        var conductor = new Conductor(
                node.recover(),
                runtime,
                node,
                new EvictionParts(node, node, node),
                guard,
                rig.plugins,
                rig.events,
                () -> new long[0]);
        conductor.start();
        return new Agent(conductor, runtime, guard, new AdvisorCycle(evictionsMs));
    }

    private int run() {
        for (int second = 0; second < STORM_SECONDS; second++) {
            node.writesFail = random.nextInt(20) == 0;
            disturb();
            live(random.nextInt(20) == 0);
        }
        node.writesFail = false;
        node.works.values().forEach(work -> work.bytes = ModelNode.USUAL_BYTES);
        IntStream.range(0, SETTLING_SECONDS).forEach(second -> live(false));
        Snapshot settled = agent.conductor().snapshot();
        for (int second = 0; second < STEADY_SECONDS; second++) {
            live(false);
            require(agent.conductor().snapshot().equals(settled), "steady load moved a pool or ended a workload");
            require(
                    settled.layout().pools().withheld().isEmpty()
                            && agent.guard().loans().cpu().millis() >= node.cpuMillis() / 2,
                    "batch did not recover");
        }
        require(node.works.values().stream().allMatch(work -> work.toldToEndNs == null), "a victim outlived its grace");
        return evictionsMs.size();
    }

    private void require(boolean holds, String wrong) {
        if (!holds) {
            throw new IllegalStateException(
                    "seed %d, at %d s: %s".formatted(seed, TimeUnit.NANOSECONDS.toSeconds(node.nowNs), wrong));
        }
    }

    @SuppressWarnings("FutureReturnValueIgnored") // The model sees what comes of it.
    private void disturb() {
        String name = "w" + random.nextInt(NAMES);
        ModelNode.Work work = node.works.get(name);
        if (work == null) {
            agent.conductor()
                    .admit(
                            new Pod(
                                    name,
                                    "default",
                                    name,
                                    random.nextBoolean() ? Level.RECLAIMED : Level.SHARED,
                                    random.nextInt(3),
                                    Duration.ofSeconds(5),
                                    Demand.of(Container.of("main", Container.Role.APP, Resources.NONE, Resources.NONE)),
                                    NetworkOptions.NONE,
                                    new ColocationOptions(
                                            random.nextInt(4) == 0 ? "other" : "share", random.nextInt(8) == 0, null)),
                            null);
            return;
        }
        switch (random.nextInt(30)) {
            case 0, 1, 2 -> work.burstSeconds = random.nextInt(1, 12);
            case 3, 4, 5 -> work.bytes += random.nextLong(ModelNode.MEMORY_BYTES / 3);
            case 6 -> work.ended = true;
            case 7 -> skewMs += random.nextLong(-100_000, 100_000);
            case 8 -> agent = start(rig, node, List.copyOf(evictionsMs));
            default -> {}
        }
    }

    private void live(boolean samplesLost) {
        for (int tick = 0; tick < TICKS_PER_SECOND; tick++) {
            node.nowNs += TimeUnit.SECONDS.toNanos(1) / TICKS_PER_SECOND;
            agent.guard().tick(samplesLost);
            agent.runtime().run();
        }
        delayed.run();
        delayed = () -> {};
        agent.cycle().next(sample(samplesLost), Settings.DEFAULTS).ifPresent(round -> follow(round, samplesLost));
        agent.runtime().run();
        node.works.values().forEach(work -> work.burstSeconds--);
        require(node.wrongs.isEmpty(), String.join("; ", node.wrongs));
    }

    private NodeSample sample(boolean samplesLost) {
        long wanted = node.total(false, node::wanted);
        long served = Math.min(wanted, node.cpuMillis());
        long batchWanted = node.total(true, node::wanted);
        Loans loans = agent.guard().loans();
        long batchServed = Math.min(batchWanted, Math.min(loans.cpu().millis(), node.cpuMillis() - served));
        List<WorkloadUsage> uses = new ArrayList<>();
        for (ModelNode.Work work : node.works.values()) {
            long load = work.ended ? 0 : node.wanted(work);
            long got = work.workload.isBatch()
                    ? load * batchServed / Math.max(1, batchWanted)
                    : load * served / Math.max(1, wanted);
            uses.add(
                    samplesLost
                            ? WorkloadUsage.UNKNOWN
                            : new WorkloadUsage(got, load, got < load ? 1000 : 0, work.bytes, 0, 0));
        }
        var use = new NodeSample.NodeUse(served / 2, ModelNode.MEMORY_BYTES / 2, ModelNode.MEMORY_BYTES / 4);
        long nowMs = TimeUnit.NANOSECONDS.toMillis(node.nowNs);
        return new NodeSample(
                nowMs + skewMs,
                nowMs,
                new NodeInventory(
                        NodeResources.of(agent.conductor().snapshot().layout()),
                        node.works.values().stream().map(work -> work.workload).toList()),
                uses,
                0,
                new TreeMap<>(Map.of(0, use, 1, use)),
                new NodeSample.Lent(loans.cpu().millis(), loans.memory().bytes()));
    }

    @SuppressWarnings("FutureReturnValueIgnored") // The model sees what comes of it.
    private void follow(CycleResult round, boolean samplesLost) {
        Headroom headroom = round.advice().headroom();
        require(
                headroom.cpuMillis() <= node.cpuMillis() && headroom.memoryBytes() <= ModelNode.MEMORY_BYTES,
                "headroom exceeded capacity");
        Conductor conductor = agent.conductor();
        conductor.follow(round.advice());
        EvictionDecision.Victim victim = round.decision().victim();
        if (victim != null) {
            require(!samplesLost, "a victim was chosen without a reading");
            evictionsMs.add(round.sample().unixMs());
            ModelNode.Work work =
                    requireNonNull(node.works.get(victim.workload().uid()));
            work.chosen = true;
            delayed = () -> conductor.evict(Eviction.of(work.allocation, Eviction.Cause.PRESSURE, victim.reason()));
            if (random.nextInt(4) == 0) {
                work.ended = true;
                conductor.reconfigure(Settings.DEFAULTS); // Which has it look at once.
                agent.runtime().run();
                conductor.admit(work.allocation.pod(), null);
            }
        }
    }
}
