package io.ullage.agent.guard;

/** Records how long each squeeze took, from the last reading that did not call for it to the end of the write. */
public interface SqueezeLatencyRecorder {
    void squeezed(String resource, long tookNs);
}
