package io.ullage.core.eviction;

import static io.ullage.core.quantity.Amounts.MIB;
import static org.assertj.core.api.Assertions.assertThat;

import io.ullage.core.lending.MemoryLimits;
import io.ullage.core.lending.MemoryLoan;
import io.ullage.core.memory.GrowthTrend;
import io.ullage.core.memory.MemoryAccount;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Grant;
import io.ullage.core.workload.Level;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.Pods;
import io.ullage.core.workload.Resources;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class MemoryVictimSelectorTest {
    /**
     * Each job is {@code NAME:MIB}, and then any of {@code p} priority, {@code r} request, {@code w} work, {@code s}
     * stays.
     */
    static List<JobFootprint> jobs(String text) {
        return Arrays.stream(text.split(" +"))
                .map(MemoryVictimSelectorTest::job)
                .toList();
    }

    private static JobFootprint job(String text) {
        String[] parts = text.split(":", -1);
        Map<Character, Long> options = Arrays.stream(parts)
                .skip(2)
                .collect(Collectors.toMap(part -> part.charAt(0), part -> Long.valueOf(part.substring(1))));
        Pod pod = Pods.pod(
                parts[0],
                Level.RECLAIMED,
                options.getOrDefault('p', 0L).intValue(),
                Map.of(Resources.MEMORY, options.getOrDefault('r', 0L) + "Mi"),
                Map.of());
        long freed = Long.parseLong(parts[1]) * MIB;
        return new JobFootprint(
                new Allocation(pod, Grant.NONE, null),
                MemoryAccount.ofHeap(freed + options.getOrDefault('s', 0L) * MIB),
                freed,
                options.getOrDefault('w', 0L) * 1_000_000,
                parts[0].equals("leaving") ? JobFootprint.State.LEAVING : JobFootprint.State.RUNNING);
    }

    /** With a reserve of 40 MiB, and the services expected to grow by {@code growth} more. */
    static MemoryLoan loan(List<JobFootprint> jobs, long shortage, long growth, long swapFree) {
        MemoryAccount batch = jobs.stream().map(JobFootprint::account).reduce(MemoryAccount.NONE, MemoryAccount::plus);
        long bytes = batch.held() - shortage * MIB;
        return new MemoryLoan(
                bytes,
                MemoryLimits.capOf(bytes + 20 * MIB),
                40 * MIB,
                0,
                batch,
                shortage * MIB,
                Math.max(0, shortage) * MIB,
                0,
                new GrowthTrend(growth * MIB / 2.0, (double) (growth * MIB)),
                GrowthTrend.FLAT,
                swapFree * MIB,
                true);
    }

    @ParameterizedTest(name = "{0}")
    @CsvSource(textBlock = """
        # behaviour,                                         jobs,                          shortage, growth, victims
        the smallest that is enough,                         a:10 b:50,                     10,       0,      a
        not one that is too small,                           a:10 b:50,                     11,       0,      b
        the least work among those that are enough,          a:20:w900 b:50:w5,             10,       0,      b
        two of low priority before one of high,              a:10 b:50 c:100:p5,            55,       0,      b a
        high priority alone when the low ones are too small, a:10 b:50 c:100:p5,            61,       0,      c
        over its request before within it,                   a:200:r250 b:60:r20:w900,      10,       0,      b
        but priority comes first,                            a:200:r250 b:60:r20:p1,        10,       0,      a
        the one that would have to go anyway,                a:10 b:25 c:420,               5,        130,    c
        the trend ends no second job,                        a:90 b:100,                    5,        500,    a
        nor one of higher priority,                          a:10 b:420:p1,                 5,        130,    a
        one that is leaving anyway,                          a:50 leaving:50:p9:w900,       10,       0,      leaving
        nobody for memory that no kill frees,                a:5:s400 b:5 c:5 d:5,          3,        150,    ''
        nor when the growth has stopped,                     a:5:s400 b:5 c:5 d:5,          170,      0,      ''
        but a bystander that covers a real part,             a:5:s400 b:5 c:60,             170,      0,      c
        and many that cover it together,                     a:0:s400 b:15 c:15 d:15,       40,       0,      b c d
        """)
    void endsTheJobsThatCostLeast(String behaviour, String jobs, long shortage, long growth, String victims) {
        assertThat(MemoryVictimSelector.select(loan(jobs(jobs), shortage, growth, 0), 0, jobs(jobs)).stream()
                        .map(eviction -> eviction.victim().pod().name())
                        .collect(Collectors.joining(" ")))
                .isEqualTo(victims);
    }

    @Test
    void memoryThatIsOnItsWayBackEndsNobodyElse() {
        List<JobFootprint> jobs = jobs("a:50");
        assertThat(MemoryVictimSelector.select(loan(jobs, 30, 0, 0), 30 * MIB, jobs))
                .isEmpty();
    }

    @Test
    void theReasonHasTheFiguresAndTheRanking() {
        List<JobFootprint> jobs = jobs("a:200:r250:w7 b:60");
        Eviction eviction =
                MemoryVictimSelector.select(loan(jobs, 10, 0, 0), 0, jobs).get(0);
        assertThat(eviction.ranking().after(eviction.reason()))
                .startsWith("to free 60Mi: batch holds 260Mi and may hold 250Mi")
                .endsWith(
                        "default/b (priority 0, frees 60Mi, 0s of work), default/a (priority 0, within its request, frees 200Mi, 7s of work)");
    }
}
