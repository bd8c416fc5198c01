package io.ullage.agent;

import io.ullage.agent.eviction.Evictor;
import io.ullage.agent.state.EventSink;
import io.ullage.core.journal.JournalEntry;
import io.ullage.core.settings.Settings;
import io.ullage.linux.backend.Backend;
import io.ullage.linux.backend.process.ProcessConfinement;
import io.ullage.linux.host.BackendFactory;
import java.io.IOException;
import java.nio.file.Path;
import java.util.function.Consumer;

/** An agent that runs alone and changes nothing. It follows its workloads process by process. */
record ObservingMode(Path runDir) implements AgentMode {
    @Override
    public JournalEntry.CgroupLocation locate(String cgroupRoot, Settings settings, Consumer<String> notices) {
        return BackendFactory.processLocation(cgroupRoot);
    }

    @Override
    public Backend open(JournalEntry.CgroupLocation location, Settings settings, EventSink events) {
        return ProcessConfinement.open().readOnly();
    }

    @Override
    public Evictor evictor(Evictor local) {
        return Evictor.DRY_RUN;
    }

    @Override
    public void start(Parts parts, Consumer<AutoCloseable> owner) throws IOException {
        var sockets = new KubeletCompatSockets(
                runDir, parts.conductor().snapshot().settings().sockets(), parts.transport(), parts.events());
        owner.accept(sockets);
        sockets.servePodResources(parts.conductor(), parts.plugins());
    }
}
