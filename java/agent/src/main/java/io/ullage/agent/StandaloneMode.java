package io.ullage.agent;

import io.ullage.agent.conductor.Conductor;
import io.ullage.agent.conductor.Snapshot;
import io.ullage.agent.eviction.Evictor;
import io.ullage.agent.eviction.OomKillWatcher;
import io.ullage.agent.state.EventSink;
import io.ullage.core.journal.JournalEntry;
import io.ullage.core.settings.Settings;
import io.ullage.core.workload.Allocation;
import io.ullage.linux.backend.Backend;
import io.ullage.linux.host.BackendFactory;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Consumer;

/** An agent that runs alone. It owns its workloads, ends them itself, and serves the sockets that a kubelet would. */
record StandaloneMode(Path runDir) implements AgentMode {
    @Override
    public JournalEntry.CgroupLocation locate(String cgroupRoot, Settings settings, Consumer<String> notices) {
        BackendFactory.Choice choice = BackendFactory.choose(
                cgroupRoot, settings.backend(), settings.cgroups().viaSystemd());
        if (choice.whyNoCgroups() != null) {
            notices.accept("using per-process controls, because " + choice.whyNoCgroups()
                    + ". 'ullage doctor' says what is lost");
        }
        return choice.location();
    }

    @Override
    public Backend open(JournalEntry.CgroupLocation location, Settings settings, EventSink events) {
        return BackendFactory.open(location, settings.guard().cpuIdle());
    }

    @Override
    public Evictor evictor(Evictor local) {
        return local;
    }

    @Override
    public void start(Parts parts, Consumer<AutoCloseable> owner) throws IOException {
        if (parts.backend().limitsCgroups()) {
            owner.accept(watchOomKills(parts));
        }
        var sockets = new KubeletCompatSockets(
                runDir, parts.conductor().snapshot().settings().sockets(), parts.transport(), parts.events());
        owner.accept(sockets);
        sockets.serveDevicePlugins(parts.plugins());
        sockets.servePodResources(parts.conductor(), parts.plugins());
    }

    @SuppressWarnings("FutureReturnValueIgnored") // The coordinator logs the outcome.
    private static OomKillWatcher watchOomKills(Parts parts) {
        Conductor conductor = parts.conductor();
        var watcher = new OomKillWatcher(
                parts.runtime(), parts.backend(), eviction -> conductor.evict(eviction), parts.events());
        Consumer<Snapshot> follow = snapshot -> watcher.watch(
                snapshot.hasBatch() && !snapshot.settings().cgroups().memory().singleProcessOomKill()
                        ? snapshot.allocations().stream()
                                .filter(Allocation::isBatch)
                                .toList()
                        : List.of());
        conductor.execute(() -> {
            conductor.changes().subscribe(follow);
            follow.accept(conductor.snapshot());
        });
        watcher.start();
        return watcher;
    }
}
