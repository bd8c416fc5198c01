package io.ullage.formats.state;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.ullage.core.job.JobAccount;
import io.ullage.core.job.JobBook;
import io.ullage.core.job.JobCommand;
import io.ullage.core.job.JobIdentity;
import io.ullage.core.job.JobRecord;
import io.ullage.core.job.JobState;
import io.ullage.core.workload.ProcessId;
import java.io.IOException;
import java.io.InputStream;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.Test;

class JobFormatTest {
    private static final JobFormat FORMAT = new JobFormat();

    @Test
    void opensWhatVersionOneWroteAndWhatThisOneWrites() throws IOException {
        LogFormat.Contents<JobRecord> log;
        try (InputStream file = getClass().getResourceAsStream("/version-1/jobs.log")) {
            log = FORMAT.parse("jobs.log", file.readAllBytes());
        }
        var identity = new JobIdentity(
                "b54bd2f1-a048-44a7-3776-53e696b780a1",
                "default",
                "backup",
                true,
                JobIdentity.Kind.BATCH,
                0,
                new ProcessId(29_756, 1_547_496),
                new JobCommand("sh -c 'exit 3'", 2_507_765_569_586_990_817L, "sh exit 2"),
                Instant.ofEpochMilli(1_798_580_751_426L));
        var account = new JobAccount(1, Instant.ofEpochMilli(1_798_580_751_581L), 1533, 0, 524_288, 155);
        List<JobRecord> jobs = new JobBook(log.records()).records();

        assertThat(log.damaged()).isFalse();
        assertThat(jobs).extracting(JobRecord::state).containsExactly(JobState.FAILED, JobState.RUNNING);
        assertThat(jobs.get(0))
                .isEqualTo(new JobRecord(
                        identity,
                        JobState.FAILED,
                        Instant.ofEpochMilli(1_798_580_751_717L),
                        "its exit status was 3",
                        2,
                        0,
                        account,
                        3));
        assertThat(FORMAT.parse("again", FORMAT.text("boot", log.records()).getBytes(UTF_8))
                        .records())
                .isEqualTo(log.records());
    }
}
