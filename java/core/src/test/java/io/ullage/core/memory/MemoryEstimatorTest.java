package io.ullage.core.memory;

import static io.ullage.core.quantity.Amounts.MIB;
import static org.assertj.core.api.Assertions.assertThat;

import io.ullage.core.sampling.Field;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A machine of 1,000 MiB with a reserve of 40, read five times a second. */
class MemoryEstimatorTest {
    private static final long TICK_NS = 200_000_000;

    private final MemoryEstimator estimator = new MemoryEstimator();
    private MemoryAccount batch = MemoryAccount.NONE;
    private MemoryAccount machine = MemoryAccount.NONE;
    private long millicores = 500;
    private long slab = Field.UNKNOWN;
    private boolean blended;
    private CacheUse cacheUse = CacheUse.NONE;

    private static MemoryAccount caching(long cache, long mapped, long active) {
        return new MemoryAccount(
                (100 + cache) * MIB, 100 * MIB, 0, 0, 0, 0, 0, cache * MIB, mapped * MIB, active * MIB, 0);
    }

    private MemoryEstimator.Estimate tick(MemoryAccount services, long refaulted) {

        return estimator.next(
                new MemoryEstimator.Sample(
                        services,
                        batch,
                        machine,
                        services.statistics(),
                        cacheUse,
                        blended,
                        slab,
                        refaulted * MIB,
                        millicores,
                        TICK_NS),
                1000 * MIB,
                40 * MIB);
    }

    /** Returns the hot cache, in MiB. */
    private long live(int seconds, MemoryAccount services, long refaultedEachTick) {
        for (int i = 1; i < seconds * 5; i++) {
            tick(services, refaultedEachTick);
        }
        return tick(services, refaultedEachTick).hotCacheBytes() / MIB;
    }

    private void fillMemory() {
        batch = MemoryAccount.ofHeap(900 * MIB);
    }

    @ParameterizedTest(name = "{0}")
    @CsvSource(textBlock = """
        # behaviour (MiB),                       cache, mapped, active, refaulted, hot
        what was written once is cold,           500,   0,      0,      0,         0
        what is read again is hot,               500,   0,      300,    0,         300
        what is mapped is hot,                   500,   200,    0,      0,         200
        what is both counts once,                500,   200,    200,    0,         200
        all is hot while the services thrash,    500,   0,      250,    9,         500
        a scan is no thrashing,                  500,   0,      10,     9,         10
        """)
    void knowsWhichCacheIsInUse(String behaviour, long cache, long mapped, long active, long refaulted, long hot) {
        fillMemory();
        assertThat(live(2, caching(cache, mapped, active), refaulted)).isEqualTo(hot);
    }

    @Test
    void aServiceThatLosesItsPagesNeedsNoLess() {
        fillMemory();
        live(1, caching(300, 300, 0), 0);
        assertThat(live(10, caching(50, 50, 0), 0)).isEqualTo(300);
        batch = MemoryAccount.NONE;
        assertThat(live(10, caching(50, 50, 0), 0)).isEqualTo(300);
    }

    @Test
    void whereTheListsShowNothingTheServicesOwnFiguresCount() {
        cacheUse = new CacheUse(100 * MIB, 0);
        assertThat(live(1, caching(300, 0, 0), 0)).isEqualTo(100);
        cacheUse = new CacheUse(100 * MIB, 900 * MIB);
        assertThat(live(1, caching(300, 0, 0), 0)).isEqualTo(300);
    }

    @Test
    void noMoreCacheIsInUseThanTheServicesAreChargedFor() {
        var wrong = new MemoryAccount(300 * MIB, 100 * MIB, -700 * MIB, 0, 0, 0, 0, 900 * MIB, 0, 900 * MIB, 0);
        assertThat(live(1, wrong, 0)).isEqualTo(300);
    }

    @Test
    void aDeletedFileIsLentAtOnce() {
        live(1, caching(300, 0, 300), 0);
        assertThat(live(1, caching(20, 0, 20), 0)).isEqualTo(20);
    }

    @Test
    void aTrialStaysOneStepAheadOfWhatBatchHasTaken() {
        assertThat(live(29, caching(300, 0, 300), 0)).isEqualTo(300);
        assertThat(live(300, caching(300, 0, 300), 0)).isEqualTo(240);
        fillMemory();
        assertThat(live(60, caching(270, 0, 270), 0)).isEqualTo(210);
    }

    @Test
    void theFirstRefaultsEndATrialAndDelayTheNext() {
        live(120, caching(300, 0, 300), 0);
        fillMemory();
        assertThat(live(1, caching(280, 0, 280), 1)).isEqualTo(300);
        assertThat(live(55, caching(300, 0, 300), 0)).isEqualTo(300);
        assertThat(live(30, caching(300, 0, 300), 0)).isLessThan(300);
    }

    @Test
    void theCacheOfServicesThatDoNotRunIsAllLentInTheEnd() {
        millicores = 0;
        assertThat(live(180, caching(300, 0, 300), 0)).isBetween(100L, 200L);
        assertThat(live(180, caching(300, 0, 300), 0)).isZero();
    }

    @Test
    void aBlipBetweenTwoFilesIsNotUse() {
        fillMemory();
        live(1, caching(500, 0, 200), 0);
        tick(caching(500, 0, 400), 20);
        tick(caching(500, 0, 200), -20);
        assertThat(live(1, caching(500, 0, 200), 0)).isEqualTo(200);
    }

    @Test
    void withoutCgroupsBatchsReadingIsNotTakenForTheServices() {
        live(1, caching(100, 0, 100), 0);
        blended = true;
        assertThat(live(2, caching(600, 0, 600), 0)).isEqualTo(100);
    }

    @ParameterizedTest(name = "{0}")
    @CsvSource(textBlock = """
        # behaviour (MiB),                               machineHeap, machineCache, heldAtLeast
        is held if the machine's heap grew with it,      300,         0,            400
        is unsorted if its cache did,                    0,           300,          100
        and if both did,                                 300,         300,          100
        """)
    void growthThatTheStatisticsDoNotShow(String behaviour, long machineHeap, long machineCache, long heldAtLeast) {
        tick(caching(0, 0, 0), 0);
        machine = new MemoryAccount(0, 0, 0, 0, 0, machineHeap * MIB, 0, machineCache * MIB, 0, 0, 0);
        // Its page tables grew too, which cgroup v1 shows at once.
        var grown = new MemoryAccount(401 * MIB, 101 * MIB, 300 * MIB, MIB, 0, 0, 0, 0, 0, 0, 0);
        assertThat(tick(grown, 0).services())
                .extracting(MemoryAccount::heldAtLeast, MemoryAccount::heldAtMost)
                .containsExactly((heldAtLeast + 1) * MIB, 401 * MIB);
    }

    @ParameterizedTest(name = "{0}")
    @CsvSource({"dentries are not needed, 200, 0", "pipes are, 0, 200", "and so is a mixture, 120, 80"})
    void splitsTheKernelMemoryOfCgroupV1(String behaviour, long slabGrowth, long held) {
        slab = 500 * MIB;
        tick(MemoryAccount.NONE, 0);
        slab += slabGrowth * MIB;
        var kernel = new MemoryAccount(200 * MIB, 200 * MIB, 0, 200 * MIB, 0, 0, 0, 0, 0, 0, 0);
        assertThat(tick(kernel, 0).services().held()).isEqualTo(held * MIB);
    }
}
