/** The agent beside a stock kubelet: its pods, its plugins and its Node. */
@NullMarked
package io.ullage.kubernetes;

import org.jspecify.annotations.NullMarked;
