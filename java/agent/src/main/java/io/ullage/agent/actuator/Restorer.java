package io.ullage.agent.actuator;

import io.ullage.agent.eviction.EvictionCoordinator;
import io.ullage.agent.eviction.LocalEvictor;
import io.ullage.agent.state.EventSink;
import io.ullage.agent.state.Ledger;
import io.ullage.agent.threads.ThreadedRuntime;
import io.ullage.core.failure.Failure;
import io.ullage.core.journal.JournalEntry;
import io.ullage.core.lending.CpuBoost;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Origin;
import io.ullage.core.workload.PendingEvent;
import io.ullage.linux.backend.Backend;
import io.ullage.linux.backend.WorkloadRecovery;
import io.ullage.linux.cgroup.CgroupFiles;
import io.ullage.linux.host.BackendFactory;
import io.ullage.linux.kernel.Polling;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Undoes what Ullage did to a machine, from the ledger and the kernel alone. */
public final class Restorer {
    /** What to do with batch work that still runs. Services are always set free. */
    public enum Batch {
        REFUSE,
        EVICT,
        RELEASE,
        /** It runs on at its low priority. A kubelet's pods are released. */
        KEEP
    }

    private static final Duration EXIT_WAIT = Duration.ofSeconds(5);

    private Restorer() {}

    /** Says what it does to {@code progress}, a sentence at a time. */
    public static void restore(Ledger ledger, Batch batch, Consumer<String> progress) {
        ledger.damage().forEach(progress);
        Optional<JournalEntry.CgroupLocation> location = ledger.location().filter(Restorer::stillExists);
        if (ledger.location().isEmpty() && !ledger.damage().isEmpty()) {
            throw Failure.failed(
                    "the journal no longer says where the cgroups are; start 'ullage serve' as before, which finds them again, stop it, and then restore");
        }
        if (batch == Batch.EVICT
                && location.filter(known -> known.kubeletDir() != null).isPresent()) {
            throw Failure.badInput(
                    "a kubelet's pods are not Ullage's to end; delete them with kubectl, or use --release");
        }
        boolean isKept = false;
        if (location.isPresent()) {
            try (Backend backend = BackendFactory.open(location.get(), true)) {
                boolean mayKeep = location.get().kubeletDir() == null;
                isKept = undo(ledger, backend, batch == Batch.KEEP && !mayKeep ? Batch.RELEASE : batch, progress);
            }
        }
        if (!isKept) {
            clear(ledger);
        }
        ledger.setPaused(false);
    }

    /** Undoes what an agent that lent beside a kubelet has left, if there was one. A pause stays. */
    public static void releasePods(Ledger ledger, Consumer<String> progress) {
        if (ledger.location().filter(location -> location.kubeletDir() != null).isPresent()) {
            boolean wasPaused = ledger.isPaused();
            restore(ledger, Batch.RELEASE, progress);
            ledger.setPaused(wasPaused);
            progress.accept("lending has ended, so the pods have their own cgroup values back");
        }
    }

    /** Returns whether batch is kept, and with it the records that a later restore needs. */
    private static boolean undo(Ledger ledger, Backend backend, Batch batch, Consumer<String> progress) {
        trackAll(ledger, backend);
        ledger.admit(backend.tracker().adoptable(ledger::allocations));
        List<Allocation> running = ledger.allocations().stream()
                .filter(job -> job.isBatch() && backend.workloads().isRunning(job))
                .toList();
        if (batch == Batch.REFUSE && !running.isEmpty()) {
            throw Failure.failed(
                    "batch work still runs (%s); add --evict to end it, --release to let it run unconfined, or --keep-batch to leave it at its low priority"
                            .formatted(namesOf(running)));
        }
        if (batch == Batch.KEEP && !running.isEmpty()) {
            dismantleAround(running, ledger, backend, progress);
            return true;
        }
        List<Allocation> undying = batch == Batch.EVICT ? evict(running, backend, progress) : List.of();
        if (!undying.isEmpty()) {
            setAllFree(ledger, backend, allocation -> !allocation.isBatch(), progress);
            throw Failure.failed(
                    "%s did not die, and may be waiting for a disk or a server; batch's tree stays until you restore again"
                            .formatted(namesOf(undying)));
        }
        dismantle(ledger, backend, progress);
        return false;
    }

    private static void dismantleAround(
            List<Allocation> kept, Ledger ledger, Backend backend, Consumer<String> progress) {
        setAllFree(ledger, backend, allocation -> !allocation.isBatch(), progress);
        for (Allocation allocation : ledger.allocations()) {
            if (kept.contains(allocation)) {
                new ProcessRestorer(ledger, backend).endSqueeze(allocation);
            } else {
                backend.confinement().remove(allocation);
                backend.tracker().forget(allocation);
            }
        }
        // An agent that was killed may have left batch raised, so that a victim could exit.
        if (backend.levels().batchCgroups().stream().anyMatch(CgroupFiles::isRaised)) {
            backend.controls().boost(CpuBoost.NONE);
        }
        backend.confinement().dismantleButBatch(ledger.changes(JournalEntry.class));
        ledger.changes(JournalEntry.NicShaped.class).forEach(shaped -> {
            TrafficShaper.undo(shaped);
            ledger.forget(shaped);
        });
        ledger.changes(JournalEntry.FileWritten.class).forEach(ledger::forget);
        ledger.allocations().stream().filter(each -> !kept.contains(each)).forEach(gone -> ledger.release(gone.uid()));
        ledger.rewrite();
        progress.accept("batch runs on at its low priority (" + namesOf(kept) + ")");
    }

    private static String namesOf(List<Allocation> jobs) {
        return jobs.stream().map(job -> job.pod().fullName()).collect(Collectors.joining(", "));
    }

