/* The two precisions. */
#include "numbers.h"

const Format float_format = {"float",         FLT_MANT_DIG, FLT_MIN_EXP - 1,
                             FLT_MAX_EXP - 1, FLT_MIN,      FLT_MAX};
const Format double_format = {"double",        DBL_MANT_DIG, DBL_MIN_EXP - 1,
                              DBL_MAX_EXP - 1, DBL_MIN,      DBL_MAX};
