package io.ullage.bench;

import io.ullage.api.v1.PodStatus;
import io.ullage.bench.SoakWorkload.State;
import io.ullage.core.workload.Level;
import io.ullage.harness.Sandbox;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.cgroup.Controller;
import io.ullage.linux.kernel.KernelError;
import io.ullage.linux.kernel.KernelFiles;
import io.ullage.linux.kernel.Polling;
import io.ullage.linux.kernel.Procfs;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.stream.Collectors;

/** Compares what the agent has said with what it lists, and with the kernel. */
final class SoakInvariants {
    private static final Duration RECOVERY = Duration.ofSeconds(10);

    private final Sandbox box;
    private final Churn churn;
    private final SoakQueue queue;
    private final Findings findings;

    SoakInvariants(Sandbox box, Churn churn, SoakQueue queue, Findings findings) {
        this.box = box;
        this.churn = churn;
        this.queue = queue;
        this.findings = findings;
    }

    /** Promises must hold at once. What a fault has cut short or removed may take a while. */
    void afterFault() {
        churn.awaitReplies();
        checkPromises();
        if (!recovers(() -> churn.retry().isEmpty())) {
            churn.retry()
                    .forEach(guest -> findings.mishandled(guest + " is still " + guest.state + " when tried again"));
        }
        if (!recovers(() -> untidiness().isEmpty())) {
            untidiness().forEach(what -> findings.add(Target.FAULTS_MISHANDLED, what));
        }
        checkPromises();
        Set<String> listed = churn.listed().keySet();
        List<SoakWorkload> gone = churn.guests.stream()
                .filter(guest -> guest.process == null ? guest.state == State.RELEASED : !guest.process.isAlive())
                .filter(guest -> !listed.contains(guest.name))
                .toList();
        checkDeaths();
        churn.guests.removeAll(gone);
    }

    /** It asks seldom, so that the waiting stays light. */
    static boolean recovers(BooleanSupplier condition) {
        return Polling.until(RECOVERY, () -> {
            boolean holds = condition.getAsBoolean();
            LockSupport.parkNanos(holds ? 0 : TimeUnit.MILLISECONDS.toNanos(150));
            return holds;
        });
    }

    private void checkPromises() {
        Map<String, PodStatus> listed = churn.listed();
        for (SoakWorkload guest : churn.guests) {
            PodStatus pod = listed.remove(guest.name);
            if (guest.isDue() && (pod == null || !isKept(guest, pod)) && !isExiting(guest)) {
                broken(guest + " was admitted, and is " + (pod == null ? "not listed" : "not as it was"));
            } else if (pod != null && (guest.state == State.REFUSED || guest.state == State.RELEASED)) {
                broken(guest + " was " + guest.state + ", and is listed");
            }
        }
        listed.keySet().stream()
                .filter(name -> !SoakQueue.isJob(name))
                .forEach(name -> broken(name + " is listed, and had gone"));
    }

    private void broken(String what) {
        findings.add(Target.PROMISES_BROKEN, what);
    }

    private boolean isKept(SoakWorkload guest, PodStatus pod) {
        return pod.getLevel().equals(guest.level.label())
                && pod.getPid() == guest.pid()
                && (guest.process == null
                        || directoriesOf(guest, pod).stream()
                                .allMatch(directory -> Cgroup.pidsIn(directory.resolve("ctr-main"))
                                        .contains(guest.pid())));
    }

    /** A process leaves its cgroups a moment before it has ended. */
    private static boolean isExiting(SoakWorkload guest) {
        return Polling.until(Duration.ofSeconds(1), guest::hasEnded);
    }

    /** Batch's pods share one cgroup for the cpuset and the disks. */
    private List<Path> directoriesOf(SoakWorkload guest, PodStatus pod) {
        return box.scratch()
                .cgroup()
                .resolve(pod.getCgroup().getPath())
                .select(kind ->
                        guest.level != Level.RECLAIMED || (kind != Controller.CPUSET && kind != Controller.BLKIO))
                .distinctDirectories();
    }

    private List<String> untidiness() {
        Map<String, PodStatus> listed = churn.listed();
        List<String> found = new ArrayList<>();
        for (SoakWorkload guest : churn.guests) {
            PodStatus pod = listed.get(guest.name);
            if (pod != null && guest.hasEnded()) {
                found.add(guest + " has ended, and is listed");
            } else if (pod != null && !directoriesOf(guest, pod).stream().allMatch(Files::isDirectory)) {
                found.add(guest + " lacks a cgroup");
            }
        }
        listed.keySet().stream().filter(queue::hasEnded).forEach(name -> found.add(name + " has ended, and is listed"));
        Set<String> owned = listed.values().stream()
                .map(pod -> "pod" + pod.getPod().getUid())
                .collect(Collectors.toSet());
        cgroups().stream()
                .map(directory -> String.valueOf(directory.getFileName()))
                .filter(name -> name.startsWith("pod") && !owned.contains(name))
                .distinct()
                .forEach(name -> found.add("the cgroup " + name + " is nobody's"));
        return found;
    }

    /** In every hierarchy, parents first. */
    List<Path> cgroups() {
        return box.scratch().cgroup().distinctDirectories().stream()
                .flatMap(top -> KernelFiles.walk(top).stream().skip(1))
                .toList();
    }

    private void checkDeaths() {
        for (SoakWorkload guest : churn.guests) {
            Process process = guest.process;
            int status = process == null || process.isAlive() ? 0 : process.exitValue();
            if (status != 0 && guest.isProtectedProcess() && !guest.isLeaving()) {
                findings.add(Target.PROTECTED_KILLED, guest + " ended with status " + status);
            }
        }
    }

    /** The workloads are forgotten afterwards, and their processes ended. */
    void afterRestore() {
        checkDeaths();
        box.leftovers().forEach(path -> findings.add(Target.LEFT_BY_RESTORE, path + " is left"));
        List<Object> usual = Sandbox.placementOf(Procfs.ownPid());
        for (SoakWorkload guest : churn.guests) {
            Process process = guest.process;
            if (process != null && !guest.hasEnded()) {
                KernelError.unlessGone(() -> {
                    if (!Sandbox.placementOf(guest.pid()).equals(usual) && !isExiting(guest)) {
                        findings.add(Target.LEFT_BY_RESTORE, guest + " is not as it was found");
                    }
                });
            }
            if (process != null) {
                process.destroyForcibly();
            }
        }
        churn.guests.clear();
    }
}
