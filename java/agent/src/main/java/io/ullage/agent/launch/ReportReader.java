package io.ullage.agent.launch;

import io.ullage.agent.queue.JobRequest;
import io.ullage.agent.queue.Report;
import io.ullage.core.admission.BatchGroupPolicy;
import io.ullage.core.failure.Failure;
import io.ullage.core.job.AttemptEnd;
import io.ullage.core.job.JobCommand;
import io.ullage.core.job.JobIdentity;
import io.ullage.core.job.JobUsage;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.ProcessId;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Optional;
import java.util.SplittableRandom;
import java.util.UUID;
import java.util.concurrent.TimeUnit;

/** Turns a launcher's frame into a report, and refuses what cannot be done as it was asked. It reads no file. */
public record ReportReader(LaunchOptions.Parser parser, Agent agent) {
    private static final long TEN_YEARS_NS = TimeUnit.DAYS.toNanos(3650);
    private static final long NS_PER_TICK = 10_000_000;
    private static final long MAX_BYTES = 1L << 50;

    /**
     * What of the agent bears on a request.
     *
     * @param owner its user. Any other but root is a member of the batch group
     */
    public record Agent(int owner, boolean limitsCgroups, boolean observing, boolean besideKubelet) {
        boolean isMember(int user) {
            return user != owner && user != 0;
        }
    }

    /**
     * Who sent a frame, and when it came.
     *
     * @param launcher that process, or its parent if it is entering
     */
    public record Sender(int user, ProcessId launcher, long nowNs, Instant now) {}

    public static Report.State stateOf(Frame frame) {
        if (frame.number("version", 0, Integer.MAX_VALUE).orElse(0L) != Frame.VERSION) {
            throw Failure.failed(
                    "this command speaks another version of the protocol than the agent; after an upgrade, restart the agent");
        }
        return frame.choice("state", Report.State.values()).orElseThrow(() -> Frame.malformed("it has no state"));
    }

    /** It holds across restarts of the agent, and no other process can have it. */
    public static String uidOf(Frame frame, ProcessId launcher) {
        long process = (launcher.startTicks() << 22) | launcher.pid();
        return new UUID(new SplittableRandom(process).nextLong(), new SplittableRandom(nonceOf(frame)).nextLong())
                .toString();
    }

    private static long nonceOf(Frame frame) {
        return frame.number("nonce", 0, Long.MAX_VALUE).orElseThrow(() -> Frame.malformed("it has no nonce"));
    }

    public LaunchOptions optionsOf(Frame frame, int user) {
        LaunchOptions options = parser.parse(frame.all("option"), frame.all("word"));
        if (agent.besideKubelet()) {
            throw Failure.failed("this agent's workloads are the kubelet's pods; start and end them with kubectl");
        }
        Optional<String> rule = options.appliedPod() != null
                ? Optional.of("not enter a pod; leave out --pod")
                : BatchGroupPolicy.problemWith(options.pod(), user);
        if (agent.isMember(user) && rule.isPresent()) {
            throw Failure.badInput("members of the batch group may " + rule.get());
        }
        if (stateOf(frame) == Report.State.WAITING) {
            requirePossible(options.pod(), frame.all("word"));
        }
        return options;
    }

    private void requirePossible(Pod pod, List<String> command) {
        boolean hasLimit = pod.mainContainer().limits().names().stream().anyMatch(resource -> !resource.contains("/"));
        if (hasLimit && !agent.limitsCgroups() && !agent.observing()) {
            throw Failure.machineLacks(
                    "the agent has no cgroups, so it cannot enforce a limit; leave the limit out, or see 'ullage doctor'");
        }
        if (pod.isBatch()) {
            CommandChecks.refusal(command).ifPresent(problem -> {
                throw Failure.badInput(problem);
            });
        }
    }

    /** @param command the launcher's, or the name of the process of {@code --pid} */
    public JobRequest requestOf(Frame frame, LaunchOptions options, List<String> command, Sender sender) {
        String uid = uidOf(frame, sender.launcher());
        Pod asked = options.pod()
                .named(
                        uid,
                        options.named()
                                ? options.pod().name()
                                : nameFor(
                                        command.get(0),
                                        Objects.requireNonNullElse(
                                                options.pid(), sender.launcher().pid())));
        Pod pod = agent.isMember(sender.user()) ? BatchGroupPolicy.podOf(asked, sender.user()) : asked;
        var identity = new JobIdentity(
                uid,
                pod.namespace(),
                pod.name(),
                options.named(),
                options.kind(),
                sender.user(),
                sender.launcher(),
                JobCommand.of(
                        command,
                        options.pid() != null
                                ? command.hashCode()
                                : frame.number("digest", Long.MIN_VALUE, Long.MAX_VALUE)
                                        .orElse(0L)),
                sender.now()
                        .minusNanos(frame.number("ageNs", 0, TEN_YEARS_NS).orElse(0L))
                        .truncatedTo(ChronoUnit.MILLIS));
        return new JobRequest(
                identity,
                pod,
                // The nonce is when the launcher started, and the kernel says how early that can have been.
                Math.max(nonceOf(frame), sender.launcher().startTicks() * NS_PER_TICK),
                options.retries(),
                frame.number("repeatable", 0, 1).orElse(0L) == 1,
                options.waits(),
                options.waits()
                        ? leftNs(frame).map(left -> sender.nowNs() + left).orElse(null)
                        : null,
                frame.text("outer").filter(outer -> Pod.isName(outer, 63)).orElse(null));
    }

    static Optional<Long> leftNs(Frame frame) {
        return frame.number("leftNs", 0, TEN_YEARS_NS);
    }

    private static String nameFor(String program, int pid) {
        String stem = JobCommand.programOf(program).toLowerCase(Locale.ROOT).replaceAll("[^a-z0-9]+", "-");
        stem = stem.substring(0, Math.min(40, stem.length())).replaceAll("^-|-$", "");
        return (stem.isEmpty() ? "job" : stem) + "-" + pid;
    }

    public static Report reportOf(Frame frame, JobRequest request, ProcessId process) {
        Report.State state = stateOf(frame);
        if (state != Report.State.WAITING && request.identity().kind() != JobIdentity.Kind.BATCH) {
            throw Frame.malformed("only batch has attempts");
        }
        return new Report(
                request,
                state,
                process,
                frame.number("attempts", 0, 1_000_000_000).orElse(0L).intValue(),
                frame.choice("ending", AttemptEnd.Ending.values()).orElse(null),
                state == Report.State.EXITED ? exitOf(frame) : null);
    }

    private static Report.Exit exitOf(Frame frame) {
        return new Report.Exit(
                frame.number("status", 0, 255).orElse(255L).intValue(),
                new JobUsage(
                        frame.number("cpuUsec", 0, TEN_YEARS_NS / 1000).orElse(0L),
                        frame.number("residentBytes", 0, MAX_BYTES).orElse(0L)),
                frame.number("interrupted", 0, 1).orElse(0L) == 1,
                frame.number("unrewindable", -1, 255).orElse(-1L).intValue());
    }
}
