package io.ullage.agent.pods;

import static org.assertj.core.api.Assertions.assertThat;

import io.ullage.core.workload.Container;
import io.ullage.core.workload.Origin;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.PodResources;
import io.ullage.core.workload.Refusal;
import io.ullage.core.workload.Resources;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

@SuppressWarnings("FutureReturnValueIgnored")
class AllocationReconcilerTest {
    private static final Duration HOLD = Duration.ofMinutes(5);

    private final FakeConductor conductor = new FakeConductor();
    private final List<Throwable> errors = new ArrayList<>();
    private long nowNs = Long.MAX_VALUE - 1;
    private final AllocationReconciler reconciler =
            new AllocationReconciler(conductor::present, conductor::admit, conductor::release, errors::add);

    /** Answers only when the test says so. */
    private static final class FakeConductor {
        final Map<String, Pod> pods = new HashMap<>();
        final List<String> calls = new ArrayList<>();
        final Queue<Runnable> unanswered = new ArrayDeque<>();
        boolean releasesFail;

        CompletableFuture<Optional<Refusal>> admit(Pod pod) {
            calls.add("admit " + pod.uid());
            return CompletableFuture.supplyAsync(
                    () -> {
                        pods.put(pod.uid(), pod);
                        return Optional.empty();
                    },
                    unanswered::add);
        }

        CompletableFuture<Void> release(String uid) {
            calls.add("release " + uid);
            return releasesFail
                    ? CompletableFuture.failedFuture(new IllegalStateException("too many requests"))
                    : CompletableFuture.runAsync(() -> pods.remove(uid), unanswered::add);
        }

        Stream<Pod> present() {
            return List.copyOf(pods.values()).stream();
        }

        void answerAll() {
            while (!unanswered.isEmpty()) {
                unanswered.remove().run();
            }
        }
    }

    private static Pod pod(String uid, String name) {
        Container main = Container.of("main", Container.Role.APP, Resources.NONE, Resources.NONE);
        return new Pod(uid, "default", name, null, 0, Duration.ZERO, PodResources.of(main)).from(Origin.KUBELET);
    }

    private void given(Pod pod) {
        conductor.pods.put(pod.uid(), pod);
    }

    private void sweep(boolean gone) {
        reconciler.sweep(nowNs, uid -> gone, HOLD);
        conductor.answerAll();
    }

    @Test
    void theNewestPodOfANameIsAdmittedOnceTheOtherHasBeenReleased() {
        given(pod("old", "db"));
        var answer = reconciler.admit(pod("new", "db"), true);
        assertThat(conductor.calls).containsExactly("release old");

        conductor.answerAll();
        assertThat(answer).isCompletedWithValue(Optional.empty());
        assertThat(conductor.pods).containsOnlyKeys("new");
    }

    @Test
    void aPodThatMayBeTheOlderOneNeverTakesAName() {
        given(pod("new", "db"));

        assertThat(reconciler.admit(pod("old", "db"), false).join())
                .map(Refusal::reason)
                .contains(Refusal.ALREADY_EXISTS);
        assertThat(conductor.calls).isEmpty();
    }

    @Test
    void aWorkloadThatIsNotTheKubeletsIsNeverEndedForItsName() {
        given(pod("own", "db").from(Origin.OWN));
        reconciler.admit(pod("new", "db"), true);

        assertThat(conductor.calls).containsExactly("admit new");
    }

    @Test
    void aFailedReleaseIsRetriedUntilItSucceeds() {
        given(pod("a", "db"));
        conductor.releasesFail = true;
        assertThat(reconciler.release("a")).isCompletedExceptionally();
        sweep(false);
        assertThat(errors).hasSize(2);

        conductor.releasesFail = false;
        sweep(false);
        assertThat(conductor.pods).isEmpty();
    }

    @Test
    void aFailedReleaseIsDroppedWhenThePodReturns() {
        given(pod("a", "db"));
        conductor.releasesFail = true;
        reconciler.release("a");
        conductor.releasesFail = false;
        reconciler.admit(pod("a", "db"), false);
        conductor.answerAll();
        sweep(false);

        assertThat(conductor.pods).containsOnlyKeys("a");
    }

    @Test
    void aPodIsReleasedOnceItHasBeenGoneForTheWholeHold() {
        given(pod("a", "db"));
        sweep(true);
        nowNs += HOLD.toNanos();
        sweep(false);
        sweep(true);
        nowNs += HOLD.toNanos() - 1;
        sweep(true);
        assertThat(conductor.calls).isEmpty();

        nowNs++;
        reconciler.sweep(nowNs, uid -> true, HOLD);
        sweep(true);
        assertThat(conductor.calls).containsExactly("release a");
    }
}
