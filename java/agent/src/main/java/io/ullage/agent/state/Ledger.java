package io.ullage.agent.state;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.ullage.core.journal.JournalEntry;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.ProcessId;
import io.ullage.formats.state.AllocationFormat;
import io.ullage.formats.state.LogFormat;
import io.ullage.linux.kernel.Procfs;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.LongSupplier;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Records what the agent has promised and what it has changed, in memory and on disk. A change that cannot be written
 * does not happen. Called only on one thread, except for {@link #isWritable}.
 */
public final class Ledger {
    private static final AllocationFormat FORMAT = new AllocationFormat();

    private final StateStore store;
    private final StateStore.Log<AllocationFormat.Entry> allocationLog;
    private final StateStore.Log<JournalEntry> journalLog;
    private final LongSupplier clockNs;
    private final Map<String, Allocation> allocations = new LinkedHashMap<>();
    private final List<JournalEntry> journal = new ArrayList<>();
    private final List<String> damage = new ArrayList<>();
    private final List<Allocation> recovered = new ArrayList<>();

    private volatile boolean paused;
    private volatile boolean writable = true;
    private volatile @Nullable Long writingSinceNs;

    /** Reads what the store holds. */
    public Ledger(StateStore store, LongSupplier clockNs) {
        this.store = store;
        this.clockNs = clockNs;
        paused = store.isPaused();
        allocationLog = store.allocations();
        journalLog = store.journal();
        load(allocationLog.read(), journalLog.read());
    }

    private void load(LogFormat.Contents<AllocationFormat.Entry> entries, LogFormat.Contents<JournalEntry> changes) {
        if (entries.damaged()) {
            damage.add(allocationLog.setAside());
        }
        if (changes.damaged()) {
            damage.add(journalLog.setAside());
        }
        allocations.putAll(AllocationFormat.replay(entries.records()));
        if (isFromAnEarlierBoot(entries)) {
            allocations.values().removeIf(allocation -> allocation.process() != null);
        }
        if (!isFromAnEarlierBoot(changes)) {
            journal.addAll(changes.records());
        }
    }

    private static boolean isFromAnEarlierBoot(LogFormat.Contents<?> contents) {
        return contents.bootId() != null && !contents.bootId().equals(Procfs.bootId());
    }

    /** Returns a sentence for each file that was found damaged. */
    public List<String> damage() {
        return List.copyOf(damage);
    }

    public List<Allocation> allocations() {
        return List.copyOf(allocations.values());
    }

    public Set<String> uids() {
        return Collections.unmodifiableSet(allocations.keySet());
    }

    public Optional<Allocation> find(String uid) {
        return Optional.ofNullable(allocations.get(uid));
    }

    /** Returns a copy of a record, to be kept with the workload itself. */
    public static String label(Allocation allocation) {
        return FORMAT.text("", List.of(AllocationFormat.Entry.of(allocation)));
    }

    public static Optional<Allocation> readLabel(String label) {
        return AllocationFormat.replay(FORMAT.parse("the record on a pod's cgroup", label.getBytes(UTF_8))
                        .records())
                .values()
                .stream()
                .findFirst();
    }

    public boolean has(String uid) {
        return allocations.containsKey(uid);
    }

    public <T extends JournalEntry> List<T> changes(Class<T> kind) {
        return journal.stream().filter(kind::isInstance).map(kind::cast).toList();
    }

    public Optional<JournalEntry.CgroupLocation> location() {
        return changes(JournalEntry.CgroupLocation.class).stream().findFirst();
    }

    /** Returns the journal's entry for this process, or else that for the workload's first. */
    public Optional<JournalEntry.ProcessAdopted> adoptionOf(String uid, ProcessId process) {
        return changes(JournalEntry.ProcessAdopted.class).stream()
                .filter(adopted -> adopted.uid().equals(uid))
                .min(Comparator.comparing(adopted -> !adopted.process().equals(process)));
    }

    /** Of one file or pod, only the first value is kept. */
    public void record(JournalEntry change) {
        if (change instanceof JournalEntry.FileWritten written
                && changes(JournalEntry.FileWritten.class).stream()
                        .anyMatch(first -> first.path().equals(written.path()))) {
            return;
        }
        if (change instanceof JournalEntry.PodChanged pod
                && changes(JournalEntry.PodChanged.class).stream()
                        .anyMatch(first -> first.uid().equals(pod.uid())
                                && (pod.earlier().isEmpty() || !first.earlier().isEmpty()))) {
            return;
        }
        journal.add(change);
        store(() -> journalLog.append(List.of(change), () -> journal), () -> journal.remove(change));
    }

    /** Records all of them with one write and one fsync, or none. Each takes the place of any with its uid. */
    public void admit(List<Allocation> admitted) {
        if (admitted.isEmpty()) {
            return;
        }
        Deque<AllocationFormat.Entry> earlier = new ArrayDeque<>();
        admitted.forEach(allocation -> earlier.push(
                new AllocationFormat.Entry(allocation.uid(), allocations.put(allocation.uid(), allocation))));
        store(
                () -> allocationLog.append(
                        admitted.stream().map(AllocationFormat.Entry::of).toList(), this::entries),
                () -> {
                    earlier.forEach(entry -> allocations.compute(entry.uid(), (uid, failed) -> entry.allocation()));
                    forgetAdoptions(adopted -> !has(adopted.uid()));
                });
    }

    /** Puts back an earlier version. If that cannot be written it holds all the same, until the next rewrite. */
    public void revert(Allocation earlier) {
        allocations.put(earlier.uid(), earlier);
        store(() -> allocationLog.append(List.of(AllocationFormat.Entry.of(earlier)), this::entries), () -> {});
    }

    /** Returns whether this very version is the one on record. */
    public boolean holds(Allocation allocation) {
        return allocation.equals(allocations.get(allocation.uid()));
    }

    /** Returns the workloads that were found running with no record since the ledger was opened. */
    public List<Allocation> recovered() {
        return List.copyOf(recovered);
    }

    public void admitRecovered(Allocation found) {
        admit(List.of(found));
        recovered.add(found);
    }

    public void release(String uid) {
        Allocation released = allocations.remove(uid);
        if (released != null) {
            store(
                    () -> allocationLog.append(List.of(new AllocationFormat.Entry(uid, null)), this::entries),
                    () -> allocations.put(uid, released));
        }
        forgetAdoptions(adopted -> adopted.uid().equals(uid));
        journal.removeIf(change ->
                change instanceof JournalEntry.PodChanged pod && pod.uid().equals(uid));
    }

    public boolean hasShaped() {
        return journal.stream().anyMatch(JournalEntry.NicShaped.class::isInstance);
    }

    /** Drops a change that has been undone. Undoing it again, should the agent die first, does no harm. */
    public void forget(JournalEntry change) {
        journal.remove(change);
    }

    /** They leave the file when that is next replaced. Until then they are entries for processes that have ended. */
    public void forgetAdoptions(Predicate<JournalEntry.ProcessAdopted> which) {
        journal.removeIf(change -> change instanceof JournalEntry.ProcessAdopted adopted && which.test(adopted));
    }

    /** Replaces both files with what is in memory, which mends damage and the traces of a failed write. */
    public void rewrite() {
        store(
                () -> {
                    journalLog.replace(journal);
                    allocationLog.replace(entries());
                },
                () -> {});
        writable = true;
    }

    /** Forgets everything, once all of it has been undone. */
    public void clear() {
        allocations.clear();
        journal.clear();
        store(
                () -> {
                    allocationLog.delete();
                    journalLog.delete();
                },
                () -> {});
    }

    public boolean isPaused() {
        return paused;
    }

    public void setPaused(boolean wanted) {
        store(() -> store.setPaused(wanted), () -> {});
        paused = wanted;
    }

    /**
     * Returns false from a failed write until a {@link #rewrite}: on a full disk, one file may still have room in its
     * last block.
     */
    public boolean isWritable() {
        return writable;
    }

    /** Returns how long the present write has lasted; zero if there is none. Any thread may call it. */
    public long writingNs(long nowNs) {
        Long sinceNs = writingSinceNs;
        return sinceNs == null ? 0 : nowNs - sinceNs;
    }

    private List<AllocationFormat.Entry> entries() {
        return allocations.values().stream().map(AllocationFormat.Entry::of).toList();
    }

    private void store(Runnable write, Runnable undo) {
        writingSinceNs = clockNs.getAsLong();
        try {
            write.run();
        } catch (RuntimeException | Error e) {
            writable = false;
            undo.run();
            throw e;
        } finally {
            writingSinceNs = null;
        }
    }
}
