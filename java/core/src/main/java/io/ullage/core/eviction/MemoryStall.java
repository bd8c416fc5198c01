package io.ullage.core.eviction;

import io.ullage.core.advice.Standing;
import io.ullage.core.lending.MemoryLending;
import io.ullage.core.quantity.Amounts;
import io.ullage.core.scene.Scene;
import io.ullage.core.scene.Use;
import io.ullage.core.settings.EvictionSettings;
import io.ullage.core.topology.IdSet;
import java.util.Optional;

/** Services that wait for memory while there is none to spare. A sudden shortage is the guard's to relieve. */
final class MemoryStall implements Strategy {
    private final Threshold threshold;

    MemoryStall(EvictionSettings.Bounds bounds) {
        threshold = new Threshold(bounds);
    }

    @Override
    public Finding assess(Situation situation) {
        Scene scene = situation.scene();
        Optional<Standing> worst = situation
                .ranked(each -> !each.tenant().isBatch(), each -> each.use().memoryStallPermille())
                .findFirst();
        // While the loan is not used up, a service that stalls is at a limit of its own.
        long unusedBytes =
                scene.lent().memoryBytes() - scene.total(true, Use::pinnedBytes) - scene.total(true, Use::cacheBytes);
        boolean full = unusedBytes < scene.ground().memoryBytes() / 20 + MemoryLending.FLOOR_BYTES;
        long stall = worst.filter(unused -> full)
                .map(each -> each.use().memoryStallPermille())
                .orElse(0L);
        Threshold.Verdict verdict = threshold.judge(stall, 1000, scene.atMs());
        if (stall == 0 || (!verdict.overHard() && verdict.pressure() == Pressure.NONE)) {
            return Finding.CALM;
        }
        Standing sufferer = worst.orElseThrow();
        return new Finding(
                verdict.pressure(),
                "the memory stall of %s is %d%%%s".formatted(sufferer.tenant().name(), stall / 10, verdict.history()),
                new Finding.Squeeze(IdSet.EMPTY, true),
                situation
                        .ranked(
                                each -> each.use().pinnedBytes() >= MemoryLending.FLOOR_BYTES,
                                MemoryStall::unrequestedBytes)
                        .map(each -> new Finding.Candidate(
                                each.tenant(),
                                "holds " + Amounts.bytes(each.use().pinnedBytes())))
                        .toList(),
                stall / 1000.0);
    }

    /** A service has a right to what it requested. */
    private static long unrequestedBytes(Standing standing) {
        return standing.use().pinnedBytes()
                - (standing.tenant().isBatch() ? 0 : standing.tenant().requestBytes());
    }
}
