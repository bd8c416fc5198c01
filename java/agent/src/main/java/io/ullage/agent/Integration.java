package io.ullage.agent;

import io.ullage.agent.eviction.Evictor;
import io.ullage.core.settings.Settings;
import java.io.IOException;
import java.util.Optional;

/** Joins the agent to a kubelet's node. With any of these, its workloads are that kubelet's pods. */
public interface Integration {
    /** Returns whether it has Ullage write the pods' cgroups. */
    boolean writesCgroups();

    /** Returns the settings, less what has another owner. */
    Settings adapt(Settings configured);

    /**
     * Returns how it has pods evicted, if it does. It may be asked before it has started. Of several, the last one's
     * counts.
     */
    Optional<Evictor> evictor();

    /** Returns what stops it. */
    AutoCloseable start(AgentContext agent) throws IOException;
}
