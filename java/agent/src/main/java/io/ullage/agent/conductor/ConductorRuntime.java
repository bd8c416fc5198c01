package io.ullage.agent.conductor;

import io.ullage.agent.threads.DutyCycle;
import java.util.concurrent.Executor;

/** The conductor's clock and threads. A simulation brings its own. */
public interface ConductorRuntime extends AutoCloseable {
    long nowNs();

    void start(DutyCycle.Step conductor);

    void wake();

    /** One thread, for all that blocks. */
    Executor actuating();

    @Override
    void close();
}
