package io.ullage.core.queue;

import static org.assertj.core.api.Assertions.assertThat;

import io.ullage.core.job.JobAccount;
import io.ullage.core.job.JobCommand;
import io.ullage.core.job.JobIdentity;
import io.ullage.core.job.JobRecord;
import io.ullage.core.job.JobState;
import io.ullage.core.job.JobUsage;
import io.ullage.core.quantity.Amounts;
import io.ullage.core.workload.Container;
import io.ullage.core.workload.Level;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.PodResources;
import io.ullage.core.workload.Resources;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Two CPUs and 600 MiB are lent. A job is written NAME or NAME:KEY=VALUE,..., and its family is its first letter. */
class QueuePolicyTest {
    private static final long SECOND_NS = 1_000_000_000;
    private static final long NOW_NS = 1000 * SECOND_NS;

    private final PeakMemory history = new PeakMemory();
    private long arrivals;
    private long overbookableMib;

    private static long value(String text, String key, long otherwise) {
        Matcher found = Pattern.compile("\\b" + key + "=(-?\\d+)").matcher(text);
        return found.find() ? Long.parseLong(found.group(1)) : otherwise;
    }

    private QueuedJob job(String text) {
        String name = text.split(":", -1)[0];
        var identity = new JobIdentity(
                name,
                "default",
                name,
                false,
                text.contains("run") ? JobIdentity.Kind.RUN : JobIdentity.Kind.BATCH,
                (int) value(text, "user", 0),
                null,
                new JobCommand(name, name.hashCode(), name.substring(0, 1)),
                Instant.EPOCH);
        if (value(text, "before", 0) > 0) {
            var account = JobAccount.NONE.using(new JobUsage(0, value(text, "before", 0) * Amounts.MIB));
            history.learn(JobRecord.queued(identity, 0).with(account).in(JobState.SUCCEEDED, null, Instant.EPOCH));
        }
        return new QueuedJob(
                identity,
                true,
                (int) value(text, "priority", 0),
                value(text, "arrival", arrivals++),
                NOW_NS - value(text, "waited", 30) * SECOND_NS,
                value(text, "cpu", 0),
                value(text, "memory", 0) * Amounts.MIB,
                value(text, "retry", 0) * Amounts.MIB,
                text.contains("spare"),
                text.contains("child") ? "p" : null);
    }

    private StartedJob started(String text) {
        long bytes = value(text, "holds", 1) * Amounts.MIB;
        long ageNs = value(text, "age", 40) * SECOND_NS;
        long stillNs = text.contains("grows") ? 0 : value(text, "still", ageNs / SECOND_NS) * SECOND_NS;
        return new StartedJob(job(text), new MemoryTrace(NOW_NS - ageNs, bytes, bytes, bytes, NOW_NS - stillNs));
    }

    private QueuePolicy.Round decide(String running, String waiting, int slots) {
        List<StartedJob> started = running == null
                ? List.of()
                : Stream.of(running.split(" +")).map(this::started).toList();
        var jobs = new WaitingJobs();
        Stream.of(waiting.split(" +")).map(this::job).forEach(jobs::add);
        var room = new QueueRoom(2000, 600 * Amounts.MIB, overbookableMib * Amounts.MIB, 2, slots);
        long requested =
                started.stream().mapToLong(job -> job.job().requestBytes()).sum();
        Function<QueuedJob, Optional<String>> admission =
                job -> Optional.of("no room").filter(unused -> requested + job.requestBytes() > room.bytes());
        return QueuePolicy.decide(
                new QueuePolicy.Input(jobs, started, room, history, Map.of(), 8, admission, NOW_NS), true);
    }

