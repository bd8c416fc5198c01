package io.ullage.agent.launch;

import io.ullage.agent.conductor.Conductor;
import io.ullage.agent.devices.DevicePlugins;
import io.ullage.agent.state.EventSink;
import io.ullage.agent.threads.AgentRuntime;

/** What the connections of launchers share. */
public record LaunchContext(
        AgentRuntime runtime, Conductor conductor, DevicePlugins plugins, ReportReader reader, EventSink events) {}
