package io.ullage.agent;

import static java.util.Objects.requireNonNull;

import io.ullage.agent.eviction.Evictor;
import io.ullage.agent.state.EventSink;
import io.ullage.core.journal.JournalEntry;
import io.ullage.core.settings.Settings;
import io.ullage.linux.backend.Backend;
import io.ullage.linux.backend.kubelet.KubeletBackend;
import io.ullage.linux.host.BackendFactory;
import java.io.IOException;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** An agent beside a kubelet. Its integrations bring the pods and evict them, and it may only observe. */
final class KubeletMode implements AgentMode {
    private final List<Integration> integrations;
    private final boolean observing;
    private final boolean writesCgroups;
    private @Nullable KubeletBackend pods;

    KubeletMode(List<Integration> integrations, boolean observing) {
        this.integrations = integrations;
        this.observing = observing;
        writesCgroups = !observing && integrations.stream().anyMatch(Integration::writesCgroups);
    }

    @Override
    public boolean followsKubelet() {
        return true;
    }

    @Override
    public Settings adapt(Settings configured) {
        Settings adapted = configured.besideKubelet();
        for (Integration integration : integrations) {
            adapted = integration.adapt(adapted);
        }
        return adapted;
    }

    @Override
    public JournalEntry.CgroupLocation locate(String cgroupRoot, Settings settings, Consumer<String> notices) {
        return BackendFactory.kubeletLocation(cgroupRoot, settings.kubernetes().kubeletDir(), writesCgroups);
    }

    @Override
    public Backend open(JournalEntry.CgroupLocation location, Settings settings, EventSink events) {
        pods = new KubeletBackend(location, settings.guard().cpuIdle(), writesCgroups, events::addFailure);
        return pods.parts();
    }

    @Override
    public Evictor evictor(Evictor local) {
        return integrations.stream()
                .filter(unused -> !observing)
                .flatMap(integration -> integration.evictor().stream())
                .reduce((earlier, later) -> later)
                .orElse(Evictor.DRY_RUN);
    }

    @Override
    public void start(Parts parts, Consumer<AutoCloseable> owner) throws IOException {
        var context = new AgentContext(
                parts.runtime(),
                parts.conductor(),
                parts.advisor(),
                parts.guard()::loans,
                requireNonNull(pods),
                parts.events(),
                parts.transport(),
                parts.readapt(),
                observing);
        for (Integration integration : integrations) {
            owner.accept(integration.start(context));
        }
    }
}
