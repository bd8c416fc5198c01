/** The jobs that wait and run, and what their launchers are told. All of it runs on the conductor's thread. */
@NullMarked
package io.ullage.agent.queue;

import org.jspecify.annotations.NullMarked;
