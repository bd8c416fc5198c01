package io.ullage.cli.doctor;

import io.ullage.linux.bpf.RunQueueProbe;

/**
 * Whether the agent could tell a wait behind batch from any other. It attaches the probe, which only observes, for a
 * moment.
 */
final class ProbeCheck {
    private static final String LOSS =
            "the wait behind batch is unknown, and the guard goes by all stall, whatever its cause";

    private ProbeCheck() {}

    static Finding finding(boolean cgroups) {
        return Finding.working("bpf-probe", "each service's wait behind batch is measured")
                .unless(() -> RunQueueProbe.attach().close(), Finding.Status.ABSENT, LOSS)
                .absentUnless(cgroups, LOSS, Doctor.GET_CGROUPS);
    }
}
