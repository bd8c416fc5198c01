package io.ullage.agent.transport;

import io.github.bucket4j.Bucket;
import io.grpc.Metadata;
import io.grpc.ServerCall;
import io.grpc.ServerCallHandler;
import io.grpc.ServerInterceptor;
import io.grpc.Status;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** Refuses the calls of a user who makes too many. A stream counts once, when it starts. */
public final class RateLimiter implements ServerInterceptor {

    private final int perSecond;
    private final int burst;
    private final Map<Integer, Bucket> byUser = new ConcurrentHashMap<>();

    private RateLimiter(int perSecond, int burst) {
        this.perSecond = perSecond;
        this.burst = burst;
    }

    static RateLimiter ofOwner() {
        return new RateLimiter(5000, 10_000);
    }

    /** The burst lets one delete as many workloads as it can be allowed. */
    public static RateLimiter ofEachMember() {
        return new RateLimiter(100, 2500);
    }

    @Override
    public <Q, A> ServerCall.Listener<Q> interceptCall(
            ServerCall<Q, A> call, Metadata headers, ServerCallHandler<Q, A> next) {
        Bucket bucket = byUser.computeIfAbsent(
                PeerCredentials.caller().user(),
                user -> Bucket.builder()
                        .withNanosecondPrecision() // The monotonic clock.
                        .addLimit(limit -> limit.capacity(burst).refillGreedy(perSecond, Duration.ofSeconds(1)))
                        .build());
        if (bucket.tryConsume(1)) {
            return next.startCall(call, headers);
        }
        call.close(
                Status.RESOURCE_EXHAUSTED.withDescription(
                        "this user makes more than " + perSecond + " requests a second;  slow down and try again"),
                new Metadata());
        return new ServerCall.Listener<>() {};
    }
}
