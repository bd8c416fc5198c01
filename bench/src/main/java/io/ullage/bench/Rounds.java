package io.ullage.bench;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.Function;

/** What each arm measured in interleaved rounds, whose order is shuffled so that the machine's moods fall on all. */
record Rounds<T>(Map<String, List<T>> turns) {
    interface Turn<T> {
        T play(String arm, int round) throws IOException;
    }

    static <T> Rounds<T> play(List<String> arms, int rounds, Turn<T> turn) throws IOException {
        Map<String, List<T>> turns = new HashMap<>();
        var random = new Random(1);
        for (int round = 0; round < rounds; round++) {
            List<String> order = new ArrayList<>(arms);
            Collections.shuffle(order, random);
            for (String arm : order) {
                T measured = turn.play(arm, round);
                turns.computeIfAbsent(arm, unused -> new ArrayList<>()).add(measured);
            }
        }
        return new Rounds<>(turns);
    }

    List<Long> all(String arm, Function<T, Long> figure) {
        return requireNonNull(turns.get(arm)).stream().map(figure).toList();
    }

    double median(String arm, Function<T, Long> figure) {
        return Bench.median(all(arm, figure));
    }

    long sum(String arm, Function<T, Long> figure) {
        return all(arm, figure).stream().mapToLong(Long::longValue).sum();
    }
}
