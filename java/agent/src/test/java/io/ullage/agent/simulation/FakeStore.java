package io.ullage.agent.simulation;

import io.ullage.agent.state.StateStore;
import io.ullage.core.journal.JournalEntry;
import io.ullage.formats.state.AllocationFormat;
import io.ullage.formats.state.LogFormat;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.function.Supplier;

/** A state directory in memory. It outlasts the agent, and a write to it either happens whole or fails. */
public final class FakeStore implements StateStore {
    private final class MemoryLog<T> implements Log<T> {
        final List<T> records = new ArrayList<>();

        @Override
        public LogFormat.Contents<T> read() {
            return new LogFormat.Contents<>(null, List.copyOf(records), false);
        }

        @Override
        public void append(List<T> more, Supplier<Collection<T>> everything) {
            faults.before(Faults.Call.STORE);
            records.addAll(more);
        }

        @Override
        public void replace(Collection<T> all) {
            faults.before(Faults.Call.STORE);
            records.clear();
            records.addAll(all);
        }
    }

    private final Faults faults;
    private final MemoryLog<AllocationFormat.Entry> allocations = new MemoryLog<>();
    private final MemoryLog<JournalEntry> journal = new MemoryLog<>();
    private boolean paused;

    FakeStore(Faults faults) {
        this.faults = faults;
    }

    /** Returns the uids that a new agent would find. */
    public Set<String> uids() {
        return AllocationFormat.replay(allocations.records).keySet();
    }

    /** The real format does not store generations. */
    @Override
    public Log<AllocationFormat.Entry> allocations() {
        allocations.records.replaceAll(entry -> entry.allocation() == null
                ? entry
                : AllocationFormat.Entry.of(entry.allocation().inGeneration(0)));
        return allocations;
    }

    @Override
    public Log<JournalEntry> journal() {
        return journal;
    }

    @Override
    public boolean isPaused() {
        return paused;
    }

    @Override
    public void setPaused(boolean wanted) {
        faults.before(Faults.Call.STORE);
        paused = wanted;
    }
}
