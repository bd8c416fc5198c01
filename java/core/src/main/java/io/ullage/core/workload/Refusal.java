package io.ullage.core.workload;

/**
 * Why a pod was not admitted.
 *
 * @param reason the kubelet's word, where it has one
 */
public record Refusal(String reason, String message) {
    public static final String ALREADY_EXISTS = "AlreadyExists";
    public static final String FORBIDDEN = "Forbidden";
    public static final String INFEASIBLE = "Infeasible";
    public static final String INVALID = "Invalid";
    public static final String PAUSED = "Paused";
    public static final String SMT_ALIGNMENT = "SMTAlignmentError";
    public static final String TOPOLOGY_AFFINITY = "TopologyAffinityError";
    public static final String UNEXPECTED = "UnexpectedAdmissionError";

    public static Refusal outOf(String resource, String message) {
        return new Refusal("OutOf" + resource, message);
    }

    public String describe() {
        return "refused (" + reason + "): " + message;
    }

    /** Rewords a refusal on an empty machine, where waiting is no fix. */
    public Refusal withoutHope() {
        return reason.startsWith("OutOf")
                ? new Refusal(
                        reason,
                        "it could never fit: " + message.replaceFirst(";.*", "")
                                + " even when nothing else runs; ask for less")
                : this;
    }
}
