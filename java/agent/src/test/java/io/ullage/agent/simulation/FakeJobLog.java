package io.ullage.agent.simulation;

import io.ullage.agent.state.StateStore;
import io.ullage.core.job.JobRecord;
import io.ullage.formats.state.LogFormat;
import io.ullage.linux.kernel.Procfs;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.function.Supplier;

/** A log of jobs that outlasts the agent. What the agent had yet to write when it was killed is lost. */
final class FakeJobLog implements StateStore.Log<JobRecord> {
    private final List<JobRecord> records = new ArrayList<>();

    @Override
    public LogFormat.Contents<JobRecord> read() {
        return new LogFormat.Contents<>(Procfs.bootId(), List.copyOf(records), false);
    }

    @Override
    public void append(List<JobRecord> more, Supplier<Collection<JobRecord>> everything) {
        records.addAll(more);
    }
}
