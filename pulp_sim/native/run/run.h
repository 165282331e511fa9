#pragma once

#include "cluster/cluster.h"
#include "run/api.h"

enum Served { SERVED, ASK_AGAIN, NOT_SERVED };

bool services_include(const Run *run, int core, int stop);
enum Served services_serve(Run *run, int core, int stop);
void call_go_on(Run *run, int core);
