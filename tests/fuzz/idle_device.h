/* A device that accepts everything and does nothing. */
#ifndef KDSL_FUZZ_IDLE_DEVICE_H
#define KDSL_FUZZ_IDLE_DEVICE_H

#include "kdsl.h"

/* Each fault record that it reads back names the first site. */
kdsl_device *idle_device(void);

#endif