    @ParameterizedTest(name = "{0}")
    @CsvSource(delimiter = '|', textBlock = """
        # behaviour                                  | slots | running                            | waiting                                              | start
        the oldest goes first                        | 1     |                                    | a:memory=9 b:memory=9                                | a
        priority goes before age                     | 1     |                                    | a:memory=9 b:memory=9,priority=1                     | b
        users take turns                             | 3     |                                    | a:memory=9 b:memory=9 c:memory=9,user=1 d:memory=9   | a c b
        a user with less running goes first          | 2     | x:memory=9                         | a:memory=9 b:memory=9,user=1                         | b
        priority goes before fairness                | 2     | x:memory=9                         | a:memory=9,priority=1 b:memory=9,user=1              | a
        one job starts for each CPU                  | 2     |                                    | a:before=9 b:before=9 c:before=9                     | a b
        a job with --cpu takes no slot               | 2     | x:before=9 y:before=9              | a:before=9 b:before=9,cpu=100                        | b
        run --wait takes no slot                     | 2     | x:before=9 y:before=9              | a:before=9 b:before=9,run                            | b
        a job's first child takes its place          | 2     | p:before=9 y:before=9              | a:before=9 b:before=9,child c:before=9,child         | b
        an earlier run says how many fit             | 8     |                                    | a:before=200 a2 a3                                   | a a2
        a running job counts as what it will need    | 8     | x:before=400,holds=1               | a:before=200                                         |
        a retry asks for its peak                    | 8     | x:memory=300                       | a:retry=310,memory=9                                 |
        a job of unknown size starts alone           | 8     |                                    | a a2 b                                               | a
        the next waits while the first grows         | 8     | a:age=2,holds=50,grows             | a2                                                   |
        a known job does not wait for that           | 8     | a:age=2,holds=50,grows             | a2 b:before=100                                      | b
        and goes by its size once that has settled   | 8     | a:age=5,holds=350                  | a2                                                   |
        as many are tried as have settled            | 8     | a:age=5,holds=9 a1:age=5,holds=9   | a2 a3 a4                                             | a2 a3
        a job that never settles is counted twice    | 8     | a:age=25,holds=100,grows           | a2 a3                                                | a2
        a small job passes if it leaves room         | 8     | x:memory=400                       | a:memory=450 b:memory=150                            | b
        but not if it would delay the large one      | 8     | x:memory=400                       | a:memory=450 b:memory=160                            |
        unless that has only just come               | 8     | x:memory=400                       | a:memory=450,waited=1 b:memory=160                   | b
        those that have passed count                 | 8     | x:memory=300 y:memory=100,age=9,arrival=99 | a:memory=450 b:memory=60                     |
        no room is kept for what is not lent now     | 8     | x:memory=100                       | a:memory=700 b:memory=300                            | b
        an estimate holds up run --wait              | 8     | x:before=400,holds=400,age=9,still=3 | a:before=300,run                                   |
        but only for 4 s of standstill               | 8     | x:before=400,holds=400,age=9,still=4 | a:before=300,run                                   | a
        batch waits on                               | 8     | x:before=400,holds=400,age=9,still=4 | a:before=300                                       |
        a job waits for what it needed before        | 8     |                                    | a:before=700                                         |
        but not for ever                             | 8     |                                    | a:before=700,waited=601                              | a
        another job's size holds up no first try     | 8     |                                    | a:before=700 a2                                      | a2
        but it holds up one that has been evicted    | 8     |                                    | a:before=700 a2:retry=300                            |
        which does not wait for ever either          | 8     |                                    | a:before=700 a2:retry=300,waited=601                 | a2
        """)
    void startsWhatIsDueAndExpectedToFit(String behaviour, int slots, String running, String waiting, String start) {
        assertThat(decide(running, waiting, slots).starts())
                .extracting(started -> started.job().uid())
                .containsExactly(start == null ? new String[0] : start.split(" "));
    }

    @ParameterizedTest(name = "{0}")
    @CsvSource(delimiter = '|', textBlock = """
        # behaviour                        | waiting       | priority | MiB | refused
        what would delay the waiter        | a:memory=450  | 0        | 151 | true
        what leaves it enough              | a:memory=450  | 0        | 150 | false
        a higher priority                  | a:memory=450  | 1        | 200 | false
        nothing is refused on an estimate  | a:before=450  | 0        | 200 | false
        """)
    void keepsRoomFromThoseWhoDoNotWait(String behaviour, String waiting, int priority, long mib, boolean refused) {
        Resources request = Resources.parse(Map.of("memory", mib + "Mi"));
        var pod = new Pod(
                "u",
                "default",
                "n",
                Level.RECLAIMED,
                priority,
                Duration.ZERO,
                PodResources.of(Container.of("main", Container.Role.APP, request, Resources.NONE)));
        assertThat(decide("x:memory=400", waiting, 8)
                        .kept()
                        .flatMap(kept -> kept.problemWith(pod))
                        .isPresent())
                .isEqualTo(refused);
    }

