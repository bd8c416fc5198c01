package io.ullage.harness.surface;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.google.common.base.Defaults;
import com.google.protobuf.Descriptors.Descriptor;
import com.google.protobuf.Descriptors.EnumDescriptor;
import com.google.protobuf.Descriptors.FieldDescriptor;
import com.google.protobuf.Descriptors.FileDescriptor;
import com.google.protobuf.Descriptors.MethodDescriptor;
import com.google.protobuf.GeneratedFile;
import io.prometheus.metrics.model.registry.Collector;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import io.prometheus.metrics.model.snapshots.MetricFamilyDescriptor;
import io.ullage.core.sampling.Field;
import io.ullage.core.workload.Event;
import io.ullage.formats.state.LogFormat;
import java.io.IOException;
import java.lang.reflect.Constructor;
import java.lang.reflect.Executable;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.TreeSet;
import org.junit.platform.commons.support.ReflectionSupport;

/** What the product's classes declare: gRPC, metrics, kinds of event, sampled fields and stored formats. */
final class DeclaredSurface {
    private final List<String> lines = new ArrayList<>();

    static List<String> lines() throws Exception {
        var surface = new DeclaredSurface();
        Arrays.stream(Event.Kind.values()).forEach(kind -> surface.lines.add("event " + kind.label()));
        Field.ALL.forEach(field -> surface.lines.add("sampled " + field.label()));
        surface.addFormats();
        surface.addProtocols();
        surface.addMetrics();
        return surface.lines;
    }

    private void addFormats() throws IOException {
        for (Class<?> type : ProductClasses.matching(
                        type -> type.getSuperclass() == LogFormat.class && !type.isAnonymousClass())
                .toList()) {
            var format = (LogFormat<?>) ReflectionSupport.newInstance(type);
            JsonNode header = new ObjectMapper().readTree(LogFormat.payload(format.header("")));
            lines.add("format " + header.get("format").asText() + " version " + header.get("version"));
        }
    }

    /** Only Ullage's own. Those of the kubelet, NRI and Katalyst are for their owners to change. */
    private void addProtocols() throws ReflectiveOperationException {
        for (Class<?> type :
                ProductClasses.matching(GeneratedFile.class::isAssignableFrom).toList()) {
            var file = (FileDescriptor) type.getMethod("getDescriptor").invoke(null);
            if (file.getPackage().startsWith("ullage.")) {
                file.getServices().forEach(service -> service.getMethods().forEach(this::addMethod));
                file.getMessageTypes().forEach(this::addMessage);
                file.getEnumTypes().forEach(this::addEnum);
            }
        }
    }

    private void addMethod(MethodDescriptor method) {
        lines.add("grpc method %s(%s%s) returns %s%s"
                .formatted(
                        method.getFullName(),
                        method.isClientStreaming() ? "stream " : "",
                        method.getInputType().getName(),
                        method.isServerStreaming() ? "stream " : "",
                        method.getOutputType().getName()));
    }

    private void addMessage(Descriptor message) {
        for (FieldDescriptor field : message.getFields()) {
            String type = switch (field.getType()) {
                case MESSAGE -> field.getMessageType().getName();
                case ENUM -> field.getEnumType().getName();
                default -> field.getType().name().toLowerCase(Locale.ROOT);
            };
            String count = field.isRepeated() ? "repeated " : field.hasPresence() ? "optional " : "";
            lines.add("grpc field " + field.getFullName() + " = " + field.getNumber() + " " + count + type);
        }
        message.getNestedTypes().forEach(this::addMessage);
        message.getEnumTypes().forEach(this::addEnum);
    }

    private void addEnum(EnumDescriptor type) {
        type.getValues().forEach(value -> lines.add("grpc value " + value.getFullName() + " = " + value.getNumber()));
    }

    /**
     * A scrape shows only the metrics that have a value, which depends on the machine's NICs and disks. So each class
     * that makes a registry is given blank parts for its public {@code describe} methods, and is asked what it has
     * registered.
     */
    private void addMetrics() throws ReflectiveOperationException {
        for (Class<?> type :
                ProductClasses.matching(DeclaredSurface::makesARegistry).toList()) {
            Constructor<?> constructor = type.getDeclaredConstructors()[0];
            constructor.setAccessible(true);
            Object metrics = constructor.newInstance(blankArguments(constructor));
            for (Method method : type.getDeclaredMethods()) {
                if (method.getName().startsWith("describe") && Modifier.isPublic(method.getModifiers())) {
                    method.invoke(metrics, blankArguments(method));
                }
            }
            for (Object collector : collectorsOf(metrics)) {
                MetricFamilyDescriptor family = ((Collector) collector).getMetricFamilyDescriptor();
                lines.add("metric %s{%s} %s"
                        .formatted(
                                family.getMetadata().getExpositionBasePrometheusName(),
                                String.join(",", new TreeSet<>(family.getLabelNames())),
                                family.getType().name().toLowerCase(Locale.ROOT)));
            }
        }
    }

    private static boolean makesARegistry(Class<?> type) {
        return Arrays.stream(type.getDeclaredFields()).anyMatch(field -> field.getType() == PrometheusRegistry.class)
                && Arrays.stream(type.getDeclaredConstructors())
                        .noneMatch(made -> List.of(made.getParameterTypes()).contains(PrometheusRegistry.class));
    }

    private static Object[] blankArguments(Executable called) throws ReflectiveOperationException {
        List<Object> arguments = new ArrayList<>();
        for (Class<?> type : called.getParameterTypes()) {
            arguments.add(blank(type));
        }
        return arguments.toArray();
    }

    /** An instance whose constructor has not run. Metrics read their parts only when they are scraped. */
    private static Object blank(Class<?> type) throws ReflectiveOperationException {
        if (type.isPrimitive()) {
            return Defaults.defaultValue(type);
        }
        if (type.isInterface()) {
            return Proxy.newProxyInstance(type.getClassLoader(), new Class<?>[] {type}, (self, method, given) -> null);
        }
        Class<?> unsafe = Class.forName("sun.misc.Unsafe");
        Object instance = ReflectionSupport.tryToReadFieldValue(unsafe.getDeclaredField("theUnsafe"), null)
                .getOrThrow(IllegalStateException::new);
        return unsafe.getMethod("allocateInstance", Class.class).invoke(instance, type);
    }

    private static Set<?> collectorsOf(Object metrics) throws ReflectiveOperationException {
        var registry = Arrays.stream(metrics.getClass().getDeclaredFields())
                .filter(field -> field.getType() == PrometheusRegistry.class)
                .findFirst()
                .orElseThrow();
        var collectors = PrometheusRegistry.class.getDeclaredField("collectors");
        registry.setAccessible(true);
        collectors.setAccessible(true);
        return (Set<?>) collectors.get(registry.get(metrics));
    }
}
