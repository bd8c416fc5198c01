package io.ullage.agent.transport;

import static java.util.Objects.requireNonNull;

import io.grpc.Context;
import io.grpc.ForwardingServerCallListener;
import io.grpc.Metadata;
import io.grpc.ServerCall;
import io.grpc.ServerCallHandler;
import io.grpc.ServerInterceptor;
import io.grpc.ServerStreamTracer;
import io.grpc.Status;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * Bounds the requests that are still arriving, all together. gRPC bounds each one, and holds any number of them in
 * direct memory.
 */
final class InboundBytesLimiter extends ServerStreamTracer.Factory implements ServerInterceptor {
    private static final long MAX_BYTES = 3L * RequestSizeLimiter.MAX_BYTES;

    /**
     * One that has grown beyond this counts at its greatest size. So the surplus is refused early, before its frames
     * fill the buffers that the others' frames keep alive.
     */
    private static final long LARGE_BYTES = 256 << 10;

    /** An ordinary request gets through whatever the large ones hold. */
    private static final long SMALL_BYTES = 16 << 10;

    private static final Context.Key<Arrival> ARRIVAL = Context.key("arrival");

    private final AtomicLong totalBytes = new AtomicLong();

    private final class Arrival extends ServerStreamTracer {
        long bytes;
        boolean refused;

        @Nullable
        ServerCall<?, ?> call;

        @Override
        public Context filterContext(Context context) {
            return context.withValue(ARRIVAL, this);
        }

        @Override
        public synchronized void inboundWireSize(long more) {
            if (refused) {
                return;
            }
            long before = charge();
            bytes += more;
            long added = charge() - before;
            if (added > 0 && totalBytes.addAndGet(added) > MAX_BYTES && call != null) {
                refused = true;
                giveBack();
                call.close(
                        Status.RESOURCE_EXHAUSTED.withDescription(
                                "too many large requests are arriving at once; send one at a time"),
                        new Metadata());
            }
        }

        private long charge() {
            return bytes > LARGE_BYTES ? RequestSizeLimiter.MAX_BYTES : bytes > SMALL_BYTES ? bytes : 0;
        }

        @Override
        public void streamClosed(Status status) {
            giveBack();
        }

        private synchronized void giveBack() {
            totalBytes.addAndGet(-charge());
            bytes = 0;
        }
    }

    @Override
    public ServerStreamTracer newServerStreamTracer(String method, Metadata headers) {
        return new Arrival();
    }

    @Override
    public <Q, A> ServerCall.Listener<Q> interceptCall(
            ServerCall<Q, A> call, Metadata headers, ServerCallHandler<Q, A> next) {
        Arrival arrival = requireNonNull(ARRIVAL.get());
        arrival.call = call;
        return new ForwardingServerCallListener.SimpleForwardingServerCallListener<>(next.startCall(call, headers)) {
            @Override
            public void onMessage(Q message) {
                if (!arrival.refused) {
                    super.onMessage(message);
                }
                arrival.giveBack();
            }

            @Override
            public void onHalfClose() {
                if (!arrival.refused) {
                    super.onHalfClose();
                }
            }
        };
    }
}