    @ParameterizedTest(name = "{0}")
    @CsvSource(delimiter = '|', textBlock = """
    # behaviour                                     | seen | running                   | starts
    one that is past that age counts as it is       | 3    | a1:holds=100,age=13       | true
    a younger one may still grow                    | 3    | a1:holds=100,age=12       | false
    so may one that has just grown                  | 3    | a1:holds=100,age=13,grows | false
    and one that was larger itself on another day   | 3    | a:holds=100,age=13        | false
    two jobs prove nothing                          | 2    | a1:holds=100,age=13       | false
    """)
    void learnsThatJobsOfAKindStopGrowingAfterTenSeconds(String behaviour, int seen, String running, boolean starts) {
        JobIdentity largest = job("a:before=400").identity();
        IntStream.range(0, seen)
                .forEach(i -> history.learnGrowth(
                        largest, MemoryTrace.startingAt(0).next(400 * Amounts.MIB, 10 * SECOND_NS)));
        assertThat(decide(running, "a2", 2).starts()).hasSize(starts ? 1 : 0);
    }

    @ParameterizedTest(name = "{0}")
    @CsvSource(delimiter = '|', textBlock = """
    # behaviour                                  | lent | running                  | waiting            | starts
    a job of the mean size fits                  | 500  | a1:holds=300,spare       | a2:spare           | true
    it does not                                  | 490  | a1:holds=300,spare       | a2:spare           | false
    a young job counts as the mean               | 400  | a1:holds=9,age=0,spare   | a2:spare           | true
    and not as what it holds                     | 390  | a1:holds=9,age=0,spare   | a2:spare           | false
    a last retry is never risked                 | 600  | a1:holds=300,spare       | a2                 | false
    nor that of a job that runs                  | 600  | a1:holds=300             | a2:spare           | false
    a retry counts as what it was seen to need   | 600  | a1:holds=300,spare       | a2:spare,retry=310 | false
    a command that has run counts as it was      | 600  | a1:holds=300,spare       | a:spare            | false
    a request is not overbooked                  | 600  | a1:holds=300,spare       | a2:spare,memory=310 | false
    """)
    void overbooksJobsOf100To400MibWhereARetryIsCertain(
            String behaviour, long lent, String running, String waiting, boolean starts) {
        JobIdentity largest = job("a:before=400").identity();
        IntStream.of(100, 100, 400)
                .forEach(mib ->
                        history.learnGrowth(largest, MemoryTrace.startingAt(0).next(mib * Amounts.MIB, SECOND_NS)));
        overbookableMib = lent;
        assertThat(decide(running, waiting, 2).starts()).hasSize(starts ? 1 : 0);
    }

    @ParameterizedTest
    @CsvSource({"590, true", "610, false"})
    void startsNoJobWhereTheMeanOfItsKindWouldNotFitAlone(long meanMib, boolean starts) {
        JobIdentity largest = job("a:before=700").identity();
        IntStream.range(0, 3)
                .forEach(i ->
                        history.learnGrowth(largest, MemoryTrace.startingAt(0).next(meanMib * Amounts.MIB, SECOND_NS)));
        assertThat(decide(null, "a2", 2).starts()).hasSize(starts ? 1 : 0);
    }

    @Test
    void saysWhyEachJobWaitsAndWhatSizeItMayTake() {
        QueuePolicy.Round round = decide("x:memory=300", "a:before=400 b:before=9 c:before=9", 2);
        assertThat(round.reasons())
                .containsEntry("a", "it waits for memory: it is expected to need 441Mi, and 300Mi of 600Mi is free")
                .containsEntry("c", "it waits for a CPU");
        assertThat(round.starts().get(0).sizeBytes()).isEqualTo(300 * Amounts.MIB * 7 / 8);
    }

    @ParameterizedTest(name = "{0}")
    @CsvSource(textBlock = """
        # behaviour,                 extra, used, maxPods, next
        grows while CPUs are idle,   0,     0,    110,     2
        holds when they are in use,  3,     1500, 110,     3
        falls when they are full,    3,     1900, 110,     1
        stops at eight to a CPU,     13,    0,    110,     14
        leaves places for children,  4,     0,    8,       4
        """)
    void addsSlotsOnlyWhileCpuStaysIdle(String behaviour, int extra, long used, int maxPods, int next) {
        assertThat(CpuSlots.nextExtra(extra, 2, 2000, used, maxPods)).isEqualTo(next);
    }
}
