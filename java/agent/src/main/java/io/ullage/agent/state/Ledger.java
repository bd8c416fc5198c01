package io.ullage.agent.state;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.ullage.core.journal.JournalEntry;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.ProcessId;
import io.ullage.formats.state.AllocationFormat;
import io.ullage.formats.state.JournalFormat;
import io.ullage.formats.state.LogFormat;
import io.ullage.linux.process.Procfs;
import java.nio.file.Files;
import java.nio.file.Path;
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
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * What the agent has promised and what it has changed, in memory and on disk. A change that cannot be written does not
 * happen. For one thread, but for {@link #isWritable}.
 */
public final class Ledger {
    private static final AllocationFormat FORMAT = new AllocationFormat();

    private final RecordLog<AllocationFormat.Entry> allocationLog;
    private final RecordLog<JournalEntry> journalLog;
    private final boolean stored;
    private final Map<String, Allocation> allocations = new LinkedHashMap<>();
    private final List<JournalEntry> journal = new ArrayList<>();
    private final List<String> damage = new ArrayList<>();
    private final List<Allocation> strays = new ArrayList<>();
    private final Path pauseFile;
    private volatile boolean paused;
    private volatile boolean writable = true;
    private volatile @Nullable Long writingSinceNs;

    private Ledger(Path folder, boolean stored) {
        this.stored = stored;
        pauseFile = folder.resolve("paused");
        paused = stored && Files.exists(pauseFile);
        allocationLog = new RecordLog<>(folder.resolve("allocations.log"), FORMAT, true);
        // Nothing in the journal outlasts a reboot, so the page cache is durable enough.
        journalLog = new RecordLog<>(folder.resolve("journal.log"), new JournalFormat(), false);
    }

    /** One that neither reads nor writes the folder, for an agent that only observes. */
    public static Ledger inMemory(Path folder) {
        return new Ledger(folder, false);
    }

    public static Ledger open(Path folder) {
        var ledger = new Ledger(folder, true);
        ledger.load(ledger.allocationLog.read(), ledger.journalLog.read());
        return ledger;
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

    /** A sentence for each file that was found damaged. */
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

    /** A copy of a record, to be kept with the workload itself. */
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

    public Optional<JournalEntry.Site> site() {
        return changes(JournalEntry.Site.class).stream().findFirst();
    }

    /** How the process itself was found, or else the workload's first. */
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

    /** All with one write and one fsync, or none. Each takes the place of any with its uid. */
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

    /** Admits a workload that was found running without a record. */
    public void admitStray(Allocation stray) {
        admit(List.of(stray));
        strays.add(stray);
    }

    /** Those found since the ledger was opened. */
    public List<Allocation> strays() {
        return List.copyOf(strays);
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

    /** A pause is an empty file, so that it outlasts everything that clears the rest. */
    public void setPaused(boolean wanted) {
        store(() -> RecordLog.mark(pauseFile, wanted), () -> {});
        paused = wanted;
    }

    /**
     * False from a failed write until a {@link #rewrite}: on a full disk, one file may still have room in its last
     * block.
     */
    public boolean isWritable() {
        return writable;
    }

    /** How long the present write has lasted; zero if there is none. For any thread. */
    public long writingNs(long nowNs) {
        Long sinceNs = writingSinceNs;
        return sinceNs == null ? 0 : nowNs - sinceNs;
    }

    private List<AllocationFormat.Entry> entries() {
        return allocations.values().stream().map(AllocationFormat.Entry::of).toList();
    }

    private void store(Runnable write, Runnable undo) {
        writingSinceNs = System.nanoTime();
        try {
            if (stored) {
                write.run();
            }
        } catch (RuntimeException | Error e) {
            writable = false;
            undo.run();
            throw e;
        } finally {
            writingSinceNs = null;
        }
    }
}
