package io.ullage.agent.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.ConcurrentHashMultiset;
import com.google.common.collect.Multiset;
import java.util.List;
import java.util.SortedMap;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

/** {@code -Dullage.seeds=N} runs more seeds than the usual few. */
class SimulationTest {
    @Test
    void theInvariantsHoldThroughStormsInWhichMuchHappens() {
        Multiset<String> events = ConcurrentHashMultiset.create();
        SortedMap<Long, String> failures = new ConcurrentSkipListMap<>();

        LongStream.range(0, Long.getLong("ullage.seeds", 100)).parallel().forEach(seed -> {
            Simulation.Result result = Simulation.run(seed);
            events.addAll(result.eventKinds());
            result.broken().ifPresent(broken -> failures.put(seed, broken));
        });

        assertThat(failures).as("%d seeds failed", failures.size()).isEmpty();

        assertThat(List.of(
                        "admitted",
                        "refused",
                        "resized",
                        "failed",
                        "squeezed",
                        "evicted",
                        "released",
                        "job succeeded",
                        "job cancelled",
                        "job retried"))
                .allSatisfy(kind -> assertThat(events.count(kind)).as(kind).isGreaterThan(20));
    }

    @Test
    void aSeedReplays() {
        assertThat(Simulation.run(1)).isEqualTo(Simulation.run(1));
    }
}
