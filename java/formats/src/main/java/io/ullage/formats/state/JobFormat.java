package io.ullage.formats.state;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.ullage.core.job.JobAccount;
import io.ullage.core.job.JobCommand;
import io.ullage.core.job.JobIdentity;
import io.ullage.core.job.JobRecord;
import io.ullage.core.job.JobState;
import java.time.Instant;
import java.util.Locale;
import java.util.Optional;

/** The log of jobs. A line is the whole record of a job, and replaces any earlier one with its uid. */
public final class JobFormat extends LogFormat<JobRecord> {
    public JobFormat() {
        super("ullage-jobs", 1);
    }

    @Override
    void write(JobRecord record, ObjectNode json) {
        JobIdentity job = record.identity();
        JobAccount account = record.account();
        json.put("uid", job.uid())
                .put("namespace", job.namespace())
                .put("name", job.name())
                .put("named", job.named())
                .put("kind", job.kind().label())
                .put("user", job.user())
                .put("command", job.command().text())
                .put("digest", job.command().digest())
                .put("family", job.command().family())
                .put("queuedAtMs", job.queuedAt().toEpochMilli())
                .put("state", record.state().label())
                .put("sinceMs", record.since().toEpochMilli())
                .put("reason", record.reason())
                .put("priority", record.priority())
                .put("expectedBytes", record.expectedBytes())
                .put("exitStatus", record.exitStatus())
                .put("attempts", account.attempts())
                .put("cpuUsec", account.cpuUsec())
                .put("lostCpuUsec", account.lostCpuUsec())
                .put("peakBytes", account.peakBytes())
                .put("waitedMs", account.waitedMs());
        Optional.ofNullable(account.startedAt()).ifPresent(time -> json.put("startedAtMs", time.toEpochMilli()));
        Optional.ofNullable(job.launcher()).ifPresent(launcher -> writeProcess(launcher, json));
    }

    @Override
    JobRecord read(JsonNode json) {
        var identity = new JobIdentity(
                string(json, "uid"),
                string(json, "namespace").intern(),
                string(json, "name"),
                json.required("named").asBoolean(),
                JobIdentity.Kind.valueOf(string(json, "kind").toUpperCase(Locale.ROOT)),
                json.required("user").asInt(),
                json.has("process") ? readProcess(json) : null,
                new JobCommand(string(json, "command"), number(json, "digest"), string(json, "family")),
                Instant.ofEpochMilli(number(json, "queuedAtMs")));
        var account = new JobAccount(
                json.required("attempts").asInt(),
                json.has("startedAtMs") ? Instant.ofEpochMilli(number(json, "startedAtMs")) : null,
                number(json, "cpuUsec"),
                number(json, "lostCpuUsec"),
                number(json, "peakBytes"),
                number(json, "waitedMs"));
        return new JobRecord(
                identity,
                JobState.valueOf(string(json, "state").toUpperCase(Locale.ROOT)),
                Instant.ofEpochMilli(number(json, "sinceMs")),
                json.required("reason").textValue(),
                json.required("priority").asInt(),
                number(json, "expectedBytes"),
                account,
                json.hasNonNull("exitStatus") ? json.get("exitStatus").asInt() : null);
    }
}
