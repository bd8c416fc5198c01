package io.ullage.core.lending;

/**
 * The real CPU time that batch is given while a job ends. In the idle class, beside busy services, a job can neither
 * save its work nor even exit.
 */
public enum CpuBoost {
    NONE(0),
    /** A job has been sent SIGTERM. */
    GRACE(250),
    /** A job has been killed, and holds its memory until it has run. */
    EXIT(1000);

    private final long millicores;

    CpuBoost(long millicores) {
        this.millicores = millicores;
    }

    /** Batch weighs as much as a service that requests this, and its quota is no less. */
    public long millicores() {
        return millicores;
    }
}
