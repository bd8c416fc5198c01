package io.ullage.core.topology;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.ullage.core.failure.Failure;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.constraints.Size;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class IdSetTest {
    private static IdSet setOf(Set<Integer> ids) {
        return IdSet.of(ids.stream().mapToInt(Integer::intValue).toArray());
    }

    @Test
    void readsListsAndMasksBeyond64() {
        assertThat(IdSet.parse("72, 0-2,73,3")).hasToString("0-3,72-73");
        assertThat(IdSet.parseMask("00000300,00000000,80000001")).hasToString("0,31,72-73");
        assertThat(IdSet.parse("")).isEqualTo(IdSet.EMPTY);
    }

    @ParameterizedTest
    @ValueSource(strings = {"3-1", "1,", "a", "-1", "0-999999999", "0-2000000000"})
    void refusesBadLists(String list) {
        assertThatThrownBy(() -> IdSet.parse(list)).isInstanceOf(Failure.class);
    }

    @ParameterizedTest
    @ValueSource(ints = {-1, 65_536})
    void refusesIdsThatNoMachineHas(int id) {
        assertThatThrownBy(() -> IdSet.of(id)).isInstanceOf(Failure.class);
    }

    @Property(seed = "1")
    void printsWhatItReads(@ForAll Set<@IntRange(max = 300) Integer> ids) {
        assertThat(IdSet.parse(setOf(ids).toString()).stream()).containsExactlyInAnyOrderElementsOf(ids);
    }

    @Property(seed = "2")
    void bulkKernelsAgreeWithSingleOperations(
            @ForAll @Size(min = 1, max = 9) List<Set<@IntRange(max = 700) Integer>> members,
            @ForAll Set<@IntRange(max = 900) Integer> maskIds) {
        List<IdSet> sets = members.stream().map(IdSetTest::setOf).toList();
        IdSet mask = setOf(maskIds);
        var table = new IdSetTable(sets);
        assertThat(table.overlaps(mask))
                .isEqualTo(sets.stream()
                        .mapToInt(set -> set.intersect(mask).size())
                        .toArray());
        assertThat(table.union(IntStream.range(0, sets.size()).toArray(), sets.size()))
                .isEqualTo(sets.stream().reduce(IdSet.EMPTY, IdSet::union));
    }
}
