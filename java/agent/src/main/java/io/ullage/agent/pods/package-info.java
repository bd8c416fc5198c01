/** What the Kubernetes and Katalyst integrations share: admitting and releasing a kubelet's pods. */
@NullMarked
package io.ullage.agent.pods;

import org.jspecify.annotations.NullMarked;
