package io.ullage.scheduler;

import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import io.ullage.core.workload.Pod;
import io.ullage.kubeclient.ApiServer;
import io.ullage.scheduler.cache.NodeCache;
import java.time.Duration;
import java.util.Iterator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/**
 * The pods that fitted nowhere. kube-scheduler does not watch the zones, so it is notified when one of them fits again.
 */
final class UnschedulablePods {
    private static final int MAX_WOKEN_A_ROUND = 25;
    private static final int MAX_CHECKS_A_ROUND = 50_000;

    /** The scheduler tries each again after five minutes by itself, and then it is put here anew. */
    private final Cache<String, Pod> pods = CacheBuilder.newBuilder()
            .maximumSize(10_000)
            .expireAfterWrite(Duration.ofMinutes(6))
            .build();

    private final Set<NodeCache> untried = new LinkedHashSet<>();
    private List<NodeCache> lastRoomier = List.of();

    void add(Pod pod) {
        pods.put(pod.uid(), pod);
    }

    void remove(String uid) {
        pods.invalidate(uid);
    }

    long size() {
        return pods.size();
    }

    /** A node that had room for one is tried again in the next round. For one thread. */
    void wake(List<NodeCache> roomier, ApiServer api) {
        // Each gets two rounds, since a pod that it has just refused may not be here yet.
        untried.addAll(lastRoomier);
        untried.addAll(roomier);
        lastRoomier = roomier;
        int woken = 0;
        int checks = 0;
        for (Iterator<NodeCache> nodes = untried.iterator(); nodes.hasNext() && checks < MAX_CHECKS_A_ROUND; ) {
            NodeCache node = nodes.next();
            int wokenBefore = woken;
            for (Pod pod : pods.asMap().values()) {
                checks++;
                if (node.viewFor(pod.uid()).fit(pod, any -> true).fits()) {
                    if (woken++ == MAX_WOKEN_A_ROUND) {
                        return;
                    }
                    pods.invalidate(pod.uid());
                    ApiServer.Reply reply = PodToucher.touch(api, pod, "ullage.io/woken");
                    if (reply.status() == 0 || reply.status() == 429 || reply.status() >= 500) {
                        add(pod);
                    }
                }
            }
            if (woken == wokenBefore) {
                nodes.remove();
            }
        }
    }
}
