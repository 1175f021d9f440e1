/* The true values of the special functions, from MPFR and from series summed with MPC. */
#ifndef KDSL_ACCURACY_SPECIAL_REFERENCES_H
#define KDSL_ACCURACY_SPECIAL_REFERENCES_H

#include "numbers.h"

typedef enum { ERF, ERFC, TGAMMA, LGAMMA, J0, J1, I0, FADDEEVA, COMPLEX_ERF, COMPLEX_ERFC } Special;

Wide special_reference(Special function, double complex at);

#endif
