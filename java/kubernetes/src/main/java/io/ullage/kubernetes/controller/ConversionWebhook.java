package io.ullage.kubernetes.controller;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.ullage.formats.kubernetes.BatchConversion;
import io.ullage.kubeclient.ApiServer;
import io.ullage.kubeclient.Watch;
import java.util.Base64;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BooleanSupplier;

/** Answers the API server's admission reviews. It never refuses a pod. Which pods it is sent is the chart's to say. */
public final class ConversionWebhook implements Watch.Listener {
    static final Watch.Kind LIMIT_RANGES = new Watch.Kind("", "v1", "limitranges", true, Map.of(), Map.of());

    /** The namespace of each LimitRange that forbids a conversion, by its uid. */
    private final Map<String, String> forbidding = new ConcurrentHashMap<>();

    private final BooleanSupplier knowsLimitRanges;

    public ConversionWebhook(BooleanSupplier knowsLimitRanges) {
        this.knowsLimitRanges = knowsLimitRanges;
    }

    @Override
    public void changed(JsonNode limitRange) {
        String uid = limitRange.at("/metadata/uid").asText();
        if (BatchConversion.isForbiddenBy(limitRange)) {
            forbidding.put(uid, limitRange.at("/metadata/namespace").asText());
        } else {
            forbidding.remove(uid);
        }
    }

    @Override
    public void gone(String uid, String name) {
        forbidding.remove(uid);
    }

    public JsonNode review(JsonNode review) {
        JsonNode request = review.path("request");
        ObjectNode reply =
                ApiServer.object().put("apiVersion", "admission.k8s.io/v1").put("kind", "AdmissionReview");
        ObjectNode response = reply.putObject("response")
                .put("uid", request.path("uid").asText())
                .put("allowed", true);
        if (knowsLimitRanges.getAsBoolean()) {
            JsonNode pod = request.path("object");
            JsonNode patch = forbidding.containsValue(request.path("namespace").asText())
                    ? BatchConversion.refusalFor(pod)
                    : BatchConversion.patchFor(pod);
            response.put("patchType", "JSONPatch")
                    .put(
                            "patch",
                            Base64.getEncoder().encodeToString(patch.toString().getBytes(UTF_8)));
        }
        return reply;
    }
}
