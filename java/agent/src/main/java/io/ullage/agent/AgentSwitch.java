package io.ullage.agent;

import io.ullage.core.failure.Failure;
import io.ullage.core.settings.Settings;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Keeps one agent running in this process. Where new settings change what an agent fixes at its start, such as whether
 * it lends, another takes over from it, just as after a restart. Thread-safe.
 */
public final class AgentSwitch implements AutoCloseable {
    /** Returns once the agent is up. */
    public interface Starter {
        NodeAgent start(Settings settings, boolean observing) throws IOException;
    }

    private record Running(NodeAgent agent, Settings settings, boolean observing) {}

    private final Starter starter;
    private final Runnable onLost;
    private @Nullable Running running;
    private boolean closed;

    /** @param onLost runs if neither the new settings nor the old ones give an agent */
    public AgentSwitch(Starter starter, Runnable onLost) {
        this.starter = starter;
        this.onLost = onLost;
    }

    /** If this fails, the old settings stay in force. */
    public synchronized void apply(Settings settings, boolean observing) {
        Running before = running;
        if (closed) {
            throw Failure.failed("the agent is stopping");
        } else if (before == null) {
            running = start(settings, observing);
        } else if (before.observing() == observing && !before.agent().needsRestartFor(settings)) {
            before.agent().reconfigure(settings);
            running = new Running(before.agent(), settings, observing);
        } else {
            before.agent().check(settings);
            replace(before, settings, observing);
        }
    }

    private void replace(Running before, Settings settings, boolean observing) {
        running = null;
        try {
            before.agent().close();
            running = start(settings, observing);
        } catch (RuntimeException refused) {
            try {
                running = start(before.settings(), before.observing());
            } catch (RuntimeException lost) {
                refused.addSuppressed(lost);
                onLost.run();
            }
            throw refused;
        }
    }

    private Running start(Settings settings, boolean observing) {
        try {
            return new Running(starter.start(settings, observing), settings, observing);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Does nothing while there is no agent. */
    public synchronized void withAgent(Consumer<NodeAgent> action) {
        if (running != null) {
            action.accept(running.agent());
        }
    }

    @Override
    public synchronized void close() {
        closed = true;
        withAgent(NodeAgent::close);
        running = null;
    }
}
