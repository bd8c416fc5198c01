package io.ullage.core.workload;

/** The Kubernetes class of a pod, which follows from its requests and limits. */
public enum QosClass {
    GUARANTEED("Guaranteed"),
    BURSTABLE("Burstable"),
    BEST_EFFORT("BestEffort");

    private final String label;

    QosClass(String label) {
        this.label = label;
    }

    public String label() {
        return label;
    }
}
