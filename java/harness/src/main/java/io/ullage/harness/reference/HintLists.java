package io.ullage.harness.reference;

import io.ullage.core.hints.AmountsByZone;
import io.ullage.core.hints.HintConstraint;
import io.ullage.core.topology.IdSet;
import io.ullage.harness.reference.ExhaustiveMerge.Mask;
import java.util.Collections;
import java.util.List;
import java.util.function.Function;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/** The lists that the kubelet's managers would make for some needs. It shares no arithmetic with the search. */
public final class HintLists {
    private HintLists() {}

    public static List<List<Mask>> of(List<HintConstraint> needs, int zones) {
        return needs.stream()
                .flatMap(need -> Collections.nCopies(need.stocks().size(), listOf(need, zones)).stream())
                .toList();
    }

    public static long mask(@Nullable IdSet zones) {
        return zones == null || zones.isEmpty() ? ExhaustiveMerge.ANY : zones.words()[0];
    }

    private static List<Mask> listOf(HintConstraint need, int zones) {
        int width = LongStream.range(1, 1L << zones)
                .filter(set -> hasEnough(need, set, HintConstraint.ResourceAmounts::total))
                .mapToInt(Long::bitCount)
                .min()
                .orElse(zones);
        return LongStream.range(1, 1L << zones)
                .filter(set -> need.groups().stream().anyMatch(group -> mask(group) == set)
                        || ((set & ~mask(need.open())) == 0
                                && hasEnough(need, set, HintConstraint.ResourceAmounts::free)
                                && need.anchors().stream().allMatch(anchor -> (mask(anchor) & set) != 0)))
                .mapToObj(set -> new Mask(
                        set, need.anyWidth() || Long.bitCount(set) == width || isSocketAligned(need, set, width)))
                .toList();
    }

    private static boolean hasEnough(
            HintConstraint need, long set, Function<HintConstraint.ResourceAmounts, AmountsByZone> which) {
        return need.stocks().stream().allMatch(stock -> {
            AmountsByZone supply = which.apply(stock);
            long amount = supply.straddlers().stream()
                    .filter(unit -> (mask(unit) & set) != 0)
                    .count();
            for (long rest = set; rest != 0; rest &= rest - 1) {
                amount += supply.byZone()[Long.numberOfTrailingZeros(rest)];
            }
            return amount >= stock.asked();
        });
    }

    private static boolean isSocketAligned(HintConstraint need, long set, int width) {
        if (need.sockets().isEmpty()) {
            return false;
        }
        int nodesPerSocket = need.open().size() / need.sockets().size();
        return need.sockets().stream()
                        .filter(socket -> (mask(socket) & set) != 0)
                        .count()
                == (width + nodesPerSocket - 1) / nodesPerSocket;
    }
}
