package io.ullage.agent.state;

import io.ullage.core.failure.Failure;
import io.ullage.core.undo.Change;
import io.ullage.core.workload.Allocation;
import io.ullage.formats.state.AllocationFormat;
import io.ullage.formats.state.JournalFormat;
import io.ullage.formats.state.LogFormat;
import io.ullage.linux.process.Procfs;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * What the agent has promised and what it has changed, in memory and on disk. A change that cannot be written does not
 * happen. For one thread, but for {@link #isWritable}.
 */
public final class Ledger {
    private final RecordLog<AllocationFormat.Entry> allocationLog;
    private final RecordLog<Change> journalLog;
    private final boolean stored;
    private final Map<String, Allocation> allocations = new LinkedHashMap<>();
    private final List<Change> journal = new ArrayList<>();
    private final List<String> damage = new ArrayList<>();
    private final List<Allocation> strays = new ArrayList<>();
    private volatile boolean writable = true;

    private Ledger(Path folder, boolean stored) {
        this.stored = stored;
        allocationLog = new RecordLog<>(folder.resolve("allocations.log"), new AllocationFormat(), true);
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

    private void load(LogFormat.Contents<AllocationFormat.Entry> entries, LogFormat.Contents<Change> changes) {
        if (entries.damaged()) {
            damage.add(allocationLog.setAside());
        }
        if (changes.damaged()) {
            damage.add(journalLog.setAside());
        }
        entries.records().forEach(entry -> allocations.compute(entry.uid(), (uid, earlier) -> entry.allocation()));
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

    public boolean has(String uid) {
        return allocations.containsKey(uid);
    }

    public <T extends Change> List<T> changes(Class<T> kind) {
        return journal.stream().filter(kind::isInstance).map(kind::cast).toList();
    }

    public Optional<Change.Site> site() {
        return changes(Change.Site.class).stream().findFirst();
    }

    public Optional<Change.ProcessAdopted> adoptionOf(String uid) {
        return changes(Change.ProcessAdopted.class).stream()
                .filter(adopted -> adopted.uid().equals(uid))
                .findFirst();
    }

    public void record(Change change) {
        journal.add(change);
        store(() -> journalLog.append(change, () -> journal), () -> journal.remove(change));
    }

    public void admit(Allocation allocation) {
        allocations.put(allocation.uid(), allocation);
        store(
                () -> allocationLog.append(new AllocationFormat.Entry(allocation.uid(), allocation), this::entries),
                () -> allocations.remove(allocation.uid()));
    }

    /** Admits a workload that was found running without a record. */
    public void admitStray(Allocation stray) {
        admit(stray);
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
                    () -> allocationLog.append(new AllocationFormat.Entry(uid, null), this::entries),
                    () -> allocations.put(uid, released));
        }
        // It leaves the file when that is next replaced. Until then it is an entry for a process that has ended.
        journal.removeIf(change ->
                change instanceof Change.ProcessAdopted adopted && adopted.uid().equals(uid));
    }

    /** Replaces both files with what is in memory, which mends damage and the traces of a failed write. */
    public void rewrite() {
        store(
                () -> {
                    journalLog.replace(journal);
                    allocationLog.replace(entries());
                },
                () -> {});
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

    /** Whether the last write succeeded. */
    public boolean isWritable() {
        return writable;
    }

    private List<AllocationFormat.Entry> entries() {
        return allocations.values().stream()
                .map(allocation -> new AllocationFormat.Entry(allocation.uid(), allocation))
                .toList();
    }

    private void store(Runnable write, Runnable undo) {
        try {
            if (stored) {
                write.run();
            }
            writable = true;
        } catch (Failure e) {
            writable = false;
            undo.run();
            throw e;
        }
    }
}
