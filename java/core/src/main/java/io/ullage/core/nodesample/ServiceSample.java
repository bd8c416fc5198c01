package io.ullage.core.nodesample;

import java.util.List;

/**
 * The services of a node, over the span that ended at {@code unixMs}.
 *
 * @param omitted how many more there are than the agent follows
 */
public record ServiceSample(long unixMs, long spanMs, List<ServiceUsage> services, int omitted) {
    public static final ServiceSample NONE = new ServiceSample(0, 0, List.of(), 0);
}
