package io.ullage.cli;

import io.ullage.agent.rpc.JobHandler;
import io.ullage.agent.state.JobLog;
import io.ullage.api.v1.JobStatus;
import io.ullage.cli.jobs.JobList;
import io.ullage.cli.jobs.JobTables;
import io.ullage.core.failure.Failure;
import io.ullage.core.job.JobBook;
import io.ullage.core.job.JobRecord;
import io.ullage.core.job.JobState;
import io.ullage.core.workload.ProcessId;
import io.ullage.formats.state.LogFormat;
import io.ullage.linux.kernel.Procfs;
import io.ullage.linux.process.ProcessStat;
import java.time.Instant;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(description = "List the batch jobs that wait, and why, and those that run.")
final class JobsCommand extends Subcommand {
    @Option(names = "--all", description = "Also those that have ended. It needs no agent.")
    private boolean all;

    @Override
    public Integer call() {
        JobList jobs = JobList.of(read());
        print(jobs, () -> JobTables.text(jobs, all));
        return 0;
    }

    private List<JobStatus> read() {
        try (var client = connect()) {
            return client.listJobs(all);
        } catch (Failure e) {
            if (!all) {
                throw e;
            }
            LogFormat.Contents<JobRecord> log = stored(JobLog.fileIn(globals().stateDir()), e);
            Instant now = Instant.now();
            return new JobBook(log.records())
                    .records().stream()
                            .map(job -> JobHandler.status(asOfNow(job, log), now))
                            .toList();
        }
    }

    /** A job whose launcher has gone since the agent did is not queued or running any more. */
    private static JobRecord asOfNow(JobRecord job, LogFormat.Contents<JobRecord> log) {
        ProcessId launcher = job.identity().launcher();
        boolean mayGoOn = Procfs.bootId().equals(log.bootId()) && (launcher == null || ProcessStat.isAlive(launcher));
        return job.state().hasEnded() || mayGoOn
                ? job
                : job.in(JobState.UNKNOWN, "it ended while the agent was away", job.since());
    }
}
