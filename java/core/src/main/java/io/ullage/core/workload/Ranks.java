package io.ullage.core.workload;

import java.util.List;

/** The order of the candidates, as it ends the reason for an eviction. */
public final class Ranks {
    private static final String LEAD = ". The ranking: ";
    private static final int TOLD = 5;

    private Ranks() {}

    public static String after(String reason, List<String> candidates) {
        return reason
                + LEAD
                + String.join(", ", candidates.subList(0, Math.min(TOLD, candidates.size())))
                + (candidates.size() > TOLD ? ", and " + (candidates.size() - TOLD) + " more" : "");
    }

    public static String without(String reason) {
        int start = reason.indexOf(LEAD);
        return start < 0 ? reason : reason.substring(0, start);
    }
}
