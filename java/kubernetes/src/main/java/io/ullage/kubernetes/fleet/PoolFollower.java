package io.ullage.kubernetes.fleet;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.MissingNode;
import io.ullage.agent.AgentSwitch;
import io.ullage.agent.state.StateDirectory;
import io.ullage.agent.state.StateStore;
import io.ullage.agent.threads.DutyCycle;
import io.ullage.agent.threads.ThreadedRuntime;
import io.ullage.core.failure.Failure;
import io.ullage.core.settings.PoolSettings;
import io.ullage.formats.kubernetes.NodePools;
import io.ullage.kubeclient.ApiServer;
import io.ullage.kubeclient.Watch;
import io.ullage.kubernetes.node.NodePatcher;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.agrona.CloseHelper;
import org.jspecify.annotations.Nullable;

/**
 * Runs the agent with the settings of its node's pool, and follows the ConfigMap and the Node's labels as they change.
 */
public final class PoolFollower implements Watch.Listener, AutoCloseable {
    private static final long PERIOD_NS = TimeUnit.SECONDS.toNanos(1);

    /**
     * @param name that of the ConfigMap
     * @param observing true to observe whatever the pool says
     */
    public record Options(String namespace, String name, Path stateDir, boolean observing) {}

    private final NodePatcher node;
    private final AgentReporter reporter;
    private final Options options;
    private final AgentSwitch agent;
    private final Consumer<Throwable> errors;
    private final StateStore.Log<PoolSettings> stored;
    private final CompletableFuture<Void> started = new CompletableFuture<>();
    private final Watch watch;
    private final DutyCycle thread;
    private volatile JsonNode configMap = MissingNode.getInstance();
    private List<JsonNode> tried = List.of();
    private @Nullable PoolSettings inForce;
    private @Nullable String problem;
    private boolean hasTriedStored;

    public PoolFollower(
            ApiServer api,
            NodePatcher node,
            AgentReporter reporter,
            Options options,
            AgentSwitch agent,
            Consumer<Throwable> errors) {
        this.node = node;
        this.reporter = reporter;
        this.options = options;
        this.agent = agent;
        this.errors = errors;
        stored = new StateDirectory(options.stateDir()).pool();
        watch = api.watch(Watch.Kind.named(options.namespace(), "configmaps", options.name()), this, errors);
        thread = ThreadedRuntime.INSTANCE.dutyCycle("pool", this::step, errors);
        thread.start();
    }

    /** Completes once an agent runs. It fails if the pool's settings are bad and the node has no earlier ones. */
    public CompletableFuture<Void> started() {
        return started;
    }

    @Override
    public void changed(JsonNode object) {
        configMap = object;
    }

    @Override
    public void gone(String uid, String name) {
        configMap = MissingNode.getInstance();
    }

    private long step(long nowNs) {
        if (!hasTriedStored) {
            hasTriedStored = true;
            stored.read().records().forEach(this::apply);
        }
        if (node.isKnown() && watch.synced().isDone()) {
            followChange();
        }
        if (node.isKnown() && (inForce != null || problem != null)) {
            try {
                reporter.report(inForce == null ? null : effective(inForce), problem, nowNs);
            } finally {
                if (inForce == null) {
                    started.completeExceptionally(Failure.badInput(requireNonNull(problem)));
                }
            }
        }
        return nowNs + PERIOD_NS;
    }

    private void followChange() {
        JsonNode map = configMap;
        JsonNode seen = node.seen();
        List<JsonNode> inputs = List.of(map.path("data"), seen.at("/metadata/labels"));
        if (inputs.equals(tried)) {
            return;
        }
        tried = inputs;
        try {
            if (map.isMissingNode()) {
                throw Failure.badInput("there is no ConfigMap %s/%s; check --settings-map"
                        .formatted(options.namespace(), options.name()));
            }
            PoolSettings wanted = NodePools.choose(map, seen);
            if (!wanted.equals(inForce)) {
                apply(wanted);
                stored.replace(List.of(wanted));
            }
            problem = null;
        } catch (RuntimeException e) {
            problem = Failure.describe(e);
            if (inForce != null) {
                errors.accept(Failure.failed("the old settings stay in force: " + problem));
            }
        }
    }

    private void apply(PoolSettings pool) {
        agent.apply(NodePools.parse(pool), !effective(pool).lending());
        inForce = pool;
        started.complete(null);
    }

    private PoolSettings effective(PoolSettings pool) {
        return new PoolSettings(pool.pool(), pool.lending() && !options.observing(), pool.config());
    }

    @Override
    public void close() {
        CloseHelper.closeAll(thread, watch);
        try {
            reporter.reportStop();
        } catch (Failure e) {
            errors.accept(e);
        }
    }
}
