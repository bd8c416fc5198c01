/** An extender for the stock kube-scheduler, which sends a pod only to a node whose NUMA zones have room for it. */
@NullMarked
package io.ullage.scheduler;

import org.jspecify.annotations.NullMarked;
