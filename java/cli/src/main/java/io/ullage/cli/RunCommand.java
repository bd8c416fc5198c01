package io.ullage.cli;

import io.ullage.agent.rpc.PodSpecMapper;
import io.ullage.api.v1.AdmitRequest;
import io.ullage.api.v1.AdmitResponse;
import io.ullage.api.v1.AllocationServiceGrpc.AllocationServiceBlockingStub;
import io.ullage.api.v1.ContainerStatus;
import io.ullage.api.v1.EnterRequest;
import io.ullage.api.v1.PodStatus;
import io.ullage.api.v1.Variable;
import io.ullage.cli.output.Terminal;
import io.ullage.core.failure.Failure;
import io.ullage.core.quantity.Quantity;
import io.ullage.core.workload.ColocationOptions;
import io.ullage.core.workload.Container;
import io.ullage.core.workload.Level;
import io.ullage.core.workload.NetworkOptions;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.PodResources;
import io.ullage.core.workload.Resources;
import io.ullage.linux.process.ProcessStat;
import io.ullage.linux.process.ProcessTreeTracker;
import io.ullage.linux.systemd.UnitCgroups;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.SplittableRandom;
import java.util.UUID;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** Admits the launcher's process, and then tells the launcher how many of its arguments to exec. */
@Command(
        description = "Admit a command, then become it. Exits with its status, or 125 if it could not be admitted.",
        showEndOfOptionsDelimiterInUsageHelp = true)
final class RunCommand extends Subcommand {
    private static final Duration RETRY = Duration.ofMillis(500);

    private static final List<String> OWN_POD_OPTIONS = List.of(
            "--qos",
            "--name",
            "--namespace",
            "--cpu",
            "--memory",
            "--cpu-limit",
            "--memory-limit",
            "--bandwidth",
            "--resource",
            "--pool",
            "--priority",
            "--grace");

    @Option(
            names = "--qos",
            paramLabel = "LEVEL",
            description = "shared (the default); dedicated, for CPUs of its own; reclaimed, for batch work; or system.")
    private String level = Level.SHARED.label();

