package io.ullage.bench;

import io.ullage.api.v1.AdmitRequest;
import io.ullage.api.v1.ResourceAmount;
import io.ullage.core.workload.Level;
import io.ullage.harness.Sandbox;
import io.ullage.linux.process.ProcessStat;
import java.io.IOException;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** A workload of a soak, and the agent's last word on it. */
final class SoakWorkload {
    /** While a request has no answer, either outcome is right. */
    enum State {
        ADMITTING,
        ADMITTED,
        REFUSED,
        RELEASING,
        RELEASED
    }

    final String name;
    final Level level;
    final @Nullable Process process;
    volatile State state = State.ADMITTING;
    CompletableFuture<?> reply = CompletableFuture.completedFuture(null);

    /** Whether the soak has taken its process out of its cgroups. */
    boolean abducted;

    /** @param seconds how long its process sleeps; 0 for a pod with none */
    SoakWorkload(Sandbox box, String name, Level level, long seconds) throws IOException {
        this.name = name;
        this.level = level;
        // Batch ignores SIGTERM, so that its release ends in a kill.
        String script = (level == Level.RECLAIMED ? "trap '' TERM; " : "") + "exec sleep " + seconds;
        process = seconds == 0 ? null : box.start(box.command("sh", "-c", script));
    }

    int pid() {
        return process == null ? 0 : (int) process.pid();
    }

    AdmitRequest request() {
        AdmitRequest.Builder request = Sandbox.request(name, level, pid()).toBuilder();
        if (process == null && level == Level.SHARED) {
            // That puts it in a class of its own, which no process keeps from being removed.
            request.getPodBuilder()
                    .getContainersBuilder(0)
                    .addRequests(ResourceAmount.newBuilder().setResource("cpu").setQuantity("1m"));
        }
        return request.build();
    }

    boolean isProtectedProcess() {
        return process != null && level == Level.SHARED;
    }

    /** Whether the agent is to release it unasked. */
    boolean hasEnded() {
        return abducted
                || (process != null
                        && (!process.isAlive() || ProcessStat.ofLiving(pid()).isEmpty()));
    }

    boolean isLeaving() {
        return state == State.RELEASING || state == State.RELEASED;
    }

    /** Whether the agent must have it. */
    boolean isDue() {
        return state == State.ADMITTED && !hasEnded();
    }

    @Override
    public String toString() {
        return "%s (%s, pid %d)".formatted(name, level.label(), pid());
    }
}
