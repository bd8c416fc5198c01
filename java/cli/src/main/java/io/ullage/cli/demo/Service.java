package io.ullage.cli.demo;

import io.ullage.cli.demo.load.ClientLoad;
import io.ullage.cli.demo.load.ServerLoad;
import io.ullage.core.topology.IdSet;
import io.ullage.linux.process.ProcessPriorities;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;

/** The service and the client that loads it. Both are protected work. */
final class Service {
    /** One turn's latencies. */
    record Latency(long p50Usec, long p99Usec, long p999Usec) {
        static Latency parse(String answer) {
            long[] usec = Arrays.stream(answer.split(" ", -1))
                    .mapToLong(Long::parseLong)
                    .toArray();
            return new Latency(usec[0], usec[1], usec[2]);
        }
    }

    final LoadProcess server;
    final LoadProcess client;

    /** @param hotBytes the size of the mapped file that each request reads from, or 0 */
    Service(DemoEnvironment stage, long workUsec, long hotBytes) {
        server = stage.start(ServerLoad.class);
        client = stage.start(ClientLoad.class);
        for (LoadProcess child : List.of(server, client)) {
            child.answer();
            stage.slice.placeService(child.pid());
        }
        Path socket = stage.directory.resolve("s" + server.pid());
        server.ask("listen", workUsec, hotBytes, socket);
        client.ask("connect", socket);
    }

    /** Sends Poisson arrivals whose rate switches between the two every half second. */
    void startLoad(long seed, Duration length, int calmPerSecond, int burstPerSecond) {
        client.send("load", seed, length.toNanos(), calmPerSecond, burstPerSecond);
    }

    Latency awaitLatency() {
        return Latency.parse(client.answer());
    }

    void confineTo(IdSet cpus) {
        ProcessPriorities.setAffinity(server.pid(), cpus);
        ProcessPriorities.setAffinity(client.pid(), cpus);
    }

    double cpuSeconds() {
        return server.cpuSeconds() + client.cpuSeconds();
    }
}
