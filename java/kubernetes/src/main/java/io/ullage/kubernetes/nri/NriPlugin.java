package io.ullage.kubernetes.nri;

import io.ullage.agent.AgentContext;
import io.ullage.agent.state.EventLog;
import io.ullage.agent.threads.DutyCycle;
import io.ullage.agent.threads.ThreadedRuntime;
import io.ullage.api.nri.NriWire;
import io.ullage.api.nri.Ttrpc;
import io.ullage.core.failure.Failure;
import io.ullage.core.workload.Event;
import io.ullage.kubernetes.pods.PodReconciler;
import java.io.IOException;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.SocketChannel;
import java.nio.file.Path;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import org.agrona.CloseHelper;
import org.jspecify.annotations.Nullable;

/** Stays connected to the runtime, and answers it, on a thread of its own. */
public final class NriPlugin implements AutoCloseable {
    private static final long RETRY_NS = TimeUnit.SECONDS.toNanos(1);
    private static final int UNKNOWN = 2;
    private static final int UNIMPLEMENTED = 12;

    private final Path socket;
    private final NriHandlers handlers;
    private final EventLog events;
    private final BooleanSupplier mayConnect;
    private final DutyCycle thread;
    private volatile @Nullable NriSocket connection;
    private volatile boolean closed;
    private boolean loggedAbsence;

    /** @param mayConnect holds the first connection back for as long as it is false */
    public NriPlugin(
            Path socket, PodReconciler reconciler, AgentContext agent, String node, BooleanSupplier mayConnect) {
        this.socket = socket;
        this.mayConnect = mayConnect;
        events = agent.events();
        handlers = new NriHandlers(reconciler, agent, node);
        handlers.warmUp();
        thread = ThreadedRuntime.INSTANCE.dutyCycle("nri", this::step, events::addFailure);
        thread.start();
    }

    private long step(long nowNs) {
        if (closed || !mayConnect.getAsBoolean()) {
            return nowNs + RETRY_NS / 20;
        }
        try (var open = new NriSocket(SocketChannel.open(UnixDomainSocketAddress.of(socket)))) {
            connection = open;
            serve(open);
        } catch (IOException e) {
            if (!loggedAbsence && !closed) {
                loggedAbsence = true;
                events.add(
                        Event.Kind.FAILED,
                        null,
                        "no runtime serves NRI on " + socket
                                + ", so containers get their CPUs and limits only after they have started; 'ullage doctor' says more");
            }
        }
        return System.nanoTime() + RETRY_NS;
    }

    private void serve(NriSocket open) throws IOException {
        var plugin = NriWire.RegisterPluginRequest.newBuilder()
                .setPluginName("ullage")
                .setPluginIdx("10");
        var registration = Ttrpc.Request.newBuilder()
                .setService("nri.pkg.api.v1alpha1.Runtime")
                .setMethod("RegisterPlugin")
                .setPayload(plugin.build().toByteString());
        open.write(new NriSocket.Frame(
                NriSocket.RUNTIME, 1, true, registration.build().toByteString()));
        while (!closed) {
            NriSocket.Frame frame = open.read();
            if (frame.isRequest()) {
                loggedAbsence = false;
                Ttrpc.Response response = answer(Ttrpc.Request.parseFrom(frame.envelope()));
                open.write(new NriSocket.Frame(frame.connection(), frame.stream(), false, response.toByteString()));
            } else if (Ttrpc.Response.parseFrom(frame.envelope()).getStatus().getCode() != 0) {
                throw new IOException("the runtime refused the plugin");
            }
        }
    }

    /** Only a refusal fails the operation. A fault of Ullage's own lets the container start, and is mended later. */
    private Ttrpc.Response answer(Ttrpc.Request request) throws IOException {
        try {
            return handlers.handle(request)
                    .map(reply -> Ttrpc.Response.newBuilder()
                            .setPayload(reply.toByteString())
                            .build())
                    .orElseGet(() -> error(UNIMPLEMENTED, "no such method"));
        } catch (NriHandlers.RefusedException e) {
            return error(UNKNOWN, Failure.describe(e));
        } catch (RuntimeException e) {
            events.addFailure(e);
            return Ttrpc.Response.getDefaultInstance();
        }
    }

    private static Ttrpc.Response error(int code, String message) {
        return Ttrpc.Response.newBuilder()
                .setStatus(Ttrpc.Outcome.newBuilder().setCode(code).setMessage(message))
                .build();
    }

    @Override
    public void close() {
        closed = true;
        CloseHelper.closeAll(connection, thread);
    }
}
