/** The kubelet's side of the device plugin protocol. */
@NullMarked
package io.ullage.agent.devices;

import org.jspecify.annotations.NullMarked;