    private static void clear(Ledger ledger) {
        ledger.changes(JournalEntry.NicShaped.class).forEach(TrafficShaper::undo);
        ledger.clear();
    }

    /** Tidies up a site where nothing is left. If something is, it only thaws and records it, and returns false. */
    public static boolean tidyIfVacant(Ledger ledger, JournalEntry.CgroupLocation location) {
        if (stillExists(location)) {
            try (Backend backend = BackendFactory.open(location, true)) {
                trackAll(ledger, backend);
                if (backend.tracker().hasAdopted()
                        || ledger.allocations().stream().anyMatch(allocation -> needsAnAgent(allocation, backend))) {
                    return false;
                }
                dismantle(ledger, backend, unused -> {});
            }
        }
        clear(ledger);
        return true;
    }

    /** A job that the kernel has killed is owed a retry, and only its cgroup says so. */
    private static boolean needsAnAgent(Allocation allocation, Backend backend) {
        boolean isApplied =
                allocation.process() == null && allocation.pod().origin().kind() != Origin.Kind.ADOPTED;
        return isApplied
                || !backend.workloads().processes(allocation).isEmpty()
                || (allocation.isBatch() && backend.termination().oomKills(allocation) > 0);
    }

    private static boolean stillExists(JournalEntry.CgroupLocation location) {
        return location.parentCgroup().values().stream().map(Path::of).allMatch(Files::isDirectory);
    }

    /** Has the back end follow every workload, and thaws them. Those that had no record get one. */
    static void trackAll(Ledger ledger, Backend backend) {
        // After damage, any record may be out of date, and an applied pod that runs nothing may be no orphan.
        boolean damaged = !ledger.damage().isEmpty();
        WorkloadRecovery.Labels labels = (label, hasProcesses) ->
                Ledger.readLabel(label).filter(copy -> hasProcesses || (damaged && copy.process() == null));
        for (Allocation unrecorded : backend.tracker()
                .unrecorded(
                        damaged ? Set.of() : ledger.uids(),
                        ledger.changes(JournalEntry.ProcessAdopted.class),
                        labels)) {
            boolean isGuess = unrecorded.pod().origin().source() == Origin.Source.RECOVERY;
            if (ledger.find(unrecorded.uid())
                    .filter(known -> isGuess || known.equals(unrecorded))
                    .isEmpty()) {
                ledger.admitRecovered(unrecorded);
            }
        }
        ledger.allocations().forEach(backend.tracker()::track);
        backend.tracker().refresh();
        backend.controls().thaw();
    }

    /** Returns those that did not die. */
    @SuppressWarnings("FutureReturnValueIgnored") // The listener learns who has exited.
    private static List<Allocation> evict(List<Allocation> jobs, Backend backend, Consumer<String> progress) {
        var log = new EventSink() {
            @Override
            public void add(PendingEvent note) {}

            @Override
            public void addFailure(Throwable error) {
                progress.accept(Failure.describe(error));
            }
        };
        Queue<Runnable> answers = new ConcurrentLinkedQueue<>();
        Duration longest = jobs.stream()
                .map(job -> job.pod().grace())
                .max(Comparator.naturalOrder())
                .orElse(Duration.ZERO);
        Set<String> exited = new HashSet<>();
        try (var evictor = new LocalEvictor(ThreadedRuntime.INSTANCE, backend, log)) {
            var coordinator = new EvictionCoordinator(
                    evictor, evictor, System::nanoTime, answers::add, log, (eviction, hasExited) -> {
                        if (hasExited) {
                            exited.add(eviction.victim().uid());
                        }
                    });
            backend.controls().boost(CpuBoost.GRACE);
            jobs.forEach(coordinator::delete);
            Polling.until(longest.plus(EXIT_WAIT), () -> {
                Stream.generate(answers::poll).takeWhile(Objects::nonNull).forEach(Runnable::run);
                coordinator.step();
                return exited.size() == jobs.size();
            });
            jobs.stream()
                    .filter(job -> exited.contains(job.uid()))
                    .forEach(job -> progress.accept("ended " + job.pod().fullName()));
            return jobs.stream().filter(job -> !exited.contains(job.uid())).toList();
        } finally {
            backend.controls().boost(CpuBoost.NONE);
        }
    }

    private static void setAllFree(
            Ledger ledger, Backend backend, Predicate<Allocation> which, Consumer<String> progress) {
        for (Allocation allocation : ledger.allocations()) {
            if (which.test(allocation)
                    && allocation.pod().origin().isOwn()
                    && !backend.workloads().processes(allocation).isEmpty()) {
                boolean whole = setFree(allocation, ledger, backend);
                progress.accept("set " + allocation.pod().fullName() + " free"
                        + (whole ? "" : "; it keeps its low CPU priority, which only root can raise"));
            }
        }
    }

    private static void dismantle(Ledger ledger, Backend backend, Consumer<String> progress) {
        setAllFree(ledger, backend, any -> true, progress);
        AdoptedPriorities.restore(ledger, backend);
        if (backend.tracker().hasAdopted()) {
            ledger.allocations().stream().filter(Allocation::isBatch).forEach(job -> {
                backend.confinement().remove(job);
                backend.tracker().forget(job);
            });
            progress.accept("batch's tree stays, with no limits, since it holds cgroups of another manager's");
        }
        backend.confinement().dismantle(ledger.changes(JournalEntry.class));
    }

    /** Puts a workload's processes back as they were found. Returns false if their priority stays low. */
    static boolean setFree(Allocation allocation, Ledger ledger, Backend backend) {
        return new ProcessRestorer(ledger, backend).setFree(allocation);
    }
}
