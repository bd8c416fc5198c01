package io.ullage.cli.jobs;

import com.google.common.base.Ascii;
import io.ullage.cli.output.Table;
import io.ullage.core.quantity.Amounts;
import io.ullage.core.workload.Pod;
import java.util.Locale;
import java.util.stream.Collectors;

/** Jobs as text for people. */
public final class JobTables {
    private static final int COMMAND_CHARS = 32;

    private JobTables() {}

    public static String text(JobList list, boolean withEnded) {
        if (list.jobs().isEmpty()) {
            return withEnded ? "No jobs.\n" : "No jobs wait or run. 'ullage jobs --all' lists those that have ended.\n";
        }
        var table = new Table(
                "NAME",
                "USER",
                "STATE",
                "PRIO",
                "TRIES",
                "EXIT",
                "CPU",
                "LOST",
                "PEAK",
                "EXPECTED",
                "WAITED",
                "COMMAND",
                "REASON");
        for (JobList.JobView job : list.jobs()) {
            table.row(
                    job.namespace().equals(Pod.DEFAULT_NAMESPACE) ? job.name() : job.namespace() + "/" + job.name(),
                    job.user(),
                    job.state(),
                    job.priority(),
                    job.attempts(),
                    job.exitStatus(),
                    job.attempts() == 0 ? null : time(job.cpuSeconds()),
                    job.lostCpuSeconds() == 0 ? null : time(job.lostCpuSeconds()),
                    job.peakMemoryBytes() == 0 ? null : Amounts.bytes(job.peakMemoryBytes()),
                    job.expectedMemoryBytes() == null ? null : Amounts.bytes(job.expectedMemoryBytes()),
                    time(job.waitedSeconds()),
                    job.command() == null ? null : Ascii.truncate(job.command(), COMMAND_CHARS, "..."),
                    job.reason());
        }
        JobList.Totals totals = list.totals();
        return table
                + "\n%s: %s. CPU %s, and %s lost; waited %s in all.\n"
                        .formatted(
                                Amounts.count(list.jobs().size(), "job"),
                                totals.states().entrySet().stream()
                                        .map(state -> state.getValue() + " " + state.getKey())
                                        .collect(Collectors.joining(", ")),
                                time(totals.cpuSeconds()),
                                time(totals.lostCpuSeconds()),
                                time(totals.waitedSeconds()));
    }

    public static String time(double seconds) {
        long whole = (long) seconds;
        if (whole < 60) {
            return String.format(Locale.ROOT, "%.1fs", seconds);
        }
        return whole < 3600 ? whole / 60 + "m" + whole % 60 + "s" : whole / 3600 + "h" + whole / 60 % 60 + "m";
    }
}
