package io.ullage.agent;

import io.ullage.agent.advisor.AdvisorRunner;
import io.ullage.agent.conductor.Conductor;
import io.ullage.agent.devices.DevicePlugins;
import io.ullage.agent.eviction.Evictor;
import io.ullage.agent.guard.Guard;
import io.ullage.agent.state.EventLog;
import io.ullage.agent.state.EventSink;
import io.ullage.agent.threads.AgentRuntime;
import io.ullage.agent.transport.UnixTransport;
import io.ullage.core.journal.JournalEntry;
import io.ullage.core.settings.Settings;
import io.ullage.linux.backend.Backend;
import java.io.IOException;
import java.util.function.Consumer;

/** What differs between an agent that runs alone, one that only observes, and one beside a kubelet. */
interface AgentMode {
    /** The running parts on which a mode starts its own services. */
    record Parts(
            AgentRuntime runtime,
            Backend backend,
            Conductor conductor,
            Guard guard,
            AdvisorRunner advisor,
            DevicePlugins plugins,
            UnixTransport transport,
            EventLog events,
            Runnable readapt) {}

    static AgentMode of(NodeAgent.Options options) {
        if (!options.integrations().isEmpty()) {
            return new KubeletMode(options.integrations(), options.observing());
        }
        return options.observing() ? new ObservingMode(options.runDir()) : new StandaloneMode(options.runDir());
    }

    /** Returns whether the workloads are a kubelet's pods, which callers can neither start nor delete here. */
    default boolean followsKubelet() {
        return false;
    }

    /** Returns the settings, less what has another owner. */
    default Settings adapt(Settings configured) {
        return configured;
    }

    /** Chooses where the workloads are, for an agent that finds none of an earlier one's. */
    JournalEntry.CgroupLocation locate(String cgroupRoot, Settings settings, Consumer<String> notices);

    Backend open(JournalEntry.CgroupLocation location, Settings settings, EventSink events);

    /** Returns whoever carries out evictions. */
    Evictor evictor(Evictor local);

    /** Starts the sockets and threads that only this mode has, and hands each to {@code owner} to be closed. */
    void start(Parts parts, Consumer<AutoCloseable> owner) throws IOException;
}
