package io.ullage.agent.state;

import io.ullage.agent.threads.AgentRuntime;
import io.ullage.agent.threads.Worker;
import io.ullage.core.job.JobBook;
import io.ullage.core.job.JobHistory;
import io.ullage.core.job.JobRecord;
import io.ullage.core.workload.Event;
import io.ullage.formats.state.JobFormat;
import io.ullage.formats.state.LogFormat;
import io.ullage.linux.kernel.Procfs;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Keeps the jobs' records in a file. Thread-safe, and never blocks: a job does not wait for its account. */
public final class JobLog implements AutoCloseable {
    private static final String FILE_NAME = "jobs.log";

    private final StateStore.Log<JobRecord> file;
    private final Worker writer;
    private final EventSink events;
    private final JobBook written;
    private final boolean isFromThisBoot;

    /** The latest record of each job that has changed since the last write. */
    private Map<String, JobRecord> pending = new LinkedHashMap<>();

    public JobLog(AgentRuntime runtime, StateStore.Log<JobRecord> file, EventSink events) {
        this.file = file;
        this.events = events;
        writer = runtime.worker("job-log");
        LogFormat.Contents<JobRecord> contents = file.read();
        written = new JobBook(contents.records());
        isFromThisBoot = Procfs.bootId().equals(contents.bootId());
        if (contents.damaged()) {
            events.add(Event.Kind.REPAIRED, null, file.setAside());
        }
    }

    public static StateStore.Log<JobRecord> fileIn(Path stateDir) {
        return new RecordFile<>(stateDir.resolve(FILE_NAME), new JobFormat(), false);
    }

    /** The log itself stays. */
    public static void removeLeftovers(Path stateDir) throws IOException {
        Files.deleteIfExists(RecordFile.draftOf(stateDir.resolve(FILE_NAME)));
    }

    /** Returns what an earlier agent left. Call it before the first {@link #add}. */
    public List<JobRecord> found() {
        return written.records();
    }

    /** Returns whether the pids in those records still mean anything. */
    public boolean isFromThisBoot() {
        return isFromThisBoot;
    }

    public synchronized void add(JobRecord record) {
        if (pending.isEmpty()) {
            writer.runUnlessBusy(this::write);
        }
        pending.remove(record.uid());
        pending.put(record.uid(), record);
        if (pending.size() > 10 * JobHistory.KEPT) {
            pending.values().stream()
                    .filter(old -> old.state().hasEnded())
                    .findFirst()
                    .ifPresent(old -> pending.remove(old.uid()));
        }
    }

    private synchronized List<JobRecord> takePending() {
        List<JobRecord> taken = List.copyOf(pending.values());
        pending = new LinkedHashMap<>();
        return taken;
    }

    private void write() {
        List<JobRecord> records = takePending();
        records.forEach(written::add);
        events.attempt(() -> file.append(records, written::records));
    }

    @Override
    public void close() {
        writer.close();
    }
}
