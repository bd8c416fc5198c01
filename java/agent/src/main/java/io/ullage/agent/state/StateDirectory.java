package io.ullage.agent.state;

import io.ullage.core.journal.JournalEntry;
import io.ullage.core.settings.PoolSettings;
import io.ullage.formats.state.AllocationFormat;
import io.ullage.formats.state.JournalFormat;
import io.ullage.formats.state.PoolFormat;
import java.nio.file.Files;
import java.nio.file.Path;

/** Keeps the ledger's records in the files of a directory. */
public record StateDirectory(Path directory) implements StateStore {
    private static final String PAUSE_FILE = "paused";

    @Override
    public Log<AllocationFormat.Entry> allocations() {
        return new RecordFile<>(directory.resolve("allocations.log"), new AllocationFormat(), true);
    }

    /** Nothing in the journal outlasts a reboot, so the page cache is durable enough. */
    @Override
    public Log<JournalEntry> journal() {
        return new RecordFile<>(directory.resolve("journal.log"), new JournalFormat(), false);
    }

    @Override
    public boolean isPaused() {
        return Files.exists(directory.resolve(PAUSE_FILE));
    }

    /** A pause is an empty file, so that it outlasts everything that clears the rest. */
    @Override
    public void setPaused(boolean paused) {
        RecordFile.mark(directory.resolve(PAUSE_FILE), paused);
    }

    /** With these an agent starts while the API server is away, or while the settings that it holds are bad. */
    public Log<PoolSettings> pool() {
        return new RecordFile<>(directory.resolve("pool.log"), new PoolFormat(), true);
    }
}
