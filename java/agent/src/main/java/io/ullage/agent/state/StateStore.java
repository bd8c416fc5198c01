package io.ullage.agent.state;

import io.ullage.core.journal.JournalEntry;
import io.ullage.formats.state.AllocationFormat;
import io.ullage.formats.state.LogFormat;
import java.util.Collection;
import java.util.List;
import java.util.function.Supplier;

/** Where the ledger keeps its records. By default it keeps nothing. Any call may block or fail. */
public interface StateStore {
    /** An agent that only observes uses this. */
    StateStore NONE = new StateStore() {};

    /** One list of records. */
    interface Log<T> {
        default LogFormat.Contents<T> read() {
            return new LogFormat.Contents<>(null, List.of(), false);
        }

        /** Keeps a copy of a damaged log for a person to look at, and returns a sentence that says so. */
        default String setAside() {
            return "";
        }

        /** @param everything all that the log should hold, these records included */
        default void append(List<T> records, Supplier<Collection<T>> everything) {}

        default void replace(Collection<T> records) {}

        default void delete() {}
    }

    default Log<AllocationFormat.Entry> allocations() {
        return new Log<>() {};
    }

    default Log<JournalEntry> journal() {
        return new Log<>() {};
    }

    default boolean isPaused() {
        return false;
    }

    default void setPaused(boolean paused) {}
}
