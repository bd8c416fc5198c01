package io.ullage.bench;

import io.grpc.Status;
import io.ullage.agent.transport.Replies;
import io.ullage.api.v1.AdmitResponse;
import io.ullage.api.v1.AllocationServiceGrpc;
import io.ullage.api.v1.PodStatus;
import io.ullage.api.v1.ReleaseRequest;
import io.ullage.api.v1.ReleaseResponse;
import io.ullage.bench.SoakWorkload.State;
import io.ullage.cli.client.AgentClient;
import io.ullage.core.workload.Level;
import io.ullage.harness.Sandbox;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import java.util.stream.Collectors;

/** Admits and releases workloads at random, without waiting for the replies, and notes what each reply said. */
final class Churn implements AutoCloseable {
    private static final int POPULATION = 20;
    private static final Duration TIMEOUT = Duration.ofSeconds(40);

    final List<SoakWorkload> guests = new ArrayList<>();
    final AtomicInteger acknowledged = new AtomicInteger();
    final AtomicInteger refused = new AtomicInteger();
    int protectedProcesses;

    private final Sandbox box;
    private final SplittableRandom random;
    private AgentClient client;
    private int made;

    Churn(Sandbox box, SplittableRandom random) {
        this.box = box;
        this.random = random;
        client = new AgentClient(box.runDir());
    }

    /** For a new agent. The old channel would wait before it tried again. */
    void reconnect() {
        client.close();
        client = new AgentClient(box.runDir());
    }

    Map<String, PodStatus> listed() {
        return client.pods().getPodsList().stream()
                .collect(Collectors.toMap(pod -> pod.getPod().getName(), Function.identity()));
    }

    /** A service and a job that are never released, so that the guard always has work. */
    void addResidents(Duration life) throws IOException {
        add("resident-", Level.SHARED, life.toSeconds());
        add("resident-", Level.RECLAIMED, life.toSeconds());
    }

    /** Those that are there, but for the residents. */
    List<SoakWorkload> visitors() {
        return guests.stream()
                .filter(guest -> guest.name.startsWith("visitor-") && guest.isDue())
                .toList();
    }

    /** Sends one request. A third of the visitors have no process, and the others sleep for up to 19 s. */
    void step() throws IOException {
        List<SoakWorkload> visitors = visitors();
        if (random.nextInt(2 * POPULATION) < visitors.size()) {
            release(visitors.get(random.nextInt(visitors.size())));
        } else {
            add("visitor-", random.nextBoolean() ? Level.SHARED : Level.RECLAIMED, Math.max(0, random.nextInt(-9, 20)));
        }
    }

    private void add(String prefix, Level level, long seconds) throws IOException {
        var guest = new SoakWorkload(box, prefix + made++, level, seconds);
        protectedProcesses += guest.isProtectedProcess() ? 1 : 0;
        guests.add(guest);
        admit(guest);
    }

    private void admit(SoakWorkload guest) {
        guest.state = State.ADMITTING;
        guest.reply = Replies.<AdmitResponse>awaited(observer -> stub().admit(guest.request(), observer))
                .handle((response, error) -> {
                    if (error == null && response.getStatus().getAdmitted()) {
                        note(guest, State.ADMITTED, acknowledged);
                    } else if (error == null
                            || Status.fromThrowable(error).getCode() == Status.Code.FAILED_PRECONDITION) {
                        note(guest, State.REFUSED, refused);
                    }
                    return guest;
                });
    }

    void release(SoakWorkload guest) {
        var request = ReleaseRequest.newBuilder().setUid(guest.name).build();
        guest.state = State.RELEASING;
        guest.reply = Replies.<ReleaseResponse>awaited(observer -> stub().release(request, observer))
                .handle((response, error) -> {
                    if (error == null) {
                        note(guest, State.RELEASED, acknowledged);
                    }
                    return guest;
                });
    }

    private static void note(SoakWorkload guest, State state, AtomicInteger count) {
        guest.state = state;
        count.incrementAndGet();
    }

    private AllocationServiceGrpc.AllocationServiceStub stub() {
        return client.call(AllocationServiceGrpc::newStub).withDeadlineAfter(TIMEOUT);
    }

    void awaitReplies() {
        guests.forEach(guest -> guest.reply.join());
    }

    /** Repeats what was refused or not answered, as a client would, and returns those that fare no better. */
    List<SoakWorkload> retry() {
        List<SoakWorkload> unsettled =
                guests.stream().filter(Churn::isUnsettled).toList();
        for (SoakWorkload guest : unsettled) {
            if (guest.isLeaving()) {
                release(guest);
            } else {
                admit(guest);
            }
        }
        awaitReplies();
        return unsettled.stream().filter(Churn::isUnsettled).toList();
    }

    private static boolean isUnsettled(SoakWorkload guest) {
        return guest.state != State.ADMITTED && guest.state != State.RELEASED && !guest.hasEnded();
    }

    @Override
    public void close() {
        client.close();
    }
}
