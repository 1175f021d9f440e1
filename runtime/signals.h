/* PoCL takes SIGFPE, which hides the host's divisions by zero, and LLVM a dozen other signals.
 * These go around any call that may start either. */
#ifndef KDSL_SIGNALS_H
#define KDSL_SIGNALS_H

#include <signal.h>

#include "private.h"

typedef struct {
    struct sigaction actions[32];
} Signals;

KDSL_API void kdsl_private_signals_save(Signals *signals);
KDSL_API void kdsl_private_signals_reclaim(const Signals *signals);

#define signals_save kdsl_private_signals_save
#define signals_reclaim kdsl_private_signals_reclaim

#endif
