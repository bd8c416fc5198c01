package io.ullage.core.hints;

import static org.assertj.core.api.Assertions.assertThat;

import io.ullage.core.topology.IdSet;
import java.util.List;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

class HintListTest {
    private static List<Hint> hints(int zones, long asked) {
        AmountsByZone four =
                AmountsByZone.of(LongStream.generate(() -> 4).limit(zones).toArray());
        return HintList.of(
                new HintConstraint(
                        List.of(new HintConstraint.ResourceAmounts("cpu", asked, four, four)),
                        IdSet.below(zones),
                        List.of(),
                        List.of(),
                        List.of()),
                zones);
    }

    @Test
    void listsEverySetOfEightZones() {
        assertThat(hints(8, 1)).hasSize(255).filteredOn(Hint::preferred).hasSize(8);
    }

    @Test
    void staysBoundedOnSixtyFourAndKeepsAPreferredSetHoweverWide() {
        assertThat(hints(64, 1)).hasSize(256).filteredOn(Hint::preferred).hasSize(64);
        assertThat(hints(64, 80))
                .hasSizeLessThanOrEqualTo(256)
                .anyMatch(hint -> hint.preferred() && hint.zones().size() == 20);
        assertThat(hints(64, 257)).isEmpty();
    }
}
