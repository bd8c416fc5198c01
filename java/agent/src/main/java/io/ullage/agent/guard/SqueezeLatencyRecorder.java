package io.ullage.agent.guard;

/** Hears how long each squeeze took, from the last reading that did not call for it to the end of the write. */
public interface SqueezeLatencyRecorder {
    void squeezed(String resource, long tookNs);
}
