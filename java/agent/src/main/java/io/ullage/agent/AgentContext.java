package io.ullage.agent;

import io.ullage.agent.advisor.AdvisorRunner;
import io.ullage.agent.conductor.Conductor;
import io.ullage.agent.conductor.Snapshot;
import io.ullage.agent.guard.Loans;
import io.ullage.agent.state.EventLog;
import io.ullage.agent.threads.AgentRuntime;
import io.ullage.agent.transport.UnixTransport;
import io.ullage.linux.backend.kubelet.KubeletBackend;
import java.util.function.Supplier;

/**
 * The parts of a running agent that an {@link Integration} works with.
 *
 * @param readapt has every integration adapt the settings again
 */
public record AgentContext(
        AgentRuntime runtime,
        Conductor conductor,
        AdvisorRunner advisor,
        Supplier<Loans> loans,
        KubeletBackend pods,
        EventLog events,
        UnixTransport transport,
        Runnable readapt,
        boolean observing) {
    public Snapshot snapshot() {
        return conductor.snapshot();
    }
}
