package io.ullage.agent.conductor;

import io.ullage.agent.actuator.RunningWorkload;
import io.ullage.core.workload.Refusal;

/** The answer to a request for admission. */
public sealed interface AdmissionResult {
    record Admitted(RunningWorkload workload) implements AdmissionResult {}

    record Refused(Refusal refusal) implements AdmissionResult {}
}
