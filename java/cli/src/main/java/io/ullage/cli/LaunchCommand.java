package io.ullage.cli;

import io.ullage.agent.launch.LaunchOptions;
import io.ullage.core.failure.Failure;
import io.ullage.core.quantity.Quantity;
import io.ullage.core.workload.ColocationOptions;
import io.ullage.core.workload.Container;
import io.ullage.core.workload.Level;
import io.ullage.core.workload.NetworkOptions;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.PodResources;
import io.ullage.core.workload.Resources;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/**
 * What {@code run} and {@code batch} share. The launcher carries them out, and the agent reads their options with these
 * definitions. A JVM is started only for their help, and for a command line that has no command.
 */
abstract class LaunchCommand extends Subcommand {
    private static final String STAND_IN = "unnamed";

    @Option(names = "--name", paramLabel = "NAME", description = "Its name (default: the command's, and the pid).")
    @Nullable
    String name;

    @Option(
            names = "--namespace",
            paramLabel = "NAME",
            description = "Its namespace (default: default, or kube-system for system).")
    private @Nullable String namespace;

    @Option(names = "--cpu", paramLabel = "Q", description = "The CPUs it requests, such as 500m.")
    private @Nullable String cpu;

    @Option(names = "--memory", paramLabel = "Q", description = "The memory it requests, such as 2Gi.")
    private @Nullable String memory;

    @Option(names = "--cpu-limit", paramLabel = "Q", description = "A cap on its CPU time.")
    private @Nullable String cpuLimit;

    @Option(names = "--memory-limit", paramLabel = "Q", description = "A cap on its memory.")
    private @Nullable String memoryLimit;

    @Option(
            names = "--bandwidth",
            paramLabel = "MBPS",
            description = "The bandwidth that it books on one NIC, each way.")
    private @Nullable String bandwidth;

    @Option(
            names = "--resource",
            paramLabel = "NAME=Q",
            description = "Huge pages or devices, such as hugepages-2Mi=1Gi or example.com/gpu=1.")
    private Map<String, String> others = Map.of();

    @Option(
            names = "--priority",
            paramLabel = "N",
            description = "The highest starts first, and among batch work the lowest is killed first (default: 0).")
    private int priority;

    @Option(
            names = "--grace",
            paramLabel = "D",
            description = "Its time between SIGTERM and SIGKILL, when there is time (default: 30s).")
    private Duration grace = Pod.DEFAULT_GRACE;

    @Parameters(paramLabel = "CMD", description = "The command and its arguments.")
    List<String> command = List.of();

    /** Fails for options that cannot go together. */
    abstract LaunchOptions options();

    @Override
    public Integer call() {
        options();
        throw Failure.failed("only bin/ullage can start a command; run that, and put -- before the command");
    }

    final void requireCommand() {
        if (command.isEmpty()) {
            throw Failure.badInput(
                    "there is no command; give one after --, as in 'ullage " + spec.name() + " -- make'");
        }
    }

    final void refuseWith(String given, String fix, String... options) {
        for (String option : options) {
            if (spec.commandLine().getParseResult().hasMatchedOption(option)) {
                throw Failure.badInput(option + " cannot be combined with " + given + "; " + fix);
            }
        }
    }

    final Pod pod(Level level, String pool) {
        Resources requests = resources(cpu, memory, others);
        Container main = Container.of(
                "main",
                Container.Role.APP,
                bandwidth == null ? requests : requests.withParsed(Resources.BANDWIDTH, mbps(bandwidth)),
                resources(cpuLimit, memoryLimit, Map.of()));
        return new Pod(
                STAND_IN,
                Objects.requireNonNullElse(namespace, level == Level.SYSTEM ? "kube-system" : Pod.DEFAULT_NAMESPACE),
                Objects.requireNonNullElse(name, STAND_IN),
                level,
                priority,
                grace,
                PodResources.of(main),
                NetworkOptions.NONE,
                new ColocationOptions(pool, false, null));
    }

    /** As a quantity, 100M would be a hundred million Mbps. */
    private static String mbps(String text) {
        if (!text.matches("\\d{1,18}")) {
            throw Failure.badInput(
                    "--bandwidth '" + text + "' will not do; give a plain number of Mbps, as in 1000 for a gigabit");
        }
        return text;
    }

    private static Resources resources(@Nullable String cpu, @Nullable String memory, Map<String, String> others) {
        if (others.containsKey(Resources.CPU) || others.containsKey(Resources.MEMORY)) {
            throw Failure.badInput("--resource is for huge pages and devices; use --cpu and --memory");
        }
        Map<String, String> amounts = new HashMap<>(others);
        amounts.compute(Resources.CPU, (key, none) -> cpu);
        amounts.compute(Resources.MEMORY, (key, none) -> memory);
        Resources.requireFew(amounts.size());
        amounts.forEach((resource, text) -> {
            if (Resources.isBytes(resource) && !Resources.isHugePages(resource)) {
                Quantity.parseSize(text);
            }
        });
        return amounts.isEmpty() ? Resources.NONE : Resources.parse(amounts);
    }
}
