// SPDX-License-Identifier: GPL-2.0
/* The last object of a boottrace that is built in. */
#include "shim.h"

void bt_last_function(void) {}
