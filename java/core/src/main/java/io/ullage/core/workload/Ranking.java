package io.ullage.core.workload;

import java.util.List;

/**
 * The order of the candidates for an eviction. It names other users' work, so not every reader is shown it.
 *
 * @param leaders a description of each of the first few
 * @param others how many more there were
 */
public record Ranking(List<String> leaders, int others) {
    public static final Ranking NONE = new Ranking(List.of(), 0);
    private static final int MAX_LEADERS = 5;

    public static Ranking of(List<String> candidates) {
        int named = Math.min(MAX_LEADERS, candidates.size());
        return new Ranking(List.copyOf(candidates.subList(0, named)), candidates.size() - named);
    }

    /** Returns the reason with the ranking as a further sentence, if there is one. */
    public String after(String reason) {
        return leaders.isEmpty()
                ? reason
                : reason + ". The ranking: " + String.join(", ", leaders)
                        + (others > 0 ? ", and " + others + " more" : "");
    }
}
