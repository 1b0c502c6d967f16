/*
 * --via kubectl: a process of `kubectl exec` for each link, whose host is the name of a pod. A pod
 * that is not Ready may still be installing its programs, and is waited for.
 */
#pragma once

#include "transport/options.h"

extern const struct access_method kube_method;
