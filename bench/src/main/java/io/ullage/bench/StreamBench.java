package io.ullage.bench;

import io.grpc.CallOptions;
import io.grpc.ManagedChannel;
import io.grpc.stub.ClientCalls;
import io.grpc.stub.StreamObserver;
import io.ullage.agent.transport.AgentSocket;
import io.ullage.agent.transport.UnixTransport;
import io.ullage.api.v1.SampleRequest;
import io.ullage.api.v1.SampleServiceGrpc;
import io.ullage.bench.Target.Figure;
import io.ullage.harness.Sandbox;
import io.ullage.harness.ScratchCgroup;
import io.ullage.linux.process.Signal;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import org.HdrHistogram.Histogram;

/** Every field of 100 workloads, 50 times a second, against messages of that size echoed at that pace by a like JVM. */
final class StreamBench {
    private static final long PERIOD_NS = TimeUnit.MILLISECONDS.toNanos(20);

    private final BlockingQueue<Long> arrivals = new LinkedBlockingQueue<>();
    private volatile int messageBytes;

    private StreamBench() {}

    static List<Figure> run(boolean quick) throws IOException, InterruptedException {
        try (var box = new Sandbox(ScratchCgroup.create());
                var transport = new UnixTransport()) {
            box.configure("sampler: {interval: 20ms}");
            Process agent = box.serve();
            box.admitIdlePods(quick ? 10 : 100);
            Path echoSocket = EchoServer.startIn(box);
            return List.of(new StreamBench()
                    .compare(
                            agent,
                            transport.channel(AgentSocket.in(box.runDir())).build(),
                            transport.channel(echoSocket).build(),
                            quick));
        }
    }

    private Figure compare(Process agent, ManagedChannel toAgent, ManagedChannel toEcho, boolean quick)
            throws InterruptedException {
        SampleServiceGrpc.newStub(toAgent).watch(SampleRequest.getDefaultInstance(), onEach(sweep -> {
            long tookNs = System.nanoTime() - sweep.getMonotonicNs();
            messageBytes = sweep.getSerializedSize();
            arrivals.add(tookNs);
        }));
        BlockingQueue<Long> echoed = new LinkedBlockingQueue<>();
        StreamObserver<byte[]> echo = ClientCalls.asyncBidiStreamingCall(
                toEcho.newCall(EchoServer.METHOD, CallOptions.DEFAULT), onEach(bytes -> echoed.add(System.nanoTime())));
        int messages = quick ? 5 : 200;
        int warmUpRounds = quick ? 0 : 2;
        List<Long> streamP99 = new ArrayList<>();
        List<Long> echoP99 = new ArrayList<>();
        for (int round = -warmUpRounds; round < (quick ? 1 : 9); round++) {
            Sandbox.signal(agent, Signal.CONT);
            LockSupport.parkNanos(5 * PERIOD_NS);
            arrivals.clear();
            var streamNs = new Histogram(3);
            while (streamNs.getTotalCount() < messages) {
                streamNs.recordValue(arrivals.take());
            }
            Sandbox.signal(agent, Signal.STOP);
            var echoNs = new Histogram(3);
            byte[] message = new byte[messageBytes];
            while (echoNs.getTotalCount() < messages) {
                LockSupport.parkNanos(PERIOD_NS);
                long sentNs = System.nanoTime();
                echo.onNext(message);
                echoNs.recordValue(echoed.take() - sentNs);
            }
            if (round >= 0) {
                streamP99.add(streamNs.getValueAtPercentile(99));
                echoP99.add(echoNs.getValueAtPercentile(99));
            }
        }
        toAgent.shutdownNow();
        toEcho.shutdownNow();
        return Target.STREAM_OVER_ECHO.measured(
                Bench.median(streamP99) / Bench.median(echoP99),
                "%.2f ms against a round trip of %.2f, with %d bytes",
                Bench.median(streamP99) / 1e6,
                Bench.median(echoP99) / 1e6,
                messageBytes);
    }

    private static <T> StreamObserver<T> onEach(Consumer<T> listener) {
        return new StreamObserver<>() {
            @Override
            public void onNext(T message) {
                listener.accept(message);
            }

            @Override
            public void onError(Throwable cancelled) {}

            @Override
            public void onCompleted() {}
        };
    }
}
