package io.ullage.agent.guard.cpu;

import static org.assertj.core.api.Assertions.assertThat;

import io.ullage.agent.guard.GuardContext;
import io.ullage.agent.guard.Tick;
import io.ullage.agent.simulation.FakeHost;
import io.ullage.agent.simulation.SimulatedAgent;
import io.ullage.linux.host.StallSourceScanner;
import io.ullage.linux.sampling.Sampler;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.function.IntToLongFunction;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class StallReaderTest {
    private static final long TICK_NS = 20_000_000;

    private final FakeHost host = new FakeHost(new SplittableRandom(0), 8);
    private final SimulatedAgent agent = new SimulatedAgent(host);

    @TempDir
    Path directory;

    /** The service stalls all the time for a second, and any throttling shows every fifth tick. */
    @ParameterizedTest(name = "{0}")
    @CsvSource(textBlock = """
            # behaviour,                               quota, throttled, stalled ticks
            a stall counts at once,                    false, false,     50
            under a quota it must outlast a period,    true,  false,     43
            and never counts while that throttles it,  true,  true,      0
            """)
    void aServicesOwnQuotaIsNotBatchsDoing(String behaviour, boolean hasQuota, boolean throttled, int expected)
            throws IOException {
        assertThat(stalledTicks(tick -> 20_000, hasQuota, throttled)).isEqualTo(expected);
    }

    @ParameterizedTest(name = "{0}")
    @CsvSource(textBlock = """
            # behaviour,                                  odd ticks' wait, even ticks' wait, stalled ticks
            half of a CPU in slices of 4 ms is one stall, 12000,           8000,             50
            stalls with calm between them stay brief,     20000,           0,                3
            a wait that is always below the bar is none,  8000,            8000,             0
            """)
    void aStallLastsThroughATickThatIsALittleShortOfIt(String behaviour, long oddUsec, long evenUsec, int expected)
            throws IOException {
        assertThat(stalledTicks(tick -> tick % 2 == 1 ? oddUsec : evenUsec, false, false))
                .isEqualTo(expected);
    }

    private int stalledTicks(IntToLongFunction waitUsec, boolean hasQuota, boolean throttled) throws IOException {
        Path pressure = directory.resolve("cpu.pressure");
        Path statistics = directory.resolve("cpu.stat");
        var context = new GuardContext(host.runtime, host.kernel, (resource, tookNs) -> {}, event -> {}, agent);
        int stalledTicks = 0;
        try (var sampler = new Sampler(8)) {
            var reader = new StallReader(context, sampler, null);
            reader.watch(
                    Map.of(
                            "web",
                            new StallSourceScanner.Source(pressure, null, hasQuota ? List.of(statistics) : List.of())),
                    0);
            long totalUsec = 0;
            for (int tick = 0; tick <= 50; tick++) {
                totalUsec += waitUsec.applyAsLong(tick);
                Files.writeString(pressure, "some avg10=0.00 avg60=0.00 avg300=0.00 total=" + totalUsec + "\n");
                Files.writeString(statistics, "nr_periods 1\nnr_throttled " + (throttled ? tick / 5 : 0) + "\n");
                sampler.sweep(true);
                stalledTicks += reader.read(new Tick(agent.guard.budget(), tick * TICK_NS, (tick - 1) * TICK_NS))
                        .size();
            }
        }
        return stalledTicks;
    }
}
