/** What each node's zones have left, between the scheduler's decisions and the node's next report. */
@NullMarked
package io.ullage.scheduler.cache;

import org.jspecify.annotations.NullMarked;
