/* The special values of complex functions, as Annex G of C23 gives them. */
#ifndef KDSL_ACCURACY_ANNEX_G_H
#define KDSL_ACCURACY_ANNEX_G_H

#include "contract.h"

/* If the annex settles this function (by its C name) at z, sets the demand and returns true. */
bool annex_g_demand(const char *function, double complex z, Demand *demand);

#endif