    @Option(names = "--name", paramLabel = "NAME", description = "Its name (default: the command's, and the pid).")
    private @Nullable String name;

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
            names = "--pool",
            paramLabel = "NAME",
            description = "The share pool of a shared workload (default: share).")
    private String pool = ColocationOptions.DEFAULT_POOL;

    @Option(
            names = "--pod",
            paramLabel = "NAME",
            description = "Run in a pod that was applied, which decides all of the above.")
    private @Nullable String podName;

    @Option(
            names = "--container",
            paramLabel = "NAME",
            description = "Which of its containers (default: the first app container).")
    private String containerName = "";

    @Option(
            names = "--priority",
            paramLabel = "N",
            description = "Among batch work, the lowest is killed first (default: 0).")
    private int priority;

    @Option(
            names = "--grace",
            paramLabel = "D",
            description = "Its time between SIGTERM and SIGKILL, when there is time (default: 30s).")
    private Duration grace = Pod.DEFAULT_GRACE;

    @Option(names = "--wait", paramLabel = "D", description = "How long to wait for room, or for the agent.")
    private Duration timeout = Duration.ZERO;

    @Parameters(paramLabel = "CMD", arity = "1..*", description = "The command and its arguments.")
    private List<String> command;

    @Override
    public Integer call() throws InterruptedException {
        int pid = Integer.getInteger("ullage.launcher.pid");
        String service = UnitCgroups.serviceOf(pid).orElse(null);
        AdmitResponse response = admit(pid, podName == null ? ownPod(pid) : appliedPod(podName, pid));
        PodStatus status = response.getStatus();
        ContainerStatus container = status.getContainersList().stream()
                .filter(each -> each.getName().equals(response.getContainer()))
                .findFirst()
                .orElse(ContainerStatus.getDefaultInstance());
        warn(response, container);
        RunWarnings.warnings(
                        command,
                        status.hasCgroup() ? service : null,
                        status.getLevel().equals(Level.RECLAIMED.label()))
                .forEach(Terminal::warn);
        Terminal.print("exec " + command.size() + " " + status.getPod().getUid() + "\n" + environment(container));
        return 0;
    }

    private Function<AllocationServiceBlockingStub, AdmitResponse> ownPod(int pid) {
        if (!containerName.isEmpty()) {
            throw Failure.badInput("--container names a part of an applied pod; add --pod");
        }
        Level asked = Level.labelled(level);
        Resources requests = resources(cpu, memory, others);
        Container main = Container.of(
                "main",
                Container.Role.APP,
                bandwidth == null ? requests : requests.withParsed(Resources.BANDWIDTH, mbps(bandwidth)),
                resources(cpuLimit, memoryLimit, Map.of()));
        var pod = new Pod(
                newUid(pid),
                Objects.requireNonNullElse(namespace, asked == Level.SYSTEM ? "kube-system" : Pod.DEFAULT_NAMESPACE),
                name == null ? nameFor(command.get(0), pid) : name,
                asked,
                priority,
                grace,
                PodResources.of(main),
                NetworkOptions.NONE,
                new ColocationOptions(pool, false, null));
        return stub -> stub.admit(AdmitRequest.newBuilder()
                .setPod(PodSpecMapper.spec(pod))
                .setPid(pid)
                .build());
    }

    private Function<AllocationServiceBlockingStub, AdmitResponse> appliedPod(String pod, int pid) {
        OWN_POD_OPTIONS.stream()
                .filter(spec.commandLine().getParseResult()::hasMatchedOption)
                .findFirst()
                .ifPresent(option -> {
                    throw Failure.badInput(option + " cannot be combined with --pod; set it in the pod's manifest");
                });
        return stub -> stub.enter(EnterRequest.newBuilder()
                .setPod(pod)
                .setContainer(containerName)
                .setPid(pid)
                .build());
    }

    /** As a quantity, 100M would be a hundred million Mbps. */
    private static String mbps(String text) {
        if (!text.matches("\\d{1,18}")) {
            throw Failure.badInput(
                    "--bandwidth '" + text + "' will not do; give a plain number of Mbps, as in 1000 for a gigabit");
        }
        return text;
    }

    private static void warn(AdmitResponse response, ContainerStatus container) {
        PodStatus status = response.getStatus();
        if (response.getObserving()) {
            Terminal.warn("the agent only observes, so this command runs unconfined");
        } else if (!status.hasCgroup()
                && status.getPod().getContainersList().stream()
                        .flatMap(each -> each.getLimitsList().stream())
                        .anyMatch(limit -> !limit.getResource().contains("/"))) {
            Terminal.warn("the agent has no cgroups, so --cpu-limit and --memory-limit are not enforced");
        }
        if (container.hasBandwidth() && !container.getBandwidth().getEnforced()) {
            Terminal.warn("its bandwidth on " + container.getBandwidth().getNic() + " is "
                    + container.getBandwidth().getMessage());
        }
        if (!status.getMessage().isEmpty()) {
            Terminal.warn(status.getMessage());
        }
        container.getDevicesList().stream()
                .filter(device -> !device.getHealthy())
                .forEach(device -> Terminal.warn(
                        "its device " + device.getId() + " of " + device.getResource() + " is not healthy"));
    }

    /** A line each, with the value in octal escapes, so that no byte of it means anything to the launcher. */
    private static String environment(ContainerStatus container) {
        var lines = new StringBuilder(ProcessTreeTracker.CONTAINER_MARKER + "=" + container.getName() + "\n");
        List<Variable> variables = new ArrayList<>(container.getEnvironmentList());
        if (container.hasBandwidth()) {
            variables.add(Variable.newBuilder()
                    .setName("ULLAGE_NIC")
                    .setValue(container.getBandwidth().getNic())
                    .build());
        }
        for (Variable variable : variables) {
            if (variable.getName().matches("[A-Za-z_]\\w*")) {
                lines.append(variable.getName()).append('=');
                for (byte each : variable.getValueBytes().toByteArray()) {
                    lines.append("\\0").append(Integer.toOctalString(each & 0xff));
                }
                lines.append('\n');
            } else {
                Terminal.warn("a device plugin's variable '" + variable.getName()
                        + "' is left out, since a shell cannot set it");
            }
        }
        return lines.toString();
    }

    private AdmitResponse admit(int pid, Function<AllocationServiceBlockingStub, AdmitResponse> request)
            throws InterruptedException {
        long deadlineNs = System.nanoTime() + timeout.toNanos();

        boolean logged = false;
        while (true) {
            String problem;
            try (var client = connect()) {
                AdmitResponse response = client.allocations(request);
                if (response.getStatus().getAdmitted()) {
                    return response;
                }
                problem = "refused (" + response.getStatus().getReason() + "): "
                        + response.getStatus().getMessage();
            } catch (Failure e) {
                if (e.kind() == Failure.Kind.BAD_INPUT) {
                    throw e;
                }
                problem = Failure.describe(e);
            }
            long leftNs = deadlineNs - System.nanoTime();
            if (leftNs <= 0 || ProcessStat.ofLiving(pid).isEmpty()) {
                throw Failure.failed(problem);
            }
            if (!logged) {
                logged = true;
                Terminal.warn("waiting: " + problem.replaceFirst(";.*", ""));
            }
            TimeUnit.NANOSECONDS.sleep(Math.min(leftNs, RETRY.toNanos()));
        }
    }

    private static Resources resources(@Nullable String cpu, @Nullable String memory, Map<String, String> others) {
        if (others.containsKey(Resources.CPU) || others.containsKey(Resources.MEMORY)) {
            throw Failure.badInput("--resource is for huge pages and devices; use --cpu and --memory");
        }
        Map<String, String> amounts = new HashMap<>(others);
        amounts.compute(Resources.CPU, (key, none) -> cpu);
        amounts.compute(Resources.MEMORY, (key, none) -> memory);
        amounts.forEach((resource, text) -> {
            if (Resources.isBytes(resource) && !Resources.isHugePages(resource)) {
                Quantity.parseSize(text);
            }
        });
        return Resources.parse(amounts);
    }

    /** It need only be unique, and SecureRandom is slow to start. */
    private static String newUid(int pid) {
        var random = new SplittableRandom(System.nanoTime() ^ ((long) pid << 40));
        return new UUID(random.nextLong(), random.nextLong()).toString();
    }

    private static String nameFor(String program, int pid) {
        String stem = program.substring(program.lastIndexOf('/') + 1)
                .toLowerCase(Locale.ROOT)
                .replaceAll("[^a-z0-9]+", "-")
                .replaceAll("^-|-$", "");
        return (stem.isEmpty() ? "job" : stem.substring(0, Math.min(40, stem.length()))) + "-" + pid;
    }
}
