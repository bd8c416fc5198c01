/** What runs once for a cluster: the webhook that converts pods, and the watch for agents that have died. */
@NullMarked
package io.ullage.kubernetes.controller;

import org.jspecify.annotations.NullMarked;
