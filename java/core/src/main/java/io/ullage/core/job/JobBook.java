package io.ullage.core.job;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** The latest record of each job that is open, and the history of the rest. It is what the log of jobs holds. */
public final class JobBook {
    private final Map<String, JobRecord> open = new LinkedHashMap<>();
    private final JobHistory history = new JobHistory();

    public JobBook(List<JobRecord> log) {
        log.forEach(this::add);
    }

    public void add(JobRecord record) {
        if (record.state().hasEnded()) {
            open.remove(record.uid());
            history.add(record);
        } else {
            open.put(record.uid(), record);
        }
    }

    public List<JobRecord> records() {
        return Stream.concat(history.records().stream(), open.values().stream()).toList();
    }
}
