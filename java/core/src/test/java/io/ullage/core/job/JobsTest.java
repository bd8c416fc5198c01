package io.ullage.core.job;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class JobsTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
        /usr/bin/ffmpeg,-i,a.mkv          | ffmpeg,-y,-i,b.mkv              | true
        python3.11,-u,train.py,1          | python3.11,train.py,2           | true
        python3,train.py                  | python3,report.py               | false
        sh,-c,gzip < a > a.gz             | sh,-c,gzip < b > b.gz           | true
        sh,-c,gzip < a > a.gz             | sh,-c,sort < a > a.gz           | false
        timeout,60,env,A=1,xz,a           | timeout,1h,env,xz,b             | true
        timeout,60,xz,a                   | timeout,60,make,a               | false
        """)
    void commandsThatDifferOnlyInTheirDataAreOneFamily(String one, String other, boolean same) {
        assertThat(family(one).equals(family(other))).isEqualTo(same);
    }

    private static String family(String words) {
        return JobCommand.of(List.of(words.split(",")), 0).family();
    }

    @Test
    void aCommandIsShownAsItCouldBeTypedAndIsCutBetweenCharacters() {
        assertThat(JobCommand.of(List.of("echo", "it's", "", "é.txt"), 0).text())
                .isEqualTo("echo 'it'\\''s' '' é.txt");
        assertThat(JobCommand.of(List.of("😀".repeat(500)), 0).text()).isEqualTo("'" + "😀".repeat(99) + "...");
    }

    @ParameterizedTest(name = "{0}")
    @CsvSource(textBlock = """
        # behaviour,                            status, ending,    interrupted, stream, retries, state,     exit
        success,                                0,      ,          false,       -1,     1,       SUCCEEDED,
        a failure of its own is not retried,    3,      ,          false,       -1,     1,       FAILED,
        an eviction is,                         143,    EVICTION,  false,       -1,     1,       ,
        even if the job then exits with 0,      0,      EVICTION,  false,       -1,     1,       ,
        no retry is left,                       143,    EVICTION,  false,       -1,     0,       EVICTED,   75
        its owner has ended it too,             143,    EVICTION,  true,        -1,     1,       EVICTED,   75
        a stream cannot be rewound,             143,    EVICTION,  false,       0,      1,       EVICTED,   75
        deleted,                                143,    DELETION,  false,       -1,     1,       CANCELLED, 75
        late,                                   143,    DEADLINE,  false,       -1,     1,       FAILED,    75
        over its own limit,                     137,    OWN_LIMIT, false,       -1,     1,       FAILED,
        and that does not pass for success,     0,      OWN_LIMIT, false,       -1,     1,       FAILED,    137
        """)
    void onlyAnEvictionIsRetried(
            String behaviour,
            int status,
            AttemptEnd.Ending ending,
            boolean interrupted,
            int stream,
            int retries,
            JobState state,
            Integer exit) {
        Optional<AttemptEnd.Outcome> outcome =
                new AttemptEnd(status, ending, "why", interrupted, stream, retries).outcome();
        assertThat(outcome.map(AttemptEnd.Outcome::state).orElse(null)).isEqualTo(state);
        assertThat(outcome.map(AttemptEnd.Outcome::launcherStatus).orElse(null)).isEqualTo(exit);
    }

    private static JobRecord ended(int number, String name, boolean named, JobState state) {
        var identity = new JobIdentity(
                "u" + number,
                "default",
                name,
                named,
                JobIdentity.Kind.BATCH,
                0,
                null,
                JobCommand.unknownOf(name),
                Instant.EPOCH);
        return JobRecord.queued(identity, 0).in(state, null, Instant.ofEpochSecond(number));
    }

    @Test
    void aBacklogDoesNotPushANightlyJobOutOfTheHistory() {
        var book = new JobBook(
                List.of(ended(1, "backup", true, JobState.SUCCEEDED), ended(2, "backup", true, JobState.FAILED)));
        IntStream.range(3, 5000).forEach(number -> book.add(ended(number, "clip-" + number, true, JobState.SUCCEEDED)));
        assertThat(book.records()).hasSize(JobHistory.KEPT + 2);
        assertThat(new JobBook(book.records()).records().subList(0, 3))
                .extracting(JobRecord::uid)
                .containsExactly("u1", "u2", "u3000");
    }
}
